from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from robustsvm.solvers import ConcaveProblem, hill_detouring


def draw(seed, n=4, k=7):
    rng = np.random.default_rng(seed)
    return {
        "c": rng.normal(size=n),
        "G": rng.normal(size=(k, n)),
        "h": rng.normal(size=k),
        "weights": rng.uniform(0.5, 2, k),
        "A_ub": rng.normal(size=(8, n)),
        "b_ub": rng.uniform(1, 3, 8),
        "bounds": (-2, 2),
    }


def by_enumeration(c, G, h, weights, A_ub, b_ub, bounds, A_eq=None, b_eq=None):
    """Minimise every linear piece with cvxpy."""
    x = cp.Variable(len(c), bounds=list(bounds))
    active = cp.Parameter(len(h))
    constraints = [A_ub @ x <= b_ub] + ([] if A_eq is None else [A_eq @ x == b_eq])
    piece = cp.Problem(cp.Minimize(c @ x - active @ (G @ x + h)), constraints)
    optima = []
    for switches in product([0, 1], repeat=len(h)):
        active.value = weights * switches
        optima.append(piece.solve(cp.HIGHS))
    return min(optima)


@pytest.mark.parametrize("equality", [{}, {"A_eq": np.ones((2, 4)), "b_eq": np.ones(2)}])
def test_the_search_reaches_the_enumerated_optimum_where_a_descent_does_not(equality):
    n_stuck = n_reached = 0
    for seed in range(8):
        arrays = draw(seed, k=6) | equality
        problem = ConcaveProblem(**arrays)
        optimum = by_enumeration(**arrays)
        local = problem.descend()
        best = hill_detouring(problem, local)
        assert np.all(arrays["A_ub"] @ best.x <= arrays["b_ub"] + 1e-7)
        assert not equality or best.x.sum() == pytest.approx(1)
        assert optimum - 1e-7 <= best.objective == best.path[-1] == problem(best.x)
        assert np.all(np.diff(best.path) < 0)
        n_stuck += local.objective > optimum + 1e-6
        n_reached += best.objective < optimum + 1e-6
    assert n_stuck >= 2
    assert n_reached == 8


@pytest.mark.parametrize("unit", [1e-4, 1e7])
def test_the_variables_unit_does_not_matter(unit):
    for seed in range(8):
        arrays = draw(seed)
        scaled = arrays | {name: arrays[name] / unit for name in ("c", "G", "A_ub")}
        scaled["bounds"] = (-2 * unit, 2 * unit)
        plain = hill_detouring(ConcaveProblem(**arrays))
        assert_allclose(hill_detouring(ConcaveProblem(**scaled)).x / unit, plain.x, atol=1e-6)


def test_a_start_may_be_any_point_and_the_budget_is_kept():
    problem = ConcaveProblem(**draw(0))
    start = [50, -50, 0, 0]
    assert (
        hill_detouring(problem, start, max_detours=0).objective == problem.descend(start).objective
    )
    steps = []
    hill_detouring(problem, hill_detouring(problem), max_detours=2, callback=steps.append)
    assert len(steps) == 2


@pytest.mark.parametrize(
    ("c", "bounds", "optimum"), [([1], (-1, 3), -1), ([1], (2, 2), 0), ([0], (-3, -1), 0)]
)
def test_a_flat_piece_or_a_single_point_is_solved(c, bounds, optimum):
    assert hill_detouring(ConcaveProblem(c, [[1]], [0], bounds=bounds)).objective == optimum


NO_ROWS = {"A_ub": None, "b_ub": None}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"G": np.ones((7, 3))}, r"G must have the shape \(any, 4\), got \(7, 3\)"),
        ({"h": np.ones(6)}, r"h must have the shape \(7,\)"),
        ({"c": [1, 2, np.nan, 4]}, "c holds NaN"),
        ({"b_ub": np.ones((8, 2))}, r"b_ub must have the shape \(8,\)"),
        ({"b_ub": None}, "A_ub and b_ub must be given together"),
        ({"weights": -1}, "weights must not be negative"),
        ({"bounds": [(0, 1)] * 3}, "one pair .* or 4 of them"),
        ({"bounds": (1, -1)}, "empty"),
        ({"bounds": (np.inf, None)}, "empty"),
        ({"A_eq": [[1, 1, 1, 1]], "b_eq": [9]}, "empty"),
        ({"A_ub": [[0, 0, 0, 0]], "b_ub": [-1]}, "empty"),
        (NO_ROWS | {"bounds": (None, None)}, "unbounded"),
        (NO_ROWS | {"bounds": (0, None)}, "unbounded"),
        (NO_ROWS | {"bounds": [(0, 1)] * 3 + [(None, None)]}, "unbounded"),
    ],
)
def test_a_malformed_problem_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        ConcaveProblem(**draw(0) | change)
