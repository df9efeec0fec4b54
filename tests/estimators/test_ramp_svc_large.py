"""RampSVC on tables large enough for working sets, against LIBSVM on the whole."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from robustsvm import RampSVC
from robustsvm.datasets import contaminate, flip_labels, load_table, make_waveform
from robustsvm.solvers.qp.kernel_space import KernelSpace

ROWS = 2200
PATHS = [{"kernel": "rbf", "C": 3, "gamma": 0.03}, {"kernel": "linear", "C": 0.05}]
on_both_paths = pytest.mark.parametrize("params", PATHS, ids=["kernel", "weights"])


def waveform(n_rows=ROWS, ratio=0.2, seed=0):
    X, y = make_waveform(n_rows, random_state=seed)
    return scale(X), flip_labels(y, ratio, random_state=seed)[0]


def libsvm_descent(X, y, params):
    """Return the margins at which plain refitting from the hinge ends."""
    kept = np.ones(len(y), dtype=bool)
    while True:
        margins = y * SVC(**params, tol=1e-6).fit(X[kept], y[kept]).decision_function(X)
        if np.array_equal(margins >= 0, kept):
            return margins
        kept = margins >= 0


@on_both_paths
@pytest.mark.parametrize("cap", [1.0, 2.0])
def test_the_model_is_the_svm_of_the_rows_that_it_keeps(params, cap):
    X, y = waveform()
    weight = np.random.default_rng(0).uniform(0.5, 2, ROWS)
    model = RampSVC(**params, cap=cap).fit(X, y, weight)
    scores = model.decision_function(X)
    kept = ~model.outlier_mask_
    svm = SVC(**params, tol=1e-7).fit(X[kept], y[kept], weight[kept])
    assert np.array_equal(kept, y * scores >= 1 - cap)
    assert 0 < np.sum(~kept) < ROWS / 3
    assert_allclose(scores, svm.decision_function(X), atol=1e-3)
    assert (np.diff(model.objective_path_) < 0).all()

    squared_norm = model.dual_coef_[0] @ (scores[model.support_] - model.intercept_[0])
    loss = params["C"] * weight @ np.clip(1 - y * scores, 0, cap)
    assert model.objective_ == pytest.approx(squared_norm / 2 + loss)


@on_both_paths
def test_the_hinge_start_is_exact_and_the_default_ends_about_as_low(params):
    X, y = waveform()
    from_hinge = RampSVC(**params, init="hinge").fit(X, y)
    assert_allclose(y * from_hinge.decision_function(X), libsvm_descent(X, y, params), atol=1e-3)
    assert RampSVC(**params).fit(X, y).objective_ < 1.01 * from_hinge.objective_


def test_the_cheap_start_keeps_rows_that_only_a_narrow_kernel_can_fit():
    table = load_table("image")
    X = scale(table.X)
    params = {"C": 10, "gamma": 1.0, "tol": 1e-3}
    from_hinge = RampSVC(**params, init="hinge").fit(X, table.y)
    assert RampSVC(**params).fit(X, table.y).objective_ < 1.01 * from_hinge.objective_


@on_both_paths
def test_the_order_of_the_rows_does_not_matter(params):
    X, y = waveform()
    order = np.random.default_rng(0).permutation(ROWS)
    model = RampSVC(**params).fit(X, y)
    shuffled = RampSVC(**params).fit(X[order], y[order])
    assert_allclose(shuffled.decision_function(X), model.decision_function(X), atol=1e-9)
    assert np.array_equal(shuffled.outlier_mask_, model.outlier_mask_[order])


@on_both_paths
def test_each_pair_of_classes_gets_the_two_class_model(params):
    X, y = waveform(3200)
    classes = np.where(y > 0, "a", np.where(X[:, 6] > 0, "b", "c"))
    together = RampSVC(**params).fit(X, classes)
    rows = classes != "c"
    alone = RampSVC(**params).fit(X[rows], classes[rows])
    assert together.objective_[0] == pytest.approx(alone.objective_)


@on_both_paths
def test_sparse_rows_give_the_same_classifier(params):
    X, y = waveform()
    expected = RampSVC(**params).fit(X, y)
    found = RampSVC(**params).fit(sparse.csr_array(X), y)
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-3)


def test_a_precomputed_gaussian_kernel_gives_the_same_classifier():
    X, y = waveform()
    found = RampSVC(C=3, kernel="precomputed").fit(rbf_kernel(X, gamma=0.03), y)
    assert found.objective_ == pytest.approx(RampSVC(**PATHS[0]).fit(X, y).objective_, rel=5e-3)


@on_both_paths
def test_progress_is_shown_and_running_out_of_steps_is_said(params, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = RampSVC(**params, max_iter=1, verbose=1).fit(*waveform())
    assert f"step 1: objective {model.objective_:.8g}" in capsys.readouterr().out


def test_the_weights_withstand_distant_rows():
    X, y = waveform(4000, ratio=0)
    X_test, y_test = waveform(2000, ratio=0, seed=1)
    X, y, _ = contaminate(X, y, "distant", 0.1, distance=10, random_state=0)
    model = RampSVC(kernel="linear", C=1).fit(X, y)
    assert model.score(X_test, y_test) > LinearSVC().fit(X, y).score(X_test, y_test) + 0.1
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(X), atol=1e-8)


@on_both_paths
def test_a_fit_stays_under_the_memory_limit_or_is_refused(params, monkeypatch):
    X, y = waveform(8000)  # whose kernel matrix is 0.5 GB
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", "0.15")
    tracemalloc.start()
    RampSVC(**params).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.15e9
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", "0.01")
    with pytest.raises(ValueError, match="RampSVC on 8,000 rows needs about"):
        RampSVC(**params).fit(X, y)


@pytest.mark.parametrize(("gamma", "is_crowded"), [(0.5, True), (0.01, False)])
def test_working_sets_give_way_when_most_rows_sit_on_the_margin(gamma, is_crowded, monkeypatch):
    X, y = waveform()
    if is_crowded:
        monkeypatch.delattr(KernelSpace, "best_change")
    else:
        monkeypatch.delattr(KernelSpace, "whole_table")
    model = RampSVC(gamma=gamma).fit(X, y)
    kept = ~model.outlier_mask_
    svm = SVC(C=5, gamma=gamma, tol=1e-7).fit(X[kept], y[kept])
    assert_allclose(model.decision_function(X), svm.decision_function(X), atol=1e-3)
    assert (np.mean(np.abs(model.dual_coef_) < 5) * len(model.support_) > ROWS / 2) == is_crowded
