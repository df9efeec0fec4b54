"""RampSVC with n_components."""

import tracemalloc
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from robustsvm import RampSVC, load_model, save_model
from robustsvm.datasets import flip_labels, make_distant_outliers, make_waveform
from robustsvm.solvers.ramp.smoothed import smooth_hinge_loss
from robustsvm.solvers.smooth.any_loss import SmoothLossProblem
from robustsvm.solvers.solution import flat_model


def reduced(**params):
    return RampSVC(**{"n_components": 30, "random_state": 0} | params)


@pytest.mark.parametrize("cap", [1.0, 2.0])
def test_the_smoothed_gradient_vanishes_and_the_objective_is_the_true_ramps(cap, noisy):
    X, y = noisy("wdbc", 300)
    weight = np.linspace(0.5, 2, 300)
    model = reduced(cap=cap, gamma=1.0, tol=1e-10).fit(X, y, weight)
    K = rbf_kernel(X, model.support_vectors_, gamma=1.0)
    coef = model.dual_coef_[0]
    shortfall = 1 - y * model.decision_function(X)
    pull = 5 * weight * y * (expit(5 * shortfall) - expit(5 * (shortfall - cap)))
    assert_allclose(K[model.support_] @ coef, pull @ K, atol=0.02)
    objective = coef @ K[model.support_] @ coef / 2 + 5 * weight @ np.clip(shortfall, 0, cap)
    assert model.objective_ == pytest.approx(objective, rel=1e-5)
    assert np.array_equal(model.outlier_mask_, shortfall > cap)
    assert len(model.support_) == 30


@pytest.mark.parametrize("batch", [4096, 64])
def test_the_solver_takes_any_smooth_loss(batch, noisy, monkeypatch):
    monkeypatch.setattr("robustsvm.solvers.smooth.any_loss.BATCH", batch)
    X, y = noisy("pima", 200)
    cost = np.full(200, 3.0)
    problem = SmoothLossProblem.on_features(X, y)
    problem.precondition(cost)

    def solve(loss):
        return problem.minimise(loss, cost, flat_model(8, y, 0.0), 1e-12, 1000)

    logistic = solve(lambda margins, _: (np.logaddexp(0, -margins), -expit(-margins)))
    expected = LogisticRegression(C=3, tol=1e-10, max_iter=1000).fit(X, y)
    assert_allclose(logistic.coef, expected.coef_[0], atol=1e-3)
    w = cp.Variable(8)
    hinge = cp.logistic(5 * (1 - cp.multiply(y, X @ w + cp.Variable()))) / 5
    least = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 3 * cp.sum(hinge))).solve()
    assert solve(smooth_hinge_loss).objective == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("distance", [75, 1e8])
def test_a_linear_model_withstands_distant_rows(distance):
    X, y, is_bad = make_distant_outliers(outlier_ratio=0.05, distance=distance, random_state=0)
    assert reduced(kernel="linear").fit(X, y).score(X[~is_bad], y[~is_bad]) > 0.98


def test_a_rare_clean_class_is_kept():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    y = X[:, 0] > np.quantile(X[:, 0], 0.99)
    assert reduced(C=100, gamma=0.01).fit(X, y).predict(X[y]).mean() > 0.6


def test_each_pair_uses_its_own_classes_centres_and_they_take_sparse_rows_and_save(blobs, tmp_path):
    X, y = blobs(400, n_classes=5)
    noisy, _ = flip_labels(y, 0.2, random_state=0)
    model = reduced(cap=2).fit(sparse.csr_array(X), noisy)
    centre_classes = noisy[model.support_]
    assert np.bincount(centre_classes).tolist() == [8] * 5
    for coef, pair in zip(model.dual_coef_, combinations(range(5), 2), strict=True):
        assert np.array_equal(coef != 0, np.isin(centre_classes, pair))
    assert model.score(X, y) > 0.95
    save_model(model, tmp_path / "model.json")
    assert_allclose(
        load_model(tmp_path / "model.json").decision_function(X), model.decision_function(X)
    )


def test_small_pairs_are_solved_exactly(blobs):
    X, y = blobs(120, n_classes=4, gap=2)
    model = reduced().fit(X, y)
    assert model.solver_ == "libsvm"
    assert_allclose(model.decision_function(X), RampSVC().fit(X, y).decision_function(X))


@pytest.mark.parametrize("C", [100, 1e4, 1e6])
def test_a_larger_C_fits_better_and_reports_its_own_objective(C):
    X, y = make_circles(1000, noise=0.15, random_state=0)
    model = reduced(n_components=200, C=C).fit(X, y)
    losses = np.clip(1 - (2 * y - 1) * model.decision_function(X), 0, 1)
    coef = model.dual_coef_[0]
    penalty = coef @ rbf_kernel(model.support_vectors_, gamma=model.gamma_) @ coef / 2
    assert model.objective_ == pytest.approx(penalty + C * losses.sum(), rel=1e-3)
    assert model.objective_ / C < reduced(n_components=200, C=20).fit(X, y).objective_ / 20


def test_a_descent_that_cannot_move_says_so(noisy):
    X, y = noisy("pima", 200)
    problem = SmoothLossProblem.on_features(X, y)
    problem.precondition(np.ones(200))

    def misleading(margins, _):
        return np.logaddexp(0, -margins), expit(-margins)

    found = problem.minimise(misleading, np.ones(200), flat_model(8, y, 0.0), 1e-6, 1000)
    assert "stalled" in found.warning


def test_running_out_of_steps_and_an_indefinite_kernel_are_said(noisy):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 L-BFGS"):
        reduced(max_iter=1).fit(*noisy())
    with pytest.raises(ValueError, match="positive semidefinite"):
        reduced(kernel=lambda A, B: -A @ B.T, C=1e-3).fit(*noisy())


def test_a_fit_that_the_memory_limit_allows_stays_under_it(monkeypatch):
    X, y = make_waveform(40_000, random_state=0)
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", "0.065")
    tracemalloc.start()
    reduced(n_components=200).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.065e9
    with pytest.raises(ValueError, match="Lower n_components"):
        reduced(n_components=400).fit(X, y)
