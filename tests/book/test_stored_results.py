"""A stored result stays valid, whatever release made it, while today's code gives the same rows."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from robustsvm.experiments import RESULTS
from robustsvm.experiments.__main__ import EXPERIMENTS, load_experiment
from robustsvm.experiments.runner import run

# Tasks that need no download, as --only takes them. Together they reach nearly every method.
SAMPLES = {
    "advice": [
        "dataset=Laser setting=linear,gaussian,doubtful kind=symmetric seed=0",
        "dataset=Wine setting=large seed=0",
    ],
    "advice_controls": ["dataset=Wine kind=symmetric seed=0"],
    "answers": ["dataset=Haberman flipped_pct=20 seed=1"],
    "attacks": ["dataset=BUPA kernel=rbf seed=0"],
    "certificates": ["dataset=Pima,WDBC seed=1"],
    "classes": ["dataset=Ecoli flips=symmetric,look-alike seed=0"],
    "contamination": [
        "dataset=BUPA kernel=linear ratio=0.15 kind=clump seed=0",
        "dataset=Breast kernel=rbf rows=200 kind=symmetric seed=0",
    ],
    "kernel": ["dataset=Car rows=300 seed=0"],
    "losses": ["dataset=BUPA kind=boundary seed=0"],
    "noise": ["dataset=Spect condition=smaller seed=0"],
    "review": ["dataset=mammographic"],
    "table1": ["dataset=Cleveland pollution=0.1 method=SSVM1-o,LIBSVM"],
    "table3": ["dataset=Spect outlier_ratio=0.1 seed=0"],
    "table3_starts": ["dataset=Spect outlier_ratio=0.1 seed=0"],
}


def test_every_experiment_but_the_timings_has_a_sample():
    assert all(load_experiment(name).timed for name in EXPERIMENTS.keys() - SAMPLES.keys())


@pytest.mark.parametrize(
    ("name", "only"), [(name, only) for name, samples in SAMPLES.items() for only in samples]
)
def test_a_sample_of_the_stored_rows_comes_out_again(name, only, tmp_path):
    experiment = load_experiment(name)
    assert run(experiment, tmp_path, only=only.split()) == []
    new = pd.read_csv(tmp_path / f"{name}.csv").drop(columns="time_s", errors="ignore")
    tasks = new[list(experiment.tasks[0])].drop_duplicates()
    stored = pd.read_csv(RESULTS / f"{name}.csv").merge(tasks)[new.columns]
    remedy = f"{name}.csv, which `make results EXPERIMENTS={name}` recomputes,"
    assert_frame_equal(new, stored, check_dtype=False, rtol=1e-5, atol=1e-4, obj=remedy)
