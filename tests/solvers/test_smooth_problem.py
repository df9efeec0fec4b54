import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from robustsvm.solvers.smooth_problem import SmoothProblem, solve_hessian


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("shape", [(40, 5), (6, 12)], ids=["tall", "wide"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gradient_and_hessian_match_finite_differences(squared, shape, form):
    rng = np.random.default_rng(0)
    design, y = form(rng.normal(size=shape)), rng.choice([-1.0, 1.0], shape[0])
    problem = SmoothProblem(design, y, rng.uniform(0.5, 3, shape[0]), squared)
    z = 0.3 * rng.normal(size=shape[1])

    def differences(function, h=1e-5):
        steps = h * np.eye(len(z))
        return np.array([function(z + step) - function(z - step) for step in steps]) / (2 * h)

    def gradient(z):
        return z - problem.pull(problem.derivatives(problem.shortfall(z), 5.0)[0])

    numeric = differences(lambda z: problem.objective(z, problem.shortfall(z), 5.0))
    assert_allclose(gradient(z), numeric, rtol=1e-6)
    curvature = problem.derivatives(problem.shortfall(z), 5.0)[1]
    assert_allclose(differences(gradient) @ solve_hessian(design, curvature, z), z, atol=1e-6)
