"""Newton-Armijo for the smooth SVM, with the smoothing sharpened in stages."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import check_count, check_number
from robustsvm.solvers.arguments import check_type, non_negative
from robustsvm.solvers.smooth.problem import SmoothProblem, solve_hessian, thin
from robustsvm.solvers.solution import Report, Solution, silent

FIRST_SHARPNESS = 5.0  # Lee and Mangasarian's alpha
SHARPENING = 5.0
SUFFICIENT_DECREASE = 1e-4


class Newton:
    """Newton's method with Armijo's rule for a :class:`SmoothProblem`, one step at a time.

    It starts at ``z = 0``. Between steps you may read ``z`` and each row's ``shortfall``, which is
    1 less its margin, and change the rows' costs. That is all a filter of your own needs.

    The paper fixes its smoothing parameter, and so solves a nearby problem. We raise it whenever
    smoothing, rather than Newton's method, is the larger error, and stop on the duality gap of
    the unsmoothed problem. On many rows the Hessian comes from a sample of them, which changes the
    route but neither the gradient nor the gap.

    Parameters
    ----------
    problem : SmoothProblem
        It is never changed.
    tol : float, default=1e-4
        The relative duality gap to certify.
    max_iter : int, default=1000
        The most steps.
    report : callable, optional
        Takes a line of progress after each step, as ``print`` does.
    """

    def __init__(
        self,
        problem: SmoothProblem,
        tol: float = 1e-4,
        max_iter: int = 1000,
        report: Report = silent,
    ) -> None:
        check_type("problem", problem, SmoothProblem)
        check_number("tol", tol)
        check_count("max_iter", max_iter)
        self.problem = copy(problem)  # so that its costs are this solver's own
        self.tol = tol
        self.max_iter = max_iter
        self.report = report
        self.sharpness = FIRST_SHARPNESS
        self.z = np.zeros(problem.design.shape[1])
        self.shortfall = np.ones(len(problem.y))
        self.path: list[float] = []  # the best unsmoothed objective after each step
        self.bound = 0.0  # under the unsmoothed optimum
        self.hessian_rows = max(30_000, 150 * len(self.z))
        self.best = self._current()

    def set_cost(self, cost: ArrayLike) -> None:
        """Change the rows' costs, keeping the iterate. A cost of 0 removes a row."""
        self.problem.cost = non_negative("cost", cost, len(self.shortfall))
        self.bound = 0.0
        self.sharpness = max(FIRST_SHARPNESS, self.sharpness / SHARPENING)
        z = np.append(self.best.coef, self.best.intercept)
        objective = self.problem.objective(z, 1 - self.best.margins)
        self.best = replace(self.best, objective=objective)

    def step(self) -> None:
        """Take one Newton step with Armijo's rule, then sharpen if it is time."""
        problem = self.problem
        slope, full_curvature = problem.derivatives(self.shortfall, self.sharpness)
        curvature = thin(full_curvature, self.hessian_rows)
        descent = problem.pull(slope) - self.z
        direction = solve_hessian(problem.design, curvature, descent, problem.row_products)
        decrement = float(descent @ direction)
        change = -problem.y * (problem.design @ direction)  # of each shortfall
        missed_curvature = (full_curvature - curvature) @ change**2
        if missed_curvature > 0.3 * decrement:  # the sample left out rows that matter
            self.hessian_rows *= 4

        smoothed = self._line_search(direction, change, decrement)
        current = self._current()
        if current.objective <= self.best.objective:
            self.best = current
        self.path.append(self.best.objective)
        self.report(f"Newton step {len(self.path)}: objective {self.best.objective:.8g}")

        if decrement < 0.1 * current.objective:
            # The slopes that the step predicts are much nearer the dual optimum than today's.
            self._raise_bound(slope + curvature * change)
        smoothing_error = smoothed - current.objective
        if smoothing_error >= max(decrement, 0.1 * self.tol * current.objective):
            self.sharpness *= SHARPENING

    def _line_search(self, direction: Floats, change: Floats, decrement: float) -> float:
        """Move by Armijo's rule, and return the smoothed objective there."""
        before = self.problem.objective(self.z, self.shortfall, self.sharpness)
        for length in 0.5 ** np.arange(100):
            z = self.z + length * direction
            shortfall = self.shortfall + length * change
            after = self.problem.objective(z, shortfall, self.sharpness)
            if after <= before - SUFFICIENT_DECREASE * length * decrement:
                break
        self.z = z
        self.shortfall = shortfall
        return after

    def _raise_bound(self, slope: Floats) -> None:
        """Make the slopes feasible for the dual, and keep its value if that is the best so far."""
        most = np.inf if self.problem.squared else self.problem.cost
        feasible = np.clip(slope, 0.0, most)
        self.bound = max(self.bound, self.problem.dual_objective(feasible))

    def converge(self, tol: float | None = None) -> Solution:
        """Step until the best objective is certified within ``tol`` of the optimum, relatively."""
        tol = self.tol if tol is None else tol
        check_number("tol", tol, or_equal=True)
        warning = None
        while self.best.objective - self.bound > tol * self.bound:
            if len(self.path) >= self.max_iter:
                warning = f"it reached max_iter={self.max_iter} Newton steps"
                break
            self.step()
        path = (*self.path[:-1], self.best.objective)
        return replace(self.best, path=path, n_iter=len(path), warning=warning)

    def _current(self) -> Solution:
        objective = self.problem.objective(self.z, self.shortfall)
        return Solution(self.z[:-1], float(self.z[-1]), 1.0 - self.shortfall, objective)
