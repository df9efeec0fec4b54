import pickle
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import Bounds, linprog

from robustsvm.kernels import rbf
from robustsvm.solvers import ConcaveProblem, HingeLP, dc_programming, hill_detouring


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


def in_other_units(arrays, rng):
    """Give each variable, row and hinge, and the objective, a unit between 1e-9 and 1e12."""
    of_x, of_rows, of_hinges, of_cost = (10 ** rng.uniform(-9, 12, n) for n in (4, 8, 7, 1))
    rescaled = {
        "c": of_cost * arrays["c"] / of_x,
        "G": of_hinges[:, None] * arrays["G"] / of_x,
        "h": of_hinges * arrays["h"],
        "weights": of_cost * arrays["weights"] / of_hinges,
        "A_ub": of_rows[:, None] * arrays["A_ub"] / of_x,
        "b_ub": of_rows * arrays["b_ub"],
        "bounds": np.outer(of_x, arrays["bounds"]),
    }
    return rescaled, of_x, of_cost


@pytest.mark.parametrize("seed", range(12))
def test_units_change_neither_the_answer_nor_the_way_to_it(seed):
    arrays = draw(seed)
    rescaled, of_x, of_cost = in_other_units(arrays, np.random.default_rng(seed))
    plain_steps, steps = [], []
    plain = hill_detouring(ConcaveProblem(**arrays), callback=plain_steps.append)
    found = hill_detouring(ConcaveProblem(**rescaled), callback=steps.append)
    assert_allclose(found.x / of_x, plain.x, atol=1e-9)
    assert_allclose(found.path / of_cost, plain.path)
    assert_array_equal(steps[0].active, plain_steps[0].active)


def suppliers(seed=0, tonnes=100):
    """Each of eight suppliers has 40 tonnes, and gives a discount beyond a threshold."""
    rng = np.random.default_rng(seed)
    return {
        "c": rng.uniform(8, 12, 8),
        "weights": rng.uniform(2, 7, 8),
        "h": -rng.uniform(5, 30, 8),
        "G": np.eye(8),
        "A_eq": np.ones((1, 8)),
        "b_eq": [tonnes],
        "bounds": (0, 40),
    }


def order(arrays, **changes):
    return hill_detouring(ConcaveProblem(**arrays | changes)).x


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_an_escape_counts_however_small_or_large_the_costs(factor):
    arrays = suppliers()
    problem = ConcaveProblem(**arrays | {name: factor * arrays[name] for name in ("c", "weights")})
    best = hill_detouring(problem)
    assert best.objective < 0.99 * problem.descend().objective
    assert_allclose(best.x, order(arrays))
    assert_allclose(hill_detouring(problem, epsilon=1e-6 * min(factor, 1)).x, best.x)


@pytest.mark.parametrize("seed", range(4))
def test_numbers_that_are_merely_huge_or_tiny_do_not_set_the_units(seed):
    arrays = suppliers(seed)
    unlimited = order(arrays, bounds=(0, None))
    assert_allclose(order(arrays, bounds=(0, 1e30)), unlimited)
    assert_allclose(order(arrays, bounds=(0, None), A_ub=np.eye(8), b_ub=[1e12] * 8), unlimited)
    prohibitive, dear = (arrays["c"] + price * np.eye(8)[1] for price in (1e12, 1e3))
    assert_allclose(order(arrays, c=prohibitive), order(arrays, c=dear))
    far = order(arrays, h=arrays["h"] - 1e8, b_eq=[8e8 + 100], bounds=(1e8, 1e8 + 40))
    assert_allclose(far - 1e8, order(arrays), atol=1e-6)

    arrays = draw(seed)
    zero = np.random.default_rng(seed).random((8, 4)) < 0.4
    residues, zeros = (np.where(zero, entry, arrays["A_ub"]) for entry in (1e-17, 0.0))
    assert_allclose(order(arrays, A_ub=residues), order(arrays, A_ub=zeros))


@pytest.mark.parametrize("seed", range(3))
def test_the_ramp_written_out_with_loose_bounds_descends_as_dc_programming_does(seed):
    """A Gaussian kernel has entries of every size. On seed 0, HiGHS needs its second attempt."""
    rng = np.random.default_rng(seed)
    X = 2 * rng.normal(size=(50, 2))
    y = np.sign(X[:, 0] + rng.normal(size=50))
    K = rbf(X, X)
    margins = np.column_stack([np.outer(y, y) * K, y, np.zeros((50, 50))])
    problem = ConcaveProblem(
        np.repeat([0.1, 0, 1], [50, 1, 50]),
        -margins,
        np.zeros(50),
        A_ub=-margins - np.eye(50, 101, k=51),
        b_ub=-np.ones(50),
        bounds=[(0, 1e6)] * 50 + [(-1e6, 1e6)] + [(0, 1e6)] * 50,
    )
    expected = dc_programming(HingeLP(K, y, 10)).objective / 10
    assert problem.descend().objective == pytest.approx(expected)


def test_a_point_that_breaks_a_constraint_is_never_returned(monkeypatch):
    # In these units the right-hand sides are below the solver's tolerance.
    monkeypatch.setattr(
        "robustsvm.solvers.lp.polyhedron.natural_units", lambda _, origin: origin + 1e12
    )
    with pytest.raises(ValueError, match="no point that keeps to the constraints"):
        order(suppliers())


@pytest.mark.parametrize(
    "form",
    [
        {"A_ub": sparse.coo_matrix([[1, 1, 0], [0, 1, 1]])},
        {"A_ub": sparse.dok_array(np.array([[True, True, False], [False, True, True]]))},
        {"A_ub": pd.DataFrame([[1, 1, 0], [0, 1, 1]]), "b_ub": pd.DataFrame([4, 5])},
        {"b_ub": [[4, 5]], "c": [[-1], [-3], [1]]},
        {"A_eq": sparse.csc_array([[1, 1, 1]]), "b_eq": 6},
        {"A_eq": np.empty((0, 3)), "b_eq": []},
        {"A_ub": None, "b_ub": None},
        {"A_ub": [[0, 0, 0]], "b_ub": [1]},
        {"bounds": None},
        {"bounds": []},
        {"bounds": [(0, None)]},
        {"bounds": [[-1], [2]]},
        {"bounds": [(None, 1), (2, 2), (-3, np.inf)], "A_eq": [[1, 0, -1]], "b_eq": [1]},
    ],
)
def test_constraints_mean_what_they_mean_to_linprog(form):
    given = {"c": [-1, -3, 1], "A_ub": [[1, 1, 0], [0, 1, 1]], "b_ub": [4, 5], "bounds": (0, 3)}
    given |= form
    problem = ConcaveProblem(G=[[0, 0, 1]], h=[-99], **given)  # a hinge that is never reached
    assert hill_detouring(problem).objective == pytest.approx(linprog(**given).fun)


def test_the_objective_and_the_bounds_may_come_in_other_forms():
    arrays = suppliers()
    for change in (
        {"G": sparse.eye_array(8, dtype=bool), "c": pd.Series(arrays["c"])},
        {"G": pd.DataFrame(np.eye(8, dtype=int)), "weights": pd.DataFrame(arrays["weights"])},
        {"bounds": Bounds(0, 40)},
    ):
        assert_allclose(order(arrays, **change), order(arrays))


def test_another_problems_minimum_is_only_a_point_to_start_from():
    earlier = hill_detouring(ConcaveProblem(**suppliers()))
    problem = ConcaveProblem(**suppliers(tonnes=150))
    for found in (hill_detouring(problem, earlier, max_detours=0), problem.descend(earlier)):
        assert found.x.sum() == pytest.approx(150)
        assert found.path == problem.descend(earlier.x).path
    with pytest.raises(ValueError, match=r"start must have the shape \(4,\)"):
        hill_detouring(ConcaveProblem(**draw(0)), earlier)


def test_a_used_problem_can_be_pickled():
    problem = ConcaveProblem(**suppliers())
    best = hill_detouring(problem)
    assert hill_detouring(pickle.loads(pickle.dumps(problem))).path == best.path


def test_a_problem_that_0_4_0_pickled_opens():
    problem = ConcaveProblem.__new__(ConcaveProblem)
    state = {"c": np.ones(1), "G": np.ones((1, 1)), "h": -np.ones(1), "weights": np.full(1, 3.0)}
    limits = {"_equalities": np.empty((0, 2)), "_inequalities": np.array([[-1.0, 0], [1, 4]])}
    problem.__setstate__(state | limits)
    assert hill_detouring(problem).objective == pytest.approx(4 - 3 * 3)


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
        ({"bounds": [(0, 1), (0,)]}, "bounds must be pairs"),
        ({"A_ub": sparse.eye_array(8)}, r"A_ub must have the shape \(any, 4\)"),
        ({"bounds": (1, -1)}, "empty"),
        ({"bounds": (np.inf, None)}, "empty"),
        ({"A_eq": [[1, 1, 1, 1]], "b_eq": [9]}, "empty"),
        ({"A_ub": [[0, 0, 0, 0]], "b_ub": [-1e-12]}, "empty"),
        ({"A_ub": [[1, 1, 1, 1]], "b_ub": [1], "bounds": (None, 1)}, "unbounded"),
        ({"A_ub": np.eye(4), "b_ub": np.ones(4), "bounds": (None, None)}, "unbounded"),
        ({"A_ub": [[0, 0, 0, 0]], "b_ub": [-1]}, "empty"),
        (NO_ROWS | {"bounds": (None, None)}, "unbounded"),
        (NO_ROWS | {"bounds": (0, None)}, "unbounded"),
        (NO_ROWS | {"bounds": [(0, 1)] * 3 + [(None, None)]}, "unbounded"),
    ],
)
def test_a_malformed_problem_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        ConcaveProblem(**draw(0) | change)
