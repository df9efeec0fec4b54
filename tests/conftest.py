import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from sklearn.preprocessing import minmax_scale

from robustsvm.datasets import catalogue, flip_labels, load_table, sources

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Keep every test away from the user's data, the user's cache and UCI."""
    monkeypatch.delenv("ROBUSTSVM_DATA", raising=False)
    monkeypatch.delenv("ROBUSTSVM_MEMORY_GB", raising=False)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr("ucimlrepo.fetch.API_BASE_URL", (tmp_path / "no-api").as_uri())
    monkeypatch.setattr(sources, "MONK_URL", (tmp_path / "no-monks").as_uri())


@pytest.fixture(scope="session")
def unpickle():
    """Return a function that opens a stored pickle, unless it is from a later pandas than ours."""

    def load(path):
        data = path.read_bytes()
        if b"StringDtype" in data and pd.__version__.startswith("2.2."):
            pytest.skip("pandas 2.2 cannot open the text columns that pandas 3 pickled")
        return pickle.loads(data)

    return load


@pytest.fixture(scope="session")
def noisy():
    """Return a function that gives rows of a real table, in [0, 1], with flipped labels."""
    tables = {}

    def sample(name="breast", n_rows=80, ratio=0.1, seed=0):
        assert catalogue.CATALOGUE[name].file is None, "tests use packaged tables only"
        if name not in tables:
            tables[name] = load_table(name)
        rng = np.random.RandomState(seed)
        rows = rng.permutation(len(tables[name].y))[:n_rows]
        y, _ = flip_labels(tables[name].y[rows], ratio, random_state=rng)
        return minmax_scale(tables[name].X)[rows], y.astype(float)

    return sample


@pytest.fixture(scope="session")
def blobs():
    """Return a function that gives unit Gaussians, ``gap`` apart along the first feature."""

    def sample(n_rows, n_classes=2, gap=5.0, seed=0):
        y = np.arange(n_rows) % n_classes
        return np.random.default_rng(seed).normal(size=(n_rows, 3)) + np.outer(y, [gap, 0, 0]), y

    return sample
