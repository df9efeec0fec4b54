"""Algorithm 1 of the ramp paper: DC programming, for the ramp or any other `DCLoss`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import check_count
from robustsvm.solvers.arguments import check_type, finite_array, non_negative
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.ramp.dc_loss import RAMP, DCLoss
from robustsvm.solvers.ramp.starts import Start, lowest
from robustsvm.solvers.solution import Report, Solution, flat_model, heavier_class, silent

ZERO_WEIGHT = 1e-9  # beside the largest weight


def dc_programming(
    lp: HingeLP,
    loss: DCLoss = RAMP,
    starts: Iterable[Start] | Start | ArrayLike | None = None,
    *,
    max_iter: int = 1000,
    report: Report = silent,
) -> Solution:
    """Descend to a local minimum of ``sum(alpha) + sum(C * loss(1 - u))``: the paper's Algorithm 1.

    Each step replaces the loss's ``h`` by its tangent, and solves the LP that is left. A descent
    ends when a step gains less than ``lp.tol`` times the cost of one row.

    Parameters
    ----------
    lp : HingeLP
        The kernel, the labels and ``C``.
    loss : DCLoss, default=DCLoss.ramp()
        The hinge less a convex function.
    starts : list, optional
        Descend from each of these, or from a single start, and return the lowest end. A start is
        a :class:`Solution`, or an array with a cost for each row, which stands for the hinge fit
        under those costs. :func:`robust_starts` gives such a list. The default is the hinge fit
        under ``C``. Of a ``Solution`` only ``coef`` and ``intercept`` are used, so it may come
        from another kernel, another ``C`` or other labels.
    max_iter : int, default=1000
        The most steps in one descent.
    report : callable, optional
        Takes a line of progress after each step, as ``print`` does.

    Returns
    -------
    Solution
        Its ``path`` holds the objective at its start and after each step.
    """
    check_type("lp", lp, HingeLP)
    if not isinstance(loss, DCLoss):
        raise TypeError(f"loss must be a DCLoss(h, slope), got {type(loss).__name__}.")
    check_count("max_iter", max_iter)
    loss.check_rows(len(lp.y))
    optima = []
    for start in [lp.cost] if starts is None else _listed(starts):
        if isinstance(start, Solution):
            model = _carried_over(start, lp, loss)
        else:
            model = lp.solve(cost=non_negative("A start's costs", start, len(lp.y)), report=report)
        optima.append(descend(lp, model, max_iter, report, loss))
    if not optima:
        raise ValueError("starts is empty. Leave it out to start from the hinge fit.")
    return lowest(optima)


def _listed(starts: Any) -> list[Any]:
    """Return the starts one by one. Numbers side by side are the costs of one start."""
    if sparse.issparse(starts):
        starts = starts.toarray()
    if hasattr(starts, "__array__"):  # a frame would give its columns' names
        starts = np.asarray(starts).squeeze().tolist()
    if not isinstance(starts, Iterable):
        return [starts]
    listed = list(starts)
    return [listed] if listed and all(map(np.isscalar, listed)) else listed


def _carried_over(start: Solution, lp: HingeLP, loss: DCLoss) -> Solution:
    """Return a model of this problem, from one that may have been fitted to another."""
    coef = finite_array("A start's coef", start.coef, lp.signs.shape)
    intercept = finite_array("A start's intercept", start.intercept, (1,)).item()
    margins = lp.y * (lp.kernel.dot(coef) + intercept)
    if (coef * lp.signs < -ZERO_WEIGHT * np.abs(coef).max()).any():
        # A weight against its centre's label is not allowed, but the tangents there still serve.
        return lp.solve(loss.slope(1.0 - margins))
    return Solution(coef, intercept, margins, np.nan)


def descend(
    lp: HingeLP, start: Solution, max_iter: int = 1000, report: Report = silent, loss: DCLoss = RAMP
) -> Solution:
    """Take DC steps from ``start`` until the tangents repeat or the objective stalls.

    The paper stops when the point stops moving. But an LP can have many optima, and a solver need
    not return the same one twice.
    """
    best = scored(start, lp.cost, loss)
    path = [best.objective]
    beta = loss.slope(1.0 - best.margins)
    for n_steps in range(1, max_iter + 1):
        step = scored(lp.solve(beta), lp.cost, loss)
        warning = step.warning
        least_gain = lp.tol * min(lp.cost.mean(), abs(best.objective))
        if step.objective >= best.objective - least_gain:
            break
        best = step
        path.append(best.objective)
        report(f"DC step {n_steps}: objective {best.objective:.8g}")
        next_beta = loss.slope(1.0 - best.margins)
        if np.array_equal(next_beta, beta):
            break
        beta = next_beta
    else:
        warning = f"it reached max_iter={max_iter} DC steps"
    return replace(best, path=tuple(path), n_iter=n_steps, warning=warning)


def scored(solution: Solution, cost: Floats, loss: DCLoss = RAMP) -> Solution:
    """Score a model by ``sum(alpha) + sum(cost * loss(1 - u))``, which is (6) divided by mu."""
    objective = float(np.abs(solution.coef).sum() + cost @ loss(1.0 - solution.margins))
    if not np.isfinite(objective):
        raise ValueError(
            f"The loss is not finite at a margin as far out as {solution.margins.min():g}."
        )
    return replace(solution, objective=objective, path=(objective,), n_iter=1)


def constant_start(lp: HingeLP) -> Solution:
    """Return the paper's start: no support vectors, and the heavier class everywhere."""
    return flat_model(lp.kernel.shape[1], lp.y, heavier_class(lp.y, lp.cost))
