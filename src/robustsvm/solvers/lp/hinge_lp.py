"""The LP-SVM, and the LP of one DC step, by constraint generation on the dual."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from robustsvm._utils.random import fixed_draws
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Floats, Indices, Mask, Matrix
from robustsvm._utils.validation import check_count, check_number
from robustsvm.kernels import KernelMatrix
from robustsvm.losses import hinge
from robustsvm.solvers.arguments import (
    finite_array,
    finite_matrix,
    non_negative,
    one_or_each,
    signs,
)
from robustsvm.solvers.lp.copies import likely_originals
from robustsvm.solvers.lp.pricing import Pricing
from robustsvm.solvers.lp.restricted_dual import RestrictedDual
from robustsvm.solvers.lp.screening import Screening
from robustsvm.solvers.lp.simplex import Status
from robustsvm.solvers.lp.smoothed import newton_steps
from robustsvm.solvers.solution import Report, Solution, silent

NEW_CENTRES = 15  # violated constraints added in a round, or half the support if that is more
SPARE_CENTRES = 10  # slack constraints kept for later rounds, likewise
LEAST_WORKING_ROWS = 500
MOST_STALLS = 50  # rounds of pivots without a gain or a new centre, before HiGHS takes over
LONG_FIT = 5e9  # multiplications in a round, from which a fit takes about a minute


class StallWatch:
    """Decides when our own pivots have stopped paying, so that HiGHS should finish the solve."""

    def __init__(self) -> None:
        self.needs_highs = False
        self._n_stalls = 0
        self._last_objective = np.inf

    def record(self, objective: float, status: Status, n_violated: int) -> None:
        """Count a round that used all of its pivots and got nowhere."""
        gained = objective < (1 - 1e-12) * self._last_objective
        self._last_objective = objective
        # At a constant model pivots gain nothing for long, and yet they find new centres.
        if gained or n_violated:
            self._n_stalls = 0
        elif status is Status.PAUSED:
            self._n_stalls += 1
        if self._n_stalls > MOST_STALLS:
            self.needs_highs = True


class HingeLP:
    r"""The LP-SVM: problem (5) of the ramp paper, and the LP in each step of DC programming.

    .. math:: \min_{\alpha \ge 0,\, b} \; \sum_j \alpha_j + \sum_i C_i \max(1 - u_i, 0)

    The margins are :math:`u_i = y_i (\sum_j \alpha_j y_j K_{ij} + b)`. Each call of ``solve``
    carries on from the last one's answer, so a run of similar problems is cheap.

    Parameters
    ----------
    K : array-like or sparse matrix of shape (n_samples, n_samples)
        The kernel between the training rows. For a linear model, give ``X @ X.T``.
    y : array-like of shape (n_samples,)
        The labels, -1 or +1.
    C : float or array-like of shape (n_samples,), default=1.0
        The price of a unit of loss, for all rows or for each.
    tol : float, default=1e-6
        The relative duality gap to certify.
    X : array-like or sparse matrix, optional
        The features, which serve only to recognise repeated rows and so save time.
    """

    def __init__(
        self,
        K: ArrayLike | KernelMatrix,
        y: ArrayLike,
        C: ArrayLike = 1.0,
        tol: float = 1e-6,
        X: Matrix | None = None,
    ) -> None:
        check_number("tol", tol)
        self.kernel = kernel = K if isinstance(K, KernelMatrix) else _square_matrix(K)
        self.y = y = signs(y, kernel.shape[0])
        self.cost = non_negative("C", C, len(y))
        self.tol = tol
        self.signs = y[kernel.centres]
        if X is not None and kernel is not K:  # an estimator's rows are checked already
            X = finite_matrix("X", X, (len(y), None))
        self._X = X
        self._model = (np.zeros(kernel.shape[1]), 0.0, np.zeros(len(y)))  # coef, b and margins
        self._lower = np.zeros(len(y))
        self._upper = np.zeros(len(y))
        self._warned = False

    @cached_property
    def dual(self) -> RestrictedDual:
        return RestrictedDual(self.kernel, self.y)

    @cached_property
    def pricing(self) -> Pricing:
        return Pricing(self.kernel, self.y)

    @cached_property
    def _copies(self) -> Mask:
        """The centres that seem to repeat another. A mistake costs time, and never accuracy."""
        n_rows, n_centres = self.kernel.shape
        if self._X is None:
            return np.zeros(n_centres, dtype=bool)
        centres = self._X if n_centres == n_rows else self._X[self.kernel.centres]
        return likely_originals(centres, self.signs) != np.arange(n_centres)

    def solve(
        self,
        beta: ArrayLike = 0.0,
        *,
        cost: ArrayLike | None = None,
        max_rounds: int = 1000,
        report: Report = silent,
    ) -> Solution:
        """Return the optimum, with the term ``sum(cost * beta * u)`` of a DC step added.

        ``beta`` lies between 0 and 1. A ``cost`` replaces ``C`` for this call alone, and a row
        whose cost is 0 takes no part.
        """
        cost = self.cost if cost is None else non_negative("cost", cost, len(self.y))
        beta = one_or_each("beta", beta, len(self.y))
        check_count("max_rounds", max_rounds)
        if np.any(np.abs(beta - 0.5) > 0.5 + 1e-7):
            raise ValueError("beta, the slope of h, must be between 0 and 1 for each row.")
        # Both enter the dual only through its bounds, so the last basis remains a valid start.
        lower = -beta * cost
        upper = (1.0 - beta) * cost
        changed = (lower != self._lower) | (upper != self._upper)
        self._lower = lower
        self._upper = upper
        # NumPy and SciPy each bring a BLAS, whose threads would fight over every pivot.
        with one_blas_thread():
            return self._solve(int(changed.sum()), max_rounds, report)

    def _solve(self, n_changed: int, max_rounds: int, report: Report) -> Solution:
        """Go on until no centre's constraint is violated and every row is at its right bound."""
        best = self._evaluate()
        path: list[float] = []
        screening = self._screening(best.margins)
        watch = StallWatch()
        warning: str | None
        for n_rounds in range(1, max_rounds + 1):
            if self._short_cut_pays(n_changed):
                best = min(best, self._short_cut(report), key=lambda found: found.objective)
                screening.focus(best.margins)
                n_changed = 0

            # Pivot on the working rows and centres.
            status = self.dual.optimise(screening.screen, use_highs=watch.needs_highs)
            if status in (Status.UNBOUNDED, Status.FAILED):
                if screening.complete:
                    warning = "the LP is too ill conditioned even for HiGHS; scale the features"
                    break
                screening.retreat()
                continue
            current = self._take_model()
            improved = current.objective < best.objective
            if improved:
                best = current
            path.append(best.objective)
            report(f"round {n_rounds}: objective {best.objective:.8g}, {self.dual.support} centres")

            # Look for rows and centres that object to the result. If there are none, it is optimal.
            rows_agree = screening.agrees(self.dual.v, current.margins)
            violated = self._price(settled=rows_agree and status is Status.OPTIMAL)
            watch.record(current.objective, status, len(violated))
            exhausted = status is Status.OPTIMAL and len(violated) == 0
            if exhausted and rows_agree:
                warning = self._check_gap(current, self.dual.v, self.pricing.prices)
                if warning is None or watch.needs_highs:
                    best = current
                    path[-1] = current.objective
                    break
                watch.needs_highs = True  # it may close the gap

            # Bring them into the working problem.
            refocused = False
            if not rows_agree:
                refocused = screening.refocus(best.margins, improved=improved, exhausted=exhausted)
            # Dropping only after a gain means that constraints cannot leave and return for ever.
            # Under one screen our own pivots always gain, if only against the nudged targets.
            surely_gained = not (refocused or watch.needs_highs)
            if improved or (surely_gained and self._crowded()):
                self._drop_slack_centres()
            self._add_centres(violated)
        else:
            warning = f"it reached {max_rounds} rounds of constraint generation (max_iter)"
        return replace(best, path=tuple(path), n_iter=n_rounds, warning=warning)

    def _evaluate(self) -> Solution:
        """Score the last model under the present bounds."""
        coef, intercept, margins = self._model
        cost = self._upper - self._lower
        loss = cost @ hinge(1.0 - margins) - self._lower @ margins
        return Solution(coef, intercept, margins, float(np.abs(coef).sum() + loss))

    def _take_model(self) -> Solution:
        """Keep the model at which the dual now stands, and score it."""
        self._model = self.dual.model()
        return self._evaluate()

    def _screening(self, margins: Floats) -> Screening:
        draws = fixed_draws("screening", "random", len(self.y))
        return Screening(margins, self._lower, self._upper, draws=draws, budget=self._row_budget)

    def _row_budget(self) -> int:
        """A pivot's cost grows with the working rows, and a round's other costs with all rows."""
        return int(max(LEAST_WORKING_ROWS, 6 * np.sqrt(len(self.y)), 6 * self.dual.support))

    def _short_cut_pays(self, n_changed: int) -> bool:
        """Whether the support is large, and so many rows are new that the optimum is far off."""
        n_rows = len(self.y)
        large_support = max(50, n_rows**0.5)
        return n_rows > 400 and large_support < self.dual.support < 6 * n_changed

    def _short_cut(self, report: Report) -> Solution:
        dual = self.dual
        for step in newton_steps(dual, self._lower, self._upper):
            report(f"Newton step {step}: {dual.support} centres")
            priced = self.pricing.price_roughly(dual.v, dual.centres, renew=step % 4 == 1)
            violated = self._most_violated(self._originals(priced), least=2 * NEW_CENTRES)
            self._drop_slack_centres()
            self._add_centres(violated)
        return self._take_model()

    def _price(self, settled: bool) -> Indices:
        """Return the most violated centres. None, with the rows ``settled``, proves optimality."""
        if self.pricing.pooled:
            pool = self.pricing.price_pool(self.dual.v)
            violated = self._most_violated(self._originals(pool))
            if len(violated) or not settled:
                return violated
        every_centre = self.pricing.price_all(self.dual.v, self.dual.centres)
        violated = self._most_violated(self._originals(every_centre))
        if len(violated) or not settled:
            return violated
        return self._most_violated(every_centre)

    def _originals(self, centres: Indices) -> Indices:
        """Leave out the copies, which would crowd the working set and add nothing to it."""
        return centres[~self._copies[centres]]

    def _most_violated(self, priced: Indices, least: int = NEW_CENTRES) -> Indices:
        count = max(least, self.dual.support // 2)
        return self.pricing.pick(priced, self.dual.centres, count, limit=1.0 + self.tol / 100)

    def _crowded(self) -> bool:
        """Whether idle centres are many enough, and long enough, to slow the pivots down."""
        return len(self.y) > 1000 and len(self.dual.centres) > 100 + 2 * len(self.dual.held)

    def _drop_slack_centres(self) -> None:
        """Drop the constraints that do not bind, but for a few of those that nearly do."""
        prices = self.pricing.prices[self.dual.centres]
        slack = np.flatnonzero(~self.dual.basic[1:] & (prices < 1.0 - 1e-7))
        n_tight = len(prices) - len(slack)
        n_spare = max(SPARE_CENTRES, n_tight // 3)
        if len(slack) > 1.5 * n_spare:
            dearest_first = slack[np.argsort(-prices[slack], kind="stable")]
            self.dual.drop_centres(dearest_first[n_spare:])

    def _add_centres(self, violated: Indices) -> None:
        if len(violated):
            self.dual.add_centres(violated)
        n_rows, n_centres = self.kernel.shape
        work = n_rows * (self.dual.support**2 + n_centres)
        if work > LONG_FIT and not self._warned:
            self._warned = True
            warnings.warn(
                f"This fit may take minutes: it has {n_rows:,} rows, {n_centres:,} possible "
                f"centres and {self.dual.support:,} support vectors so far. A smaller C or gamma "
                "gives fewer, and n_components=300 caps them. Set verbose=1 to follow its "
                "progress.",
                stacklevel=2,
            )

    def _check_gap(self, solution: Solution, v: Floats, prices: Floats) -> str | None:
        """Compare the objective with the dual's value, at v shrunk until it is feasible."""
        v = np.clip(v, self._lower, self._upper)
        shrinkage = prices.max(initial=1.0)
        bound = v.sum() / shrinkage - self._lower.sum()
        imbalance = abs(self.y @ v)  # what is left of y'v = 0 could hide a gap of its size
        size = solution.objective or 1.0  # zero if only one class has a cost
        gap = (abs(solution.objective - bound) + imbalance) / size
        if gap <= self.tol:
            return None
        return (
            f"rounding left a relative duality gap of {gap:.1e}; scale the features or moderate C"
        )


def _square_matrix(K: ArrayLike) -> KernelMatrix:
    gram = finite_array("K", K, (None, None))
    if gram.shape[0] != gram.shape[1]:
        raise ValueError(f"K must be a square kernel matrix, such as X @ X.T, got {gram.shape}.")
    return KernelMatrix.of(gram)
