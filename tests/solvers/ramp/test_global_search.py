"""The budgets here count readings of the clock, so no test depends on the machine's speed."""

from itertools import count, product

import numpy as np
import pytest

from robustsvm.experiments.papers.shipping import facility_location, transport
from robustsvm.solvers import hill_detouring
from robustsvm.solvers.ramp import global_search


@pytest.fixture
def clock(monkeypatch):
    """A clock on which a second passes at each reading."""
    seconds = count()
    stopwatch = global_search.stopwatch
    monkeypatch.setattr(
        global_search, "stopwatch", lambda limit: stopwatch(limit, seconds.__next__)
    )
    return seconds


def test_restarts_reach_the_milps_optimum_where_the_walk_does_not(clock):
    n_stuck = 0
    for make, seed in product([transport, facility_location], [100, 101, 102]):
        shipping = make(5, 7, seed)
        optimum, bound = shipping.solve_milp(time_limit=60)
        assert optimum == pytest.approx(bound, rel=2e-4)
        problem = shipping.problem()
        best = hill_detouring(problem, time_limit=1000)
        assert best.objective == pytest.approx(optimum, rel=2e-4)
        assert best.objective == best.path[-1] == problem(best.x)
        assert np.all(np.diff(best.path) < 0)
        amounts = best.x.reshape(5, 7)
        assert amounts.min() >= 0
        assert amounts.sum(axis=0) == pytest.approx(shipping.demand)
        assert np.all(amounts.sum(axis=1) <= shipping.supply + 1e-9)
        n_stuck += hill_detouring(problem).objective > 1.001 * optimum
    assert n_stuck >= 1


@pytest.mark.parametrize("limit", [8, 400])
def test_the_time_is_used_and_kept_to_and_the_walk_has_a_quarter(limit, clock):
    steps = []
    hill_detouring(transport(10, 20, 100).problem(), time_limit=limit, callback=steps.append)
    assert limit < next(clock) < limit + 6
    assert 0 < len(steps) <= limit / 4


def test_a_seed_decides_the_search_whatever_ran_before(clock):
    problem = transport(10, 20, 100).problem()
    first, other, again = (
        hill_detouring(problem, time_limit=300, random_state=seed).path for seed in (1, 2, 1)
    )
    assert first == again != other


def test_a_limit_that_has_passed_leaves_the_first_descent():
    problem = transport(5, 8, 100).problem()
    assert hill_detouring(problem, time_limit=1e-9).path == problem.descend().path


def test_the_neighbours_are_the_edges_other_ends_from_the_lowest_up():
    problem = transport(5, 8, 100).problem()
    piece = problem.parts(problem.descend().x)[1] > 0
    vertex = problem.minimise(piece)
    directions, lengths = problem.polyhedron.edges(most_edges=99)
    ends = vertex + lengths[:, None] * directions.toarray()
    assert problem.violation(ends) == pytest.approx(0, abs=1e-9)
    assert np.all(problem.violation(vertex + 1.01 * (ends - vertex)) > 1e-9)
    pieces = problem.parts(ends[np.argsort(problem(ends))])[1] > 0
    assert np.array_equal(list(problem.neighbours(piece)), pieces[(pieces != piece).any(axis=1)])


@pytest.mark.parametrize("limit", [0, -1, np.inf, "3"])
def test_a_limit_must_be_a_positive_number(limit):
    with pytest.raises(ValueError, match="time_limit must be a number"):
        hill_detouring(transport(2, 2, 0).problem(), time_limit=limit)
