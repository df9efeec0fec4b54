from itertools import product

import numpy as np
import pandas as pd
import pytest

from robustsvm.datasets import load_table
from robustsvm.experiments.advice import tables, trials
from robustsvm.experiments.advice.predictions import PREDICTIONS, Prediction, judge


def rows_with(leads, metric="test_accuracy_pct", base=80.0):
    records = []
    for (dataset, lead), seed in product(enumerate(leads), range(2)):
        split = {"setting": "s", "dataset": dataset, "kind": "k", "seed": seed}
        records += [split | {"method": "rival", metric: base}]
        records += [split | {"method": "mine", metric: base + lead}]
    return pd.DataFrame(records)


@pytest.mark.parametrize(
    ("leads", "bar", "verdict"),
    [
        ([2.0, 2.2, 2.4], 1, "holds"),
        ([0.4, 0.5, 0.6], 1, "fails"),  # real, but too small to count
        ([-3, 2, 7], 1, "undecided"),
        ([-0.6, -0.5, -0.4], -1.5, "holds"),
        ([-2, 0, 2], -1.5, "undecided"),
        ([-3.1, -3, -2.9], -1.5, "fails"),
        ([5, 5.1], 1, "undecided"),  # too few tables
    ],
)
def test_the_verdict_follows_the_stated_rule(leads, bar, verdict):
    assert judge(rows_with(leads), Prediction("s", "mine", "rival", bar))["verdict"] == verdict


def test_times_are_compared_as_ratios():
    rows = rows_with([-7, -6, -4], "time_s", base=8.0)
    judged = judge(rows, Prediction("s", "mine", "rival", 2, metric="time_s"))
    assert judged["gain"] == pytest.approx(4)  # the geometric mean of 8, 4 and 2
    assert (judged["won"], judged["lost"]) == (3, 0)


@pytest.mark.parametrize("setting", trials.SETTINGS)
def test_each_trial_measures_what_its_predictions_compare(setting):
    table = load_table("pima")
    plan = trials.SETTINGS[setting]
    rows = trials.compute((table.X[:150], table.y[:150]), setting, "Pima", plan.kinds[-1], 0)
    measured = pd.DataFrame(rows).set_index("method")
    for each in (each for each in PREDICTIONS if each.setting == setting):
        assert (measured.loc[[each.method, each.rival], each.metric] > 0).all()
        assert set(each.kinds) <= set(plan.kinds)


@pytest.mark.parametrize("name", tables.PACKAGED)
def test_each_packaged_table_meets_the_rule(name):
    X, y = tables.load(name)
    assert len(y) >= 500
    assert X.shape[1] >= 4
    assert np.isfinite(X).all()
    assert 0.15 <= y.mean() <= 0.85
    assert (len(y) >= 4000) == (name in tables.LARGE)
