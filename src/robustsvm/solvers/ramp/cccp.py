"""The ramp-SVM, problem (11) of the ramp paper, by a concave-convex procedure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robustsvm._utils.typing import Floats
from robustsvm.losses import ramp
from robustsvm.solvers.qp import working_set
from robustsvm.solvers.qp.dual import Box
from robustsvm.solvers.qp.kernel_space import KernelSpace
from robustsvm.solvers.ramp.starts import Start, lowest
from robustsvm.solvers.solution import ZERO_MARGIN, Report, Solution, flat_model, silent


@dataclass(frozen=True)
class RampProblem:
    """Minimise ``|f|^2 / 2 + cost @ ramp``. Each convex step is solved to a gap of ``tol``."""

    space: working_set.Space
    y: Floats
    cost: Floats
    cap: float = 1.0
    tol: float = 1e-6
    at_once: bool = False  # whether LIBSVM first tries each step on all of its rows

    def hinge(self, cost: Floats, near: Solution | None = None) -> Solution:
        """Return the C-SVM under ``cost``, in which a row of cost 0 takes no part."""
        y = self.y
        labels = y[cost > 0]
        if np.ptp(labels) == 0:
            return self.scored(flat_model(len(y), y, float(labels[0])))
        if self.at_once and isinstance(self.space, KernelSpace):
            near = self.space.whole_table(y, cost, self.tol)
            if not near.warning:
                return self.scored(near)
        return self._solve(Box.of_hinge(y, cost), near)

    def step_from_zero(self) -> Solution:
        """Take Collobert's step from ``f = 0``, where each row is at a corner of the paper's ramp.

        With the slope 1/2 there, the loss becomes ``|1 - u| / 2``: regression on the labels.
        """
        return self._solve(Box(-self.cost / 2, self.cost / 2), None)

    def kept_cost(self, model: Solution) -> Floats:
        """Return the costs, with 0 for the rows that ``model`` gives up."""
        return self.cost * (model.margins >= 1.0 - self.cap - ZERO_MARGIN)

    def scored(self, model: Solution) -> Solution:
        squared_norm = model.coef @ (self.y * model.margins - model.intercept)
        loss = self.cost @ ramp(1.0 - model.margins, self.cap)
        return replace(model, objective=float(squared_norm / 2 + loss))

    def _solve(self, box: Box, near: Solution | None) -> Solution:
        near = near or flat_model(len(self.y), self.y, 0.0)
        return self.scored(working_set.solve(self.space, self.y, box, self.tol, near))


def cccp(
    problem: RampProblem,
    start: Start,
    max_iter: int = 1000,
    report: Report = silent,
    near: Solution | None = None,
) -> Solution:
    """From ``start``, refit on the rows with ``u >= 1 - cap`` until that set repeats.

    Collobert's procedure shifts the box of a written-off row's multiplier to ``[-C, 0]``. Dropping
    the row also bounds its ramp from above, so each step descends, on a smaller problem. At a
    fixed point the row has ``u < 1`` and multiplier 0, the optimality condition for the shifted
    box: this is a fixed point of Collobert's procedure too.
    """
    if isinstance(start, Solution):
        best = problem.scored(start)
        fitted_cost = np.zeros(len(problem.y))
    else:
        best = problem.hinge(start, near)
        fitted_cost = start
    path = [best.objective]
    for n_steps in range(1, max_iter + 1):
        cost = problem.kept_cost(best)
        if best.warning or np.array_equal(cost, fitted_cost):
            break
        step = problem.hinge(cost, near=best)
        if step.objective >= best.objective:  # only by the solver's tolerance or its limit
            best = replace(best, warning=step.warning)
            break
        best = step
        fitted_cost = cost
        path.append(best.objective)
        report(f"CCCP step {n_steps}: objective {best.objective:.8g}")
    else:
        best = replace(best, warning=f"it reached max_iter={max_iter} steps")
    return replace(best, path=tuple(path), n_iter=n_steps)


def coarse_to_fine(
    problem: RampProblem,
    starts: list[Start],
    rough_tols: Sequence[float],
    max_iter: int = 1000,
    report: Report = silent,
) -> Solution:
    """Descend from every start at the first tolerance, and take the best on through the others.

    The last is the problem's own. A step's last digits cost the most, and the next step undoes
    them.
    """
    tols = [tol for tol in rough_tols if tol > problem.tol] + [problem.tol]
    stages = [replace(problem, tol=tol) for tol in tols]
    best = lowest([cccp(stages[0], start, max_iter, report) for start in starts])
    for stage in stages[1:]:
        if best.warning:
            break
        finer = cccp(stage, stage.kept_cost(best), max_iter - best.n_iter + 1, report, near=best)
        earlier = [objective for objective in best.path[:-1] if objective > finer.path[0]]
        best = replace(finer, path=(*earlier, *finer.path), n_iter=best.n_iter + finer.n_iter - 1)
    return best
