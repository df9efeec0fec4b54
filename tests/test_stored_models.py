"""A model that a release pickled must keep opening. Never regenerate a file in ``stored``."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import robustsvm

RELEASES = sorted((Path(__file__).parent / "stored").glob("*.pickle"))


def test_this_release_has_stored_models():
    assert robustsvm.__version__ in [path.stem for path in RELEASES]


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_stored_models_decide_as_they_did(path):
    """Each file holds a list of (fitted model, rows, decisions on those rows)."""
    for model, X, decisions in pickle.loads(path.read_bytes()):
        assert_allclose(model.decision_function(X), decisions, rtol=1e-7, atol=1e-9)
        assert set(model.predict(X)) <= set(model.classes_)
        assert clone(model).get_params().keys() == model.get_params().keys()
