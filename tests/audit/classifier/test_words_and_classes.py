"""RobustSVC on many classes, on look-alike ones, and on text."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from robustsvm import RobustSVC, load_model, save_model
from robustsvm.datasets import flip_labels


def test_the_flip_matrix_names_each_look_alike(blobs, tmp_path):
    X, y = blobs(400, n_classes=4)
    is_flipped = np.arange(400) // 4 % 5 == 0
    noisy = np.where(is_flipped, y ^ 1, y)
    model = RobustSVC(random_state=0).fit(X, noisy)
    expected = 0.8 * np.eye(4) + 0.2 * np.eye(4)[[1, 0, 3, 2]]
    assert_allclose(model.flip_matrix_, expected, atol=0.04)
    assert_allclose(model.flip_rates_, 0.2, atol=0.04)
    assert np.mean(model.label_issues_.sort_index().is_issue == is_flipped) > 0.97
    save_model(model, tmp_path / "model.json")
    assert_allclose(load_model(tmp_path / "model.json").flip_matrix_, model.flip_matrix_)


def test_mere_overlap_is_not_stated_as_a_rate(blobs, tmp_path):
    model = RobustSVC(random_state=0).fit(*blobs(600, n_classes=3, gap=1.5))
    assert np.isnan(model.flip_rates_[1])
    assert np.isnan(model.flip_matrix_[1]).all()
    assert model.label_issues_.is_issue.mean() < 0.05
    save_model(model, tmp_path / "model.json")
    assert_allclose(load_model(tmp_path / "model.json").flip_rates_, model.flip_rates_)


def test_many_small_classes_are_not_lost_in_the_last_step(capsys):
    X, y = make_blobs(2000, n_features=16, centers=36, cluster_std=3.5, random_state=7)
    X = scale(X)
    noisy, _ = flip_labels(y[:500], 0.1, random_state=0)
    model = RobustSVC(random_state=0, verbose=1).fit(X[:500], noisy)
    assert model.score(X[500:], y[500:]) > SVC().fit(X[:500], noisy).score(X[500:], y[500:]) - 0.01
    printed = capsys.readouterr().out
    assert printed.count("scored fold") == 10
    assert "tried a model" in printed


def documents(n_classes):
    """Frequent words that say nothing, and rarer ones that belong to a topic."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=700)
    common = rng.random((700, 1000)) < 0.06
    on_topic = np.arange(120) % n_classes == y[:, None]
    telling = on_topic & (rng.random((700, 120)) < 0.04 * n_classes)
    return np.hstack([common, telling]), y


@pytest.mark.parametrize(("n_classes", "as_text"), [(2, False), (3, True)])
def test_rare_words_count_and_the_linear_model_saves(n_classes, as_text, tmp_path):
    present, y = documents(n_classes)
    X = sparse.csr_array(present, dtype=float)
    peer = LinearSVC().fit(X[:400], y[:400]).score(X[400:], y[400:])
    if as_text:
        words = np.array(["".join(letters) for letters in product("abcdefghijk", repeat=3)][:1120])
        X = pd.DataFrame({"note": [" ".join(words[row]) for row in present]})
    model = RobustSVC(random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > peer - 0.03
    assert len(model.support_) == 0
    save_model(model, tmp_path / "model.json")
    assert_array_equal(load_model(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))


def test_a_kernel_keeps_a_sparse_table_that_no_line_parts():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(300, 2))
    X = sparse.hstack([bits, sparse.random_array((300, 400), density=0.003, rng=0)], format="csr")
    y = bits[:, 0] ^ bits[:, 1]
    assert RobustSVC(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95
