import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from robustsvm import RampLPSVC
from robustsvm.datasets import make_distant_outliers
from robustsvm.kernels import rbf
from robustsvm.losses import hinge, ramp
from robustsvm.solvers import DCLoss, HingeLP, Solution, dc_programming, robust_starts

LOGARITHM = DCLoss(lambda t: hinge(t) - np.log1p(hinge(t)), lambda t: hinge(t) / (1 + hinge(t)))
LEAKY_RAMP = DCLoss(lambda t: 0.9 * hinge(t - 1), lambda t: 0.9 * (t > 1))
CAPS = np.resize([1.0, 2.0, 1.5], 60)
BY_ROW = DCLoss(lambda t: hinge(t - CAPS), lambda t: t > CAPS)


@pytest.mark.parametrize("loss", [LOGARITHM, LEAKY_RAMP, DCLoss.ramp(2), BY_ROW, DCLoss.ramp(CAPS)])
def test_a_descent_ends_where_cvxpy_cannot_lower_the_bound_that_touches_it(noisy, loss):
    X, y = noisy("pima", 60, 0.15)
    K = rbf(X, X)
    cost = np.linspace(5, 15, 60)
    found = dc_programming(HingeLP(K, y, cost), loss)
    assert_allclose(found.margins, y * (K @ found.coef + found.intercept), atol=1e-9)
    t = 1 - found.margins
    assert found.objective == pytest.approx(
        np.abs(found.coef).sum() + cost @ (hinge(t) - loss.h(t))
    )
    assert len(found.path) > 1
    assert np.all(np.diff(found.path) < 0)

    alpha = cp.Variable(60, nonneg=True)
    shortfall = 1 - cp.multiply(y, (K * y) @ alpha + cp.Variable())
    tangent = loss.h(t) + cp.multiply(loss.slope(t), shortfall - t)
    slack = cp.Variable(60, nonneg=True)
    bound = cp.Problem(cp.Minimize(cp.sum(alpha) + cost @ (slack - tangent)), [slack >= shortfall])
    assert bound.solve(cp.HIGHS) == pytest.approx(found.objective, rel=1e-6)


def test_the_default_is_the_estimators_fit(noisy):
    X, y = noisy("pima", 60, 0.15)
    found = dc_programming(HingeLP(rbf(X, X), y, 10))
    assert_allclose(found.path, RampLPSVC(C=10, gamma=1).fit(X, y).objective_path_)


@pytest.mark.parametrize("loss", [LOGARITHM, DCLoss.ramp()])
def test_the_robust_starts_escape_the_outliers_that_hold_the_hinge_start(loss):
    X, y, is_outlier = make_distant_outliers(200, outlier_ratio=0.1, random_state=0)
    lp = HingeLP(X @ X.T, y)
    trapped = dc_programming(lp, loss)
    freed = dc_programming(lp, loss, robust_starts(lp))
    assert np.mean(trapped.margins[~is_outlier] > 0) < 0.7
    assert np.mean(freed.margins[~is_outlier] > 0) > 0.98
    assert freed.objective < trapped.objective


def test_a_model_may_be_a_start_and_a_cut_descent_says_so(noisy):
    X, y = noisy("pima", 60, 0.15)
    lp = HingeLP(rbf(X, X), y, 10)
    zero = Solution(np.zeros(60), 0.0, np.zeros(60), np.nan)
    found = dc_programming(lp, starts=[zero], max_iter=1)
    assert found.path[0] == 600
    assert "max_iter=1" in found.warning


@pytest.mark.parametrize("other", ["gamma", "C", "labels", "all labels"])
def test_a_start_from_another_problem_is_scored_on_this_one(noisy, other):
    X, y = noisy("pima", 60, 0.15)
    labels = {"labels": np.roll(y, 1), "all labels": -y}.get(other, y)
    kernel = rbf(X, X, 30.0 if other == "gamma" else 1.0)
    earlier = dc_programming(HingeLP(kernel, labels, 500 if other == "C" else 10))
    K = rbf(X, X)
    found = dc_programming(HingeLP(K, y, 10), starts=[earlier], max_iter=1)
    margins = y * (K @ found.coef + found.intercept)
    assert_allclose(found.margins, margins, atol=1e-9)
    assert found.objective == pytest.approx(np.abs(found.coef).sum() + 10 * ramp(1 - margins).sum())
    assert np.all(found.coef * y >= -1e-12)


def test_a_start_whose_weights_have_the_wrong_signs_is_not_returned():
    # The far row's centre would give both margins at a tenth of the price, were its sign allowed.
    x, y = np.array([1.0, -1.0, 10.0]), np.array([1.0, -1.0, -1.0])
    cheat = Solution(np.array([0.0, 0.0, 0.1]), 0.0, np.ones(3), 0.0)
    found = dc_programming(HingeLP(np.outer(x, x), y, 10), starts=[cheat])
    assert found.objective == pytest.approx(1 + 10)


@pytest.mark.parametrize(
    "form", [np.array, list, pd.Series, pd.DataFrame, lambda cost: sparse.csr_array([cost])]
)
def test_one_start_needs_no_list(form):
    X, y, is_outlier = make_distant_outliers(80, distance=150, random_state=0)
    lp = HingeLP(X @ X.T, y, 10)
    cost = 10 * ~is_outlier
    expected = dc_programming(lp, starts=[cost])
    assert expected.objective < dc_programming(lp).objective / 2
    for starts in (form(cost), [form(cost)], expected, np.array([lp.cost, cost])):
        assert dc_programming(lp, starts=starts).objective == pytest.approx(expected.objective)


@pytest.mark.parametrize("cap", [2, CAPS])
def test_the_ramp_can_be_pickled(cap):
    loss = pickle.loads(pickle.dumps(DCLoss.ramp(cap)))
    t = np.linspace(-1, 3, 60)
    assert_allclose([loss(t), hinge(t) - loss.h(t)], [np.clip(t, 0, cap)] * 2)
    assert_allclose(loss.slope(t), t > cap)


def saturating(divisor):
    """Return h and its slope for the loss 1 - exp(-t / 0.3), whose own slope starts at 10 / 3."""
    return (
        lambda t: hinge(t) - (1 - np.exp(-hinge(t) / 0.3)) / divisor,
        lambda t: (t >= 0) * (1 - np.exp(-hinge(t) / 0.3) / 0.3 / divisor),
    )


def test_a_refusal_names_the_factor_that_cures_the_loss():
    with pytest.raises(ValueError, match=r"divide it by 3\.334, .* multiply C by 3\.334"):
        DCLoss(*saturating(1))
    assert DCLoss(*saturating(3.334))([99]) == pytest.approx(1 / 3.334)
    with pytest.raises(ValueError, match="divide h and slope by 2,"):
        DCLoss(lambda t: 2 * hinge(t - 1), lambda t: 2 * (t > 1))


@pytest.mark.parametrize(
    ("h", "slope"),
    [
        (lambda t: hinge(t) ** 2, lambda t: 2 * hinge(t)),
        (lambda t: -2 * hinge(t) - hinge(t - 1), lambda t: -2 * (t > 0) - (t > 1)),
    ],
)
def test_a_refusal_names_no_factor_if_none_would_do(h, slope):
    with pytest.raises(ValueError, match="LossSVC") as refusal:
        DCLoss(h, slope)
    assert "divide" not in str(refusal.value)


def test_the_ramp_keeps_its_cap_however_distant_the_row():
    t = np.array([-1, 0.5, 3, 1e100])
    assert_allclose(DCLoss.ramp(2)(t), ramp(t, 2))


@pytest.mark.parametrize(
    ("h", "slope", "message"),
    [
        (lambda t: np.log1p(hinge(t)), lambda t: (t > 0) / (1 + hinge(t)), "must be convex"),
        (lambda t: hinge(t - 1), lambda t: 1.0 * (t > 2), "derivative of h.* near t = 1"),
        (lambda t: hinge(t) ** 2, lambda t: 2 * hinge(t), "between 0 and 1"),
        (lambda t: hinge(-t), lambda t: -1.0 * (t < 0), "between 0 and 1"),
        (lambda t: hinge(t).sum(), lambda t: t > 0, r"h\(t\) must have the shape"),
        (hinge, lambda t: np.where(t > 0, 1, np.nan), r"slope\(t\) holds NaN"),
    ],
)
def test_a_loss_of_another_form_is_refused(h, slope, message):
    with pytest.raises(ValueError, match=message):
        DCLoss(h, slope)


CONCAVE_FOR_ONE_ROW = DCLoss(lambda t: hinge(t) * [1, -1], lambda t: (t > 0) * [1, -1])


def descend_on_two_rows(**options):
    return dc_programming(HingeLP(np.eye(2), [1, -1]), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HingeLP(np.ones((3, 2)), [1, -1, 1]), "square kernel matrix"),
        (lambda: HingeLP(np.eye(3), [1, -1]), r"y must have the shape \(3,\)"),
        (lambda: HingeLP(np.eye(3), [1, 0, 1]), r"only -1 and \+1, but it holds 0"),
        (lambda: HingeLP(np.eye(2), ["a", "b"]), "but it holds 'a'"),
        (lambda: HingeLP(np.eye(2), [1, -1], C=-1), "C must not be negative"),
        (lambda: HingeLP(np.eye(2), [1, -1]).solve(beta=2), "between 0 and 1"),
        (lambda: dc_programming(HingeLP(np.eye(2), [1, -1]), ramp), "must be a DCLoss"),
        (lambda: dc_programming(HingeLP(np.eye(2), [1, -1]), starts=[]), "starts is empty"),
        (lambda: dc_programming(HingeLP(np.eye(2), [1, -1]), starts=[np.ones(3)]), "shape"),
        (lambda: descend_on_two_rows(starts=[1, 2, 3]), r"A start's costs .* shape \(2,\)"),
        (lambda: descend_on_two_rows(starts=Solution([1], 0, [1], 0)), "A start's coef"),
        (lambda: descend_on_two_rows(loss=DCLoss.ramp(CAPS)), "60 caps, but there are 2 rows"),
        (lambda: descend_on_two_rows(loss=BY_ROW), "failed on the shortfalls of 2 rows"),
        (lambda: descend_on_two_rows(loss=CONCAVE_FOR_ONE_ROW), "must be convex"),
        (lambda: DCLoss.ramp([1, 0]), "cap must be positive"),
        (lambda: dc_programming(np.eye(2)), "lp must be a HingeLP"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
