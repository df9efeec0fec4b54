"""A model that a release stored must keep opening. Never regenerate a file in ``stored``."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import robustsvm

STORED = Path(__file__).parent / "stored"
RELEASES = sorted(STORED.glob("*.pickle"))
MANY_CLASS_FILES = sorted(STORED.glob("classes-*/*-*.json"))


def test_this_release_has_stored_models():
    assert robustsvm.__version__ in [path.stem for path in RELEASES]


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_stored_models_decide_as_they_did(path, unpickle):
    """Each file holds a list of (fitted model, rows, decisions on those rows)."""
    for model, X, decisions in unpickle(path):
        assert_allclose(model.decision_function(X), decisions, rtol=1e-7, atol=1e-9)
        winners = decisions.argmax(axis=1) if decisions.ndim == 2 else 1 * (decisions > 0)
        if not isinstance(model, robustsvm.RobustSVC):  # which predicts from its probabilities
            assert model.predict(X).tolist() == model.classes_[winners].tolist()
        assert set(model.predict(X)) <= set(model.classes_)
        assert clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize(
    "path", MANY_CLASS_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_many_class_files_decide_as_they_did_even_if_saved_again(path, tmp_path):
    case = json.loads(path.with_name("expected.json").read_text())[path.stem]
    X = pd.DataFrame(case["rows"])
    opened = robustsvm.load_model(path)
    robustsvm.save_model(opened, tmp_path / "again.json")
    reopened = robustsvm.load_model(tmp_path / "again.json")
    for model in (opened, reopened, pickle.loads(pickle.dumps(opened))):
        assert_allclose(model.decision_function(X), case["decisions"], rtol=1e-9, atol=1e-12)
        assert model.predict(X).tolist() == case["labels"]
