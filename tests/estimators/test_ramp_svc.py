import cvxpy as cp
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from robustsvm import RampSVC, reference


@pytest.mark.parametrize("table", ["breast", "pima", "ionosphere"])
@pytest.mark.parametrize("C", [5, 10])
def test_the_result_is_a_fixed_point_of_colloberts_procedure(noisy, table, C):
    X, y = noisy(table, 100, 0.15)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = RampSVC(C=C, gamma=1.0).fit(X, y, weight)
    margins = y * model.decision_function(X)
    step = reference.c_svm(rbf_kernel(X, gamma=1.0), y, C * weight, beta=1.0 * (margins < 0))
    assert model.outlier_mask_.any()
    assert np.array_equal(model.outlier_mask_, margins < 0)
    assert model.objective_ == pytest.approx(step.objective, rel=1e-5)
    assert margins == pytest.approx(step.margins, abs=2e-3)
    assert (np.diff(model.objective_path_) < 0).all()


def test_without_misclassified_rows_it_is_svc(noisy):
    X, y = noisy("wdbc", 60, ratio=0)
    expected = SVC(C=100, tol=1e-6).fit(X, y).decision_function(X)
    assert RampSVC(C=100).fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-5)


def test_a_few_huge_cells_are_solved_exactly(noisy):
    X, y = noisy("pima", 120)
    X[np.arange(16), np.arange(16) % 8] *= 1e4
    model = RampSVC(kernel="linear", C=10, tol=1e-6).fit(X, y)

    kept = ~model.outlier_mask_
    w, b = cp.Variable(8), cp.Variable()
    losses = cp.pos(1 - cp.multiply(y[kept], X[kept] @ w + b))
    objective = cp.Minimize(cp.sum_squares(w) / 2 + 10 * cp.sum(losses))
    least = cp.Problem(objective).solve(solver=cp.CLARABEL)
    assert model.objective_ == pytest.approx(least + 10 * np.sum(~kept), rel=1e-4)
