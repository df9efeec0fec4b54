"""Certified optima of small ramp-LPSVM problems, as a mixed-integer LP in HiGHS."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import highspy
import numpy as np
from scipy import sparse

from robustsvm._utils.interrupt import run_highs
from robustsvm._utils.typing import Floats
from robustsvm.losses import hinge
from robustsvm.solvers.lp.highs import add_constraints, add_variables
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.ramp.dc import descend
from robustsvm.solvers.solution import Report, Solution, silent

MOST_ROWS = 300


@dataclass(frozen=True, kw_only=True)
class Certified(Solution):
    """A solution, with a bound under every model's objective."""

    lower_bound: float


class TimeBudget:
    """Seconds for several searches. What one of them leaves goes to those that follow."""

    def __init__(self, seconds: float, n_searches: int = 1) -> None:
        self.seconds = seconds
        self._left = seconds
        self._n_searches = n_searches

    @contextmanager
    def next_share(self) -> Iterator[float]:
        started = time.monotonic()
        yield max(self._left, 0.0) / max(self._n_searches, 1)
        self._left -= time.monotonic() - started
        self._n_searches -= 1


def deepest_margins(signed_kernel: Floats, y: Floats, budget: float) -> Floats:
    """Return M such that some optimum has ``u_i >= -M_i``, given an objective of ``budget``.

    ``signed_kernel[i, j]`` is ``y_j K_ij``. An optimum has ``sum(alpha) <= budget``. By the ramp
    paper's Lemma 7, one of the optima has a row k with ``|f(x_k) + b| <= 1``. For that one,
    ``u_i >= y_i (f(x_i) - f(x_k)) - 1 >= -1 - budget * max_jk y_i y_j (K_kj - K_ij)``.
    """
    to_highest = (signed_kernel.max(axis=0) - signed_kernel).max(axis=1)
    to_lowest = (signed_kernel - signed_kernel.min(axis=0)).max(axis=1)
    return 1.0 + budget * np.where(y > 0, to_highest, to_lowest)


def exact_search(
    lp: HingeLP, start: Solution, budget: TimeBudget, max_iter: int = 1000, report: Report = silent
) -> Certified:
    """Minimise (6) over ``(alpha, b, e, omega)``, in the manner of the ramp paper's (3).

    A row pays ``e_i >= 1 - u_i``, unless the binary ``omega_i`` writes it off at the price of 1.
    """
    highs = _build(lp, start)
    if highs is None:
        refusal = "the big-M bounds are too large for a certificate; scale the features"
        return _certified(start, lower_bound=0.0, warning=refusal)
    with budget.next_share() as seconds:
        highs.setOptionValue("time_limit", float(seconds))
        run_highs(highs)

    status = highs.getModelStatus()
    info = highs.getInfo()
    best = start
    if info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
        # Solving again for the chosen rows removes the slack that integer tolerances allow.
        written_off = np.round(highs.getSolution().col_value[-len(lp.y) :])
        found = descend(lp, lp.solve(written_off), max_iter)
        if found.objective < start.objective * (1.0 - 1e-12):
            best = replace(found, path=(*start.path, found.objective), n_iter=start.n_iter + 1)

    out_of_time = status == highspy.HighsModelStatus.kTimeLimit
    bound = 0.0
    if out_of_time or status == highspy.HighsModelStatus.kOptimal:
        bound = float(np.clip(info.mip_dual_bound, 0.0, best.objective))
    report(f"branch and bound: objective {best.objective:.8g}, lower bound {bound:.8g}")
    if best.objective - bound <= 10 * lp.tol * best.objective:
        return _certified(best, bound, warning=None)
    if out_of_time:
        cause = f"it reached time_limit={budget.seconds:g} seconds"
    else:
        cause = f"HiGHS stopped with status {status.name}"
    warning = f"{cause}, with the optimum between {bound:.6g} and {best.objective:.6g}"
    return _certified(best, bound, warning)


def _certified(solution: Solution, lower_bound: float, warning: str | None) -> Certified:
    solution = replace(solution, warning=warning)
    return Certified(**vars(solution), lower_bound=lower_bound)


def _build(lp: HingeLP, start: Solution) -> highspy.Highs | None:
    """Return the mixed-integer LP, with ``start`` as its incumbent, unless HiGHS refuses it."""
    m, n = lp.kernel.shape
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", lp.tol)
    highs.setOptionValue("mip_abs_gap", 0.0)
    highs.setOptionValue("mip_feasibility_tolerance", 1e-8)
    highs.setOptionValue("small_matrix_value", 1e-12)

    # The variables: alpha, b, e and omega.
    lower = np.concatenate([np.zeros(n), [-np.inf], np.zeros(2 * m)])
    upper = np.concatenate([np.full(n, start.objective), [np.inf], np.ones(2 * m)])
    prices = np.concatenate([np.ones(n), [0.0], lp.cost, lp.cost])
    add_variables(highs, prices, lower, upper)
    binary = np.full(m, highspy.HighsVarType.kInteger)
    highs.changeColsIntegrality(m, np.arange(n + 1 + m, len(prices)), binary)

    # The constraints: u + e + (1 + M) omega >= 1, and e + omega <= 1.
    signed_kernel = lp.kernel.rows(slice(None)) * lp.signs
    depth = deepest_margins(signed_kernel, lp.y, start.objective)
    margins = lp.y[:, None] * np.column_stack([signed_kernel, np.ones(m)])
    identity = sparse.eye_array(m)
    matrix = sparse.block_array(
        [[margins, identity, sparse.diags_array(1.0 + depth)], [None, identity, identity]]
    )
    least = np.repeat([1.0, -np.inf], m)
    most = np.repeat([np.inf, 1.0], m)
    accepted = add_constraints(highs, matrix.tocsr(), least, most)
    if not accepted:
        return None

    omega = start.margins < 0
    slack = np.where(omega, 0.0, hinge(1.0 - start.margins))
    incumbent = np.concatenate([np.abs(start.coef), [start.intercept], slack, omega])
    highs.setSolution(len(incumbent), np.arange(len(incumbent)), incumbent)
    return highs
