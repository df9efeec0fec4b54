import pickle

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from robustsvm import LossSVC, RampSVC, losses, reference
from robustsvm.datasets import flip_labels, make_distant_outliers, make_long_servedio


def logistic(u):
    return np.log(1 + np.exp(-u))


def sigmoid(u):
    return 1 - np.tanh(u)


@pytest.mark.parametrize("C", [0.05, 1, 20])
@pytest.mark.parametrize("shape", ["tidy", "unscaled", "wide and sparse"])
def test_the_logistic_loss_gives_logistic_regression(C, shape, noisy):
    X, y = noisy("pima", 200)
    solver = "newton-cholesky"
    if shape == "unscaled":
        X = X * np.geomspace(0.01, 1000, 8) + 500
    if shape == "wide and sparse":
        X = sparse.hstack([X, sparse.random_array((200, 3000), density=0.003, rng=0)], "csr")
        solver = "newton-cg"
    weight = np.linspace(0.5, 2, 200)
    ours = LossSVC(logistic, kernel="linear", C=C).fit(X, y, weight)
    peer = LogisticRegression(C=C, solver=solver, tol=1e-10).fit(X, y, weight)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=5e-3)
    objective = np.sum(peer.coef_**2) / 2 + C * weight @ logistic(y * peer.decision_function(X))
    assert ours.objective_ == pytest.approx(objective, rel=1e-6)


def test_a_loss_with_a_corner_comes_close_to_its_optimum(noisy):
    X, y = noisy("pima", 150)
    ours = LossSVC(lambda u: np.maximum(1 - u, 0), gamma=1.0, C=3).fit(X, y)
    peer = SVC(gamma=1.0, C=3, tol=1e-8).fit(X, y)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=0.05)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("C", [1, 10, 100])
def test_it_does_so_even_if_every_support_vector_sits_at_the_corner(kernel, C, noisy):
    X, y = noisy("wdbc", 100, ratio=0)
    X = scale(X)
    ours = LossSVC(lambda u: np.maximum(1 - u, 0), kernel=kernel, gamma=0.03, C=C).fit(X, y)
    K = X @ X.T if kernel == "linear" else rbf_kernel(X, gamma=0.03)
    assert ours.objective_ == pytest.approx(reference.c_svm(K, y, C).objective, rel=0.025)


def test_a_loss_that_depends_on_the_label_reaches_cvxpys_optimum(noisy):
    X, y = noisy("pima", 100)
    names = np.where(y > 0, "sick", "healthy")
    model = LossSVC(lambda u, y: np.where(y > 0, np.exp(-u), (1 - u) ** 2), n_components=20)
    model.set_params(gamma=1.0, random_state=0).fit(X, names)
    coef = cp.Variable(20)
    scores = rbf_kernel(X, model.support_vectors_, 1.0) @ coef + cp.Variable()
    penalty = cp.quad_form(coef, rbf_kernel(model.support_vectors_, gamma=1.0)) / 2
    total = cp.sum(cp.exp(-scores[y > 0])) + cp.sum_squares(1 + scores[y < 0])
    assert model.objective_ == pytest.approx(cp.Problem(cp.Minimize(penalty + total)).solve(), 1e-5)


def test_such_a_loss_needs_two_classes(blobs):
    X, y = blobs(90, n_classes=3)
    model = LossSVC(lambda u, y: (2 + y) * logistic(u))
    with pytest.raises(ValueError, match=r"needs two classes.*OneVsRestClassifier"):
        model.fit(X, y)
    assert OneVsRestClassifier(model).fit(X, y).score(X, y) > 0.9


def test_an_argument_with_a_default_is_not_given_the_labels(noisy):
    X, y = noisy()
    steep = LossSVC(lambda u, steepness=2: sigmoid(steepness * u)).fit(X, y)
    assert steep.objective_ == LossSVC(lambda u: sigmoid(2 * u)).fit(X, y).objective_


def test_the_sigmoid_ends_at_a_stationary_point(noisy):
    X, y = noisy("pima", 200)
    model = LossSVC(sigmoid, kernel="linear", C=2).fit(X, y)

    def objective(z):
        return z[:8] @ z[:8] / 2 + 2 * np.sum(sigmoid(y * (X @ z[:8] + z[8])))

    assert np.abs(approx_fprime(np.append(model.coef_, model.intercept_), objective)).max() < 0.02


@pytest.mark.parametrize("factor", [1e-4, 1e5])
def test_a_constant_may_be_added_or_moved_between_the_loss_and_C(factor, noisy):
    X, y = noisy("wdbc", 150)
    plain = LossSVC(sigmoid, kernel="linear", C=3).fit(X, y)
    moved = LossSVC(lambda u: factor * (sigmoid(u) - 7), kernel="linear", C=3 / factor).fit(X, y)
    assert_allclose(moved.decision_function(X), plain.decision_function(X), atol=5e-3)
    assert moved.objective_ == pytest.approx(plain.objective_ - 3 * 7 * 150)


@pytest.mark.parametrize("seed", range(3))
def test_the_sigmoid_solves_long_and_servedios_problem_from_the_robust_starts(seed):
    X, y = make_long_servedio(2600, random_state=seed)
    noisy, _ = flip_labels(y[:600], 0.1, random_state=seed)
    bounded, convex = (
        LossSVC(loss, kernel="linear").fit(X[:600], noisy).score(X[600:], y[600:])
        for loss in (sigmoid, logistic)
    )
    assert bounded >= 0.97
    assert convex < 0.85


@pytest.mark.parametrize("distance", [75, 1e6])
def test_a_formula_that_overflows_on_distant_rows_still_withstands_them(distance):
    X, y, is_bad = make_distant_outliers(outlier_ratio=0.05, distance=distance, random_state=0)
    model = LossSVC(lambda u: np.exp(-u) / (1 + np.exp(-u)), kernel="linear", C=5)
    assert model.fit(X, y).score(X[~is_bad], y[~is_bad]) > 0.98
    assert model.set_params(init="hinge").fit(X, y).score(X[~is_bad], y[~is_bad]) < 0.8


def test_the_smoothed_ramp_gives_rampsvcs_model_and_pickles(blobs):
    def smoothed(u):
        return losses.smooth_hinge(1 - u, 5) - losses.smooth_hinge(-1 - u, 5)

    X, y = blobs(300, n_classes=3, gap=2)
    shared = {"C": 2, "n_components": 20, "random_state": 0, "tol": 1e-10}
    expected = RampSVC(cap=2, **shared).fit(X, y).decision_function(X)
    assert_allclose(LossSVC(smoothed, **shared).fit(X, y).decision_function(X), expected, atol=0.01)
    model = LossSVC(np.vectorize(lambda u: max(1 - u, 0) ** 2), **shared).fit(X, y)
    assert pickle.loads(pickle.dumps(model.set_params(loss=None))).score(X, y) > 0.7


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hinge", "must be a function"),
        (lambda u: -np.log(u), "not finite at the margin 0"),
        (lambda u: np.where(u < -20, np.inf, np.abs(1 - u)), "not finite at the margin -2"),
        (lambda u: 1 - u, r"no floor.*\+inf"),
        (lambda u: -np.arcsinh(u), "no floor"),
        (lambda u: -np.exp(u), "no floor"),
        (lambda u: np.minimum(np.abs(1 - u), 9 + u), "no floor.*-inf"),
        (lambda u, y: logistic(u) - 0.2 * (y < 0) * logistic(-u), "no floor"),
        (lambda u: max(1 - u, 0), "Write np.maximum"),
        (lambda u: np.mean(logistic(u)), "one value for each margin"),
        (losses.hinge, r"lambda u: loss\(1 - u\)"),
        (np.square, "negative margin more"),
        (lambda u: u < 0, "flat apart from jumps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "loss",
)
def test_a_loss_that_cannot_be_minimised_is_refused_with_the_cause(loss, message, noisy):
    with pytest.raises(ValueError, match=message):
        LossSVC(loss).fit(*noisy())


def test_a_loss_that_nears_its_floor_slowly_is_taken(noisy):
    X, y = noisy()
    model = LossSVC(lambda u: 1 / np.log(np.e + np.logaddexp(0, 3 * u)), C=10)
    assert model.fit(X, y).score(X, y) > 0.8


def test_too_many_centres_are_refused_with_advice():
    with pytest.raises(ValueError, match=r"50,000 centres.*n_components"):
        LossSVC(sigmoid).fit(np.zeros((50_000, 2)), np.arange(50_000) % 2)
