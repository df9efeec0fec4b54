"""The same awkward small problems down every route of RampSVC, with the thresholds lowered."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.svm import SVC

from robustsvm import RampSVC, kernels
from robustsvm.estimators import ramp_svc, training_set
from robustsvm.solvers.qp import kernel_space, linear_space
from robustsvm.solvers.ramp import ridge_start

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class")
ROUTES = ["working sets", "precomputed", "polynomial", "newton", "gradients", "both"]


def lower_thresholds(monkeypatch):
    monkeypatch.setattr(ramp_svc, "WHOLE_TABLE_ROWS", 30)
    monkeypatch.setattr(kernel_space, "WORKING_ROWS", 40)
    monkeypatch.setattr(ridge_start, "FEWEST_CENTRES", 20)
    monkeypatch.setattr(training_set, "SPARSE_OVERHEAD", 0)


def awkward(seed):
    """A class that may be rare, rows of zeros, copies that may disagree, and uneven weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, rng.integers(1, 4)))
    y = np.where(X[:, 0] > np.quantile(X[:, 0], rng.choice([0.5, 0.9, 0.96])), 1, -1)
    common = np.flatnonzero(y < 0)
    X[common[:8]] = 0.0
    X[common[8:20]] = X[common[20:32]]
    y[common[8 : 8 + rng.choice([0, 3])]] = 1
    return X, y, rng.integers(1, 4, size=150)


def on_route(route, X, monkeypatch):
    """Return a model and rows that take the route."""
    if route == "working sets":
        return RampSVC(C=30, gamma=0.2), X
    if route == "precomputed":
        return RampSVC(C=30, kernel="precomputed"), kernels.rbf(X, X, 0.2)
    if route == "polynomial":
        return RampSVC(C=30, kernel="poly", degree=1, gamma=1.0), X
    patience = {"newton": 0, "gradients": 1e9, "both": 15}[route]
    monkeypatch.setattr(linear_space, "PATIENCE", patience)
    if route != "newton":
        X = sparse.csr_array(np.pad(X, [(0, 0), (0, 40)]))
    return RampSVC(C=30, kernel="linear"), X


@pytest.mark.parametrize(
    ("options", "n_rows", "solver"),
    [
        ({}, 30, "libsvm"),
        ({}, 31, "working-sets"),
        ({"kernel": "poly"}, 31, "working-sets"),
        ({"kernel": "linear"}, 30, "linear"),
        ({"kernel": "linear"}, 31, "linear"),
        ({"n_components": 10}, 30, "lbfgs"),
    ],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_route_is_recorded_and_counts_distinct_rows(
    options, n_rows, solver, form, blobs, monkeypatch
):
    lower_thresholds(monkeypatch)
    X, y = blobs(n_rows)
    assert RampSVC(**options).fit(form(np.tile(X, (2, 1))), np.tile(y, 2)).solver_ == solver


def test_with_more_classes_it_is_the_route_of_the_largest_pair(blobs, monkeypatch):
    lower_thresholds(monkeypatch)
    X, y = blobs(46, n_classes=3)  # the pairs have 31, 31 and 30 rows
    assert RampSVC().fit(X, 2 - y).solver_ == "working-sets"
    assert RampSVC().fit(X[:45], y[:45]).solver_ == "libsvm"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(8))
def test_every_route_ends_at_a_fixed_point_about_as_good_as_the_small_routes(
    route, seed, monkeypatch
):
    X, y, weight = awkward(seed)
    model, rows = on_route(route, X, monkeypatch)
    small = model.fit(rows, y, weight).predict(rows)
    small_objective = model.objective_
    lower_thresholds(monkeypatch)
    model.fit(rows, y, weight)
    for label in (-1, 1):
        recalls = [np.mean(found[y == label] == label) for found in (model.predict(rows), small)]
        assert recalls[0] >= recalls[1] - 0.2 or model.objective_ <= small_objective

    K = kernels.rbf(X, X, 0.2) if model.kernel in ("rbf", "precomputed") else X @ X.T
    cost = 30 * weight * ~model.outlier_mask_
    svm = SVC(kernel="precomputed", tol=1e-7).fit(
        K[cost > 0][:, cost > 0], y[cost > 0], cost[cost > 0]
    )
    assert_allclose(model.decision_function(rows), svm.decision_function(K[:, cost > 0]), atol=0.02)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(4))
def test_integer_weights_equal_repeated_rows(route, seed, monkeypatch):
    lower_thresholds(monkeypatch)
    X, y, weight = awkward(seed)
    repeats = np.random.default_rng(seed).permutation(np.repeat(np.arange(150), weight))
    model, rows = on_route(route, X, monkeypatch)
    weighted = model.fit(rows, y, weight).decision_function(rows)[repeats]
    given_up = model.outlier_mask_[repeats]
    model, rows = on_route(route, X[repeats], monkeypatch)
    assert_allclose(model.fit(rows, y[repeats]).decision_function(rows), weighted, atol=1e-3)
    assert np.array_equal(model.outlier_mask_, given_up)


def test_rows_that_differ_in_a_small_column_are_not_merged(monkeypatch):
    lower_thresholds(monkeypatch)
    rng = np.random.default_rng(0)
    X = np.c_[1e9 * rng.integers(3, size=120), rng.normal(size=120)]
    y = X[:, 1] > 0
    assert RampSVC(gamma=1.0).fit(X, y).score(X, y) > 0.95


def test_a_kernel_may_have_rows_of_zeros(monkeypatch):
    lower_thresholds(monkeypatch)
    y = np.arange(200) % 2
    counts = np.random.default_rng(0).poisson(np.where(np.arange(40) % 2 == y[:, None], 0.6, 0.1))
    counts[:2] = 0
    K = cosine_similarity(counts)
    monkeypatch.setattr(ridge_start, "FEWEST_CENTRES", 199)
    monkeypatch.setattr(RampSVC, "_wants_robust_starts", lambda *_: False)
    assert RampSVC(kernel="precomputed").fit(K, y).score(K, y) > 0.95
