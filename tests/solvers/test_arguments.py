"""Every form of an argument gives the result of the same numbers in an array of floats."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from robustsvm.solvers import (
    HingeLP,
    Newton,
    SmoothProblem,
    dc_programming,
    hill_detouring,
    paper_filter,
    robust_starts,
    trimmed_filter,
)

RNG = np.random.default_rng(0)
X = 1.0 * (RNG.random((40, 12)) < 0.4)
Y = np.where(X[:, :3].sum(axis=1) + RNG.normal(0, 0.5, 40) > 1, 1.0, -1.0)
COST = 1.0 * (np.arange(40) % 7 > 0)
BETA = 1.0 * (np.arange(40) % 5 == 0)

FORMS = {
    "list": lambda array: array.tolist(),
    "frame": pd.DataFrame,
    "nullable frame": lambda array: pd.DataFrame(array).convert_dtypes(),
    "integers": lambda array: array.astype(np.int8),
    "booleans": lambda array: array.astype(bool) if np.isin(array, [0, 1]).all() else array,
    "sparse array": lambda array: sparse.coo_array(array.astype(int)),
    "sparse matrix": lambda array: sparse.lil_matrix(array.astype(np.float32)),
}


def with_hinge_lp(form):
    lp = HingeLP(form(X @ X.T), form(Y), form(COST), X=form(X))
    step = lp.solve(form(BETA), cost=form(COST[::-1]))
    return step.objective, dc_programming(lp, starts=robust_starts(lp)).objective


def with_smooth_problem(form):
    problem = SmoothProblem(form(X), form(Y), form(COST))
    newton = Newton(problem)
    newton.set_cost(form(COST[::-1]))
    fits = newton.converge(), paper_filter(problem, 0.1), trimmed_filter(problem, 0.1)
    return [fit.objective for fit in fits]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("solve", [with_hinge_lp, with_smooth_problem])
def test_the_form_of_the_arguments_does_not_matter(solve, form):
    assert_allclose(solve(form), solve(np.asarray), rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HingeLP(X @ X.T, Y, X=X[1:]), r"X must have the shape \(40, any\)"),
        (lambda: HingeLP(X @ X.T, Y).solve(BETA[1:]), r"beta must have the shape \(40,\)"),
        (lambda: HingeLP(X @ X.T, Y).solve(max_rounds=0), "max_rounds must be an integer"),
        (lambda: SmoothProblem(X, Y > 0), r"only -1 and \+1, but it holds False"),
        (lambda: SmoothProblem(pd.DataFrame({"a": ["b"]}), [1]), "X must be an array of numbers"),
        (lambda: SmoothProblem(sparse.csr_array([[np.nan]]), [1]), "X holds NaN"),
        (lambda: SmoothProblem(X, Y, squared="hinge"), "squared must be True or False"),
        (lambda: Newton(SmoothProblem(X, Y)).converge(np.nan), "tol must be a number"),
        (lambda: trimmed_filter(X, 0.1), "problem must be a SmoothProblem"),
        (lambda: hill_detouring(HingeLP(X @ X.T, Y)), "problem must be a ConcaveProblem"),
    ],
)
def test_a_bad_argument_is_refused_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
