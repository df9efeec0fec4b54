"""Outlier filters for the smooth SVM: the paper's Section 4, and our trimmed extension."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from robustsvm._utils.typing import Floats, Indices, Mask, Matrix
from robustsvm._utils.validation import check_count, check_number
from robustsvm.kernels import blocks
from robustsvm.solvers.smooth.newton import Newton
from robustsvm.solvers.smooth.problem import SmoothProblem
from robustsvm.solvers.solution import Report, Solution, silent

FILTER_STEPS = 5  # the paper says only "several"
ROUGH_TOL = 1e-2  # enough to tell a good start from a masked one
ROUGH_ROUNDS = 3
MEDIAN_ENTRIES = 500_000  # a larger group's median comes from a sample of its rows


@dataclass(frozen=True, kw_only=True)
class Filtered(Solution):
    """A :class:`Solution` for the rows that a filter kept. Its objective counts only those.

    Attributes
    ----------
    removed : ndarray of bool, shape (n_samples,)
        The other rows.
    capped : tuple of int
        The classes of which the filter would have removed more than half: 0 for -1, 1 for +1.
    left_at : ndarray of int, shape (n_samples,), or None
        From :func:`paper_filter` alone: the step after which each row left, or 0.
    """

    removed: Mask
    capped: tuple[int, ...]
    left_at: Indices | None = None


@dataclass(frozen=True)
class Quota:
    """What a filter may remove: ``ratio`` of the total weight, and half of any class at most."""

    ratio: float
    weight: Floats
    classes: Indices

    @classmethod
    def of(cls, problem: SmoothProblem, ratio: float) -> "Quota":
        check_number("ratio", ratio, or_equal=True)
        if ratio > 0.5:
            raise ValueError(f"ratio must be at most 0.5, got {ratio!r}.")
        return cls(ratio, problem.cost, (problem.y > 0).astype(np.intp))

    def take(self, scores: Floats, share: float = 1.0) -> tuple[Mask, tuple[int, ...]]:
        """Flag the highest positive scores, up to a ``share`` of the quota.

        Also return the classes whose cap turned a row away.
        """
        rounding = 1.0 + 1e-12
        budget = share * self.ratio * self.weight.sum() * rounding
        ranked = np.flatnonzero((scores > 0) & (self.weight <= budget))
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        weight = self.weight[ranked]
        classes = self.classes[ranked]

        allowed = np.empty(len(ranked), dtype=bool)
        for code, total in enumerate(np.bincount(self.classes, self.weight)):
            members = classes == code
            allowed[members] = np.cumsum(weight[members]) <= 0.5 * total * rounding
        # A row that its class's cap turns away spends nothing, but we ask whether it would fit.
        spent = np.cumsum(weight * allowed)
        affordable = spent + weight * ~allowed <= budget

        removed = np.zeros(len(scores), dtype=bool)
        removed[ranked[allowed & affordable]] = True
        capped = np.unique(classes[affordable & ~allowed])
        return removed, tuple(capped.tolist())


def paper_filter(
    problem: SmoothProblem,
    ratio: float,
    *,
    n_steps: int = FILTER_STEPS,
    tol: float = 1e-4,
    max_iter: int = 1000,
    report: Report = silent,
) -> Filtered:
    """Fit while removing the rows that fit worst: Section 4 of the smooth paper.

    After each of the first Newton steps, an equal share of the rows with the largest slacks
    leaves for good. A row without slack never leaves. ``tol``, ``max_iter`` and ``report`` are
    those of :class:`Newton`.

    Parameters
    ----------
    problem : SmoothProblem
        The rows, their labels and their costs.
    ratio : float in [0, 0.5]
        Remove at most this share of the total cost, and never more than half of a class.
    n_steps : int, default=5
        The number of steps over which the removals are spread.

    Returns
    -------
    Filtered
        The model, and the rows that were removed.
    """
    check_count("n_steps", n_steps)
    newton = Newton(problem, tol, max_iter, report)
    return _remove_by_slack(newton, Quota.of(problem, ratio), n_steps)


def _remove_by_slack(newton: Newton, quota: Quota, n_steps: int) -> Filtered:
    cost = newton.problem.cost
    left_at = np.zeros(len(cost), dtype=np.intp)
    for step in range(1, min(n_steps, newton.max_iter) + 1):
        newton.step()
        slack = np.where(left_at > 0, np.inf, newton.shortfall)
        removed, capped = quota.take(slack, step / n_steps)
        left_at[removed & (left_at == 0)] = step
        newton.set_cost(cost * ~removed)
    return Filtered(**vars(newton.converge()), removed=removed, capped=capped, left_at=left_at)


def trimmed_filter(
    problem: SmoothProblem,
    ratio: float,
    *,
    tol: float = 1e-4,
    max_iter: int = 1000,
    report: Report = silent,
) -> Filtered:
    """Minimise the objective over the model *and* the rows kept. This filter is ours.

    Outliers that drag the first fit can end up with small slacks, and the paper's filter then
    removes clean rows. So we also start without the rows farthest from their class's median, and
    without those farthest from the overall median, which no fit can mask. From each start we
    alternate fitting with trimming the largest slacks among all rows, and finish the best one.

    The arguments and the result are those of :func:`paper_filter`, without the steps.
    """
    newton = Newton(problem, tol, max_iter, report)
    quota = Quota.of(problem, ratio)
    cost = problem.cost
    by_slack = _remove_by_slack(newton, quota, FILTER_STEPS)
    starts = [_Trimming(newton, quota, cost, by_slack)]
    one_group = np.zeros_like(quota.classes)
    for groups in (quota.classes, one_group):
        removed, capped = quota.take(distance_to_median(problem.design, groups))
        newton = Newton(problem, tol, max_iter, report)
        by_distance = _fit_without(newton, cost, removed, capped, ROUGH_TOL)
        starts.append(_Trimming(newton, quota, cost, by_distance))

    for start in starts:
        start.concentrate(ROUGH_TOL, ROUGH_ROUNDS)
    winner = min(starts, key=lambda start: start.best.objective)
    return winner.finish()


@dataclass
class _Trimming:
    """One start of the trimmed filter: its solver, and the best that it has found."""

    newton: Newton
    quota: Quota
    cost: Floats  # of every row, removed or not
    best: Filtered

    def concentrate(self, tol: float, most_rounds: int) -> None:
        """Trim the largest slacks and fit again, for as long as the objective falls."""
        for _ in range(most_rounds):
            removed, capped = self.quota.take(1.0 - self.best.margins)
            if np.array_equal(removed, self.best.removed):
                self.best = replace(self.best, capped=capped)
                return
            trial = _fit_without(self.newton, self.cost, removed, capped, tol)
            # Unequal weights do not fill the quota exactly, so a round can lose.
            if trial.objective >= self.best.objective:
                return
            self.best = trial

    def finish(self) -> Filtered:
        """Go on at the solver's own tolerance."""
        tol = self.newton.tol
        self.best = _fit_without(self.newton, self.cost, self.best.removed, self.best.capped, tol)
        self.concentrate(tol, self.newton.max_iter)
        return self.best


def _fit_without(
    newton: Newton, cost: Floats, removed: Mask, capped: tuple[int, ...], tol: float
) -> Filtered:
    newton.set_cost(cost * ~removed)
    solution = newton.converge(tol)
    return Filtered(**vars(solution), removed=removed, capped=capped)


def distance_to_median(design: Matrix, groups: Indices) -> Floats:
    """Return each row's squared distance to its group's coordinatewise median."""

    def dense(rows: Indices) -> Floats:
        return design[rows].toarray() if sparse.issparse(design) else design[rows]

    distance = np.empty(len(groups))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        most_rows = max(50, MEDIAN_ENTRIES // design.shape[1])
        stride = 1 + len(members) // most_rows
        median = np.median(dense(members[::stride]), axis=0)
        for part in blocks(len(members), design.shape[1]):
            offset = dense(members[part]) - median
            distance[members[part]] = np.einsum("ij,ij->i", offset, offset)
    return distance
