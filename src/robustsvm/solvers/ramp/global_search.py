"""Hill detouring for a caller's own problem, with a budget of time."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Seed
from robustsvm._utils.validation import check_count, check_number
from robustsvm.solvers.arguments import check_type
from robustsvm.solvers.ramp.concave_problem import ConcaveProblem, Minimum
from robustsvm.solvers.ramp.hill_detour import PAPER_STEPS, Optimum, Step, walk_and_descend
from robustsvm.solvers.ramp.restarts import Neighbourhood, Restarts
from robustsvm.solvers.solution import Report, silent

WALK_SHARE = 0.25  # of a time limit. On a large problem the walks would otherwise take all of it.


def hill_detouring(
    problem: ConcaveProblem,
    start: ArrayLike | Minimum | None = None,
    *,
    time_limit: float | None = None,
    random_state: Seed = 0,
    max_detours: int = PAPER_STEPS,
    epsilon: float | None = None,
    callback: Callable[[Step], object] | None = None,
    report: Report = silent,
) -> Minimum:
    """Search for the global minimum of a concave problem: the ramp paper's Algorithm 2.

    Descend to a local minimum. Walk along the level set just below it, until that points to a
    lower feasible point, and descend again from there. The paper's search ends when a walk fails.
    That proves nothing, so give a ``time_limit`` if the answer matters. From about a thousand
    variables on, a walk sets out only along the edges that rise most slowly.

    Parameters
    ----------
    problem : ConcaveProblem
        The objective and the polyhedron.
    start : array-like or Minimum, optional
        Where the first descent begins, as in :meth:`ConcaveProblem.descend`.
    time_limit : float, optional
        Search for this many seconds. The walks get at most a quarter of them. The rest go on
        iterated local search, which is not in the paper: switch a few hinges at a local minimum,
        and descend again. The first descent is always finished, and so is the step that is in
        hand when the time is up.
    random_state : int, RandomState or None, default=0
        Seeds those restarts. One seed gives one sequence of them, but how far along it the search
        gets depends on the machine.
    max_detours : int, default=50
        The most steps in one walk: the paper's ``K_step``. Each costs a linear program. With 0
        there is no walk, and all of the time goes on restarts.
    epsilon : float, optional
        The least gain that counts, in the objective's units. By default, every gain counts that
        is too large to be rounding.
    callback : callable, optional
        Takes each :class:`Step` of each walk.
    report : callable, optional
        Takes a line of progress at each lower minimum, as ``print`` does.

    Returns
    -------
    Minimum
        The lowest that was found.
    """
    check_type("problem", problem, ConcaveProblem)
    check_count("max_detours", max_detours, least=0)
    for name, number in (("time_limit", time_limit), ("epsilon", epsilon)):
        if number is not None:
            check_number(name, number)
    rng = stream(random_state, "restarts")
    share_spent = None if time_limit is None else stopwatch(time_limit)
    optimum = problem.descend(start)
    return search(
        problem.cold_copy(),
        optimum,
        share_spent,
        rng,
        max_detours=max_detours,
        epsilon=epsilon or 0.0,
        callback=callback,
        report=report,
    )


def stopwatch(seconds: float, clock: Callable[[], float] = time.monotonic) -> Callable[[], float]:
    """Return a function that tells what share of these seconds has passed since now."""
    started = clock()
    return lambda: (clock() - started) / seconds


def search(
    problem: Neighbourhood[Optimum],
    optimum: Optimum,
    share_spent: Callable[[], float] | None,
    rng: np.random.RandomState,
    *,
    max_detours: int = PAPER_STEPS,
    epsilon: float = 0.0,
    callback: Callable[[Step], object] | None = None,
    report: Report = silent,
) -> Optimum:
    """Walk from a local minimum. If there is a budget, spend the rest of it on restarts."""
    optimum = walk_and_descend(
        problem,
        optimum,
        max_detours,
        epsilon,
        callback=callback,
        report=report,
        out_of_time=lambda: share_spent is not None and share_spent() >= WALK_SHARE,
    )
    if share_spent is None:
        return optimum
    return Restarts(problem, rng, lambda: share_spent() >= 1, epsilon, report).improve(optimum)
