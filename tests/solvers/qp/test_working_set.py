"""Working sets, in either space, end where cvxpy and one long run of LIBSVM do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.svm import SVC, SVR

from robustsvm import kernels, reference
from robustsvm.estimators.training_set import computed_matrix
from robustsvm.solvers.qp import kernel_space, linear_space, working_set
from robustsvm.solvers.qp.dual import Box
from robustsvm.solvers.qp.kernel_space import KernelSpace
from robustsvm.solvers.qp.linear_space import LinearSpace
from robustsvm.solvers.ramp.cccp import RampProblem
from robustsvm.solvers.solution import flat_model

ROWS = 120
SPACES = ["rbf", "linear", "weights", "sparse weights", "wide weights", "gradients"]


@pytest.fixture(autouse=True)
def few_rows_for_newton(request, monkeypatch):
    if "name" in request.fixturenames:
        monkeypatch.setattr(linear_space, "NEWTON_WORK", 0)
        monkeypatch.setattr(linear_space, "NEWTON_ROWS", 30)


def table(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROWS, 3))
    X[:5] = X[5:10]
    y = np.sign(X[:, 0] + rng.normal(size=ROWS))
    return X, y, rng.uniform(0.5, 5, ROWS) * (rng.random(ROWS) < 0.9)


def cramped(name, X):
    """Return a space whose working sets and cache hold few rows, and its kernel matrix."""
    kernel = kernels.rbf if name == "rbf" else kernels.linear
    if name.endswith("weights"):
        turned = X @ np.linalg.qr(np.random.default_rng(0).normal(size=(50, 3)))[0].T
        rows = {"weights": X, "sparse weights": sparse.csr_array(X), "wide weights": turned}[name]
        space = LinearSpace(rows)
    elif name == "gradients":
        space = LinearSpace(sparse.csr_array(X))
        space._entries_left = np.inf
    else:
        matrix = computed_matrix(kernel, X, np.arange(ROWS))
        matrix.whole = None
        space = KernelSpace(matrix, spare_entries=20 * ROWS)
        space.most_rows = 30
    return space, kernel(X, X)


def solve(space, y, box, near=None):
    return working_set.solve(space, y, box, 1e-7, near or flat_model(ROWS, y, 0.0))


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("seed", range(3))
def test_cold_and_warm_solves_reach_cvxpys_optimum(name, seed):
    X, y, cost = table(seed)
    space, gram = cramped(name, X)
    cold = solve(space, y, Box.of_hinge(y, cost))
    fewer = cost * (cold.margins > 0)
    warm = solve(space, y, Box.of_hinge(y, fewer), near=cold)
    for found, costs in [(cold, cost), (warm, fewer)]:
        assert found.warning is None
        assert_allclose(found.margins, y * (gram @ found.coef + found.intercept), atol=1e-9)
        primal = found.coef @ gram @ found.coef / 2 + costs @ np.maximum(1 - found.margins, 0)
        assert primal == pytest.approx(reference.c_svm(gram, y, costs).objective, rel=1e-5)
        assert abs(found.coef.sum()) < 1e-9
        assert (y * found.coef >= 0).all()
        assert (y * found.coef <= costs).all()


@pytest.mark.parametrize("name", SPACES)
def test_a_box_about_zero_gives_regression_on_the_labels(name):
    X, y, cost = table(0)
    space, gram = cramped(name, X)
    cost += 0.1
    found = solve(space, y, Box(-cost, cost))
    expected = SVR(kernel="precomputed", epsilon=0.0, tol=1e-8).fit(gram, y, cost).predict(gram)
    assert_allclose(y * found.margins, expected, atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_small_table_goes_on_from_a_run_that_was_cut_short(monkeypatch):
    X, y, cost = table(1)
    cost += 0.1
    space = KernelSpace(computed_matrix(kernels.linear, X, np.arange(ROWS)))
    monkeypatch.setattr(kernel_space, "RUN_WORK", 80_000)
    assert space.whole_table(y, cost, 1e-6).warning
    found = RampProblem(space, y, cost, at_once=True).hinge(cost)
    expected = SVC(kernel="linear", tol=1e-8).fit(X, y, cost).decision_function(X)
    assert found.warning is None
    assert_allclose(y * found.margins, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["rbf", "weights"])
def test_running_out_of_work_is_reported(name):
    X, y, cost = table(0)
    space, _ = cramped(name, X)
    space.most_work = 1
    assert solve(space, y, Box.of_hinge(y, cost)).warning == space.stalled


@pytest.mark.parametrize(("scale", "C"), [(1e-3, 1.0), (1.0, 1e-4), (1.0, 1e5), (1e3, 1.0)])
def test_the_weights_close_the_duality_gap_at_any_scale(scale, C):
    X, y, cost = table(2)
    X *= scale
    cost *= C
    found = working_set.solve(
        LinearSpace(X), y, Box.of_hinge(y, cost), 1e-6, flat_model(ROWS, y, 0.0)
    )
    weights = found.coef @ X
    primal = weights @ weights / 2 + cost @ np.maximum(1 - y * (X @ weights + found.intercept), 0)
    assert found.warning is None
    assert primal == pytest.approx(y @ found.coef - weights @ weights / 2, rel=1e-5)


def test_a_working_set_in_which_nothing_can_rise_still_has_an_intercept():
    box = Box(np.array([-1.0, -1.0]), np.zeros(2))
    assert box.intercept(np.zeros(2), np.array([0.7, 0.3])) == 0.3
