"""The SVM by working sets, so that time and memory follow the support vectors.

Solve for a few rows near the margin with the other coefficients fixed, and bring every row's
residual up to date. Repeat until no row fails the optimality condition.
"""

from typing import NamedTuple, Protocol

import numpy as np

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats, Indices
from robustsvm.solvers.qp.dual import Box
from robustsvm.solvers.solution import Solution

SPARE_ROWS = 50  # content rows in a working set, which its solution may well upset
UPSET = 30  # more of them, times the root of the number of rows that have just left
# A part cuts the gap by no more than this, since the other rows will then upset it.
GAP_CUT = 100
GAP_CUT_IF_FULL = 5
TOIL = 0.01  # of the work that a solve may take
FREE_SHARE = 0.8  # the most of a full working set that goes to free coefficients


class Part(NamedTuple):
    """A working set. The change of its coefficients solves a dual of its own."""

    rows: Indices
    residual: Floats  # in place of the labels
    room: Box
    tol: float
    likely_error: Floats  # ``y - f - b`` under a model that should be near the answer


class Space(Protocol):
    """The rows in feature space: what the working sets need to know of the kernel."""

    most_work: int  # in one solve, as `best_change` counts it
    stalled: str  # what to tell the user once that is spent

    @property
    def most_rows(self) -> int:
        """The size of the next working set."""

    def scores(self, coef: Floats) -> Floats:
        """Return ``K @ coef``."""

    def best_change(self, part: Part) -> tuple[Floats, int]:
        """Solve the dual of a working set. Also return the work that it took."""


def solve(space: Space, y: Floats, box: Box, tol: float, near: Solution) -> Solution:
    """Return the optimum to within a gap of ``tol``, not yet scored. Start ``near`` a model."""
    # Rows that leave upset every residual, so the old model tells better who is near the margin.
    likely_error = y - y * near.margins
    coef = _balanced(box.clip(near.coef), likely_error)
    residual = likely_error + near.intercept - space.scores(coef - near.coef)
    n_moved = np.count_nonzero(coef != near.coef)
    n_spare = SPARE_ROWS + int(UPSET * np.sqrt(n_moved))

    rng = stream(0, "working set")
    work = 0
    while True:
        extremes = box.extremes(coef, residual)
        top, bottom = residual[extremes]
        # LIBSVM holds the kernel in single precision. Once it toils, ask no more than that allows.
        rounding = min(1e-7 * np.abs(coef).sum(), 1e-3) if work > TOIL * space.most_work else 0.0
        converged = top - bottom < max(tol, rounding)
        if converged or work >= space.most_work:
            break
        rows = _choose(box, coef, likely_error, n_spare, space.most_rows, rng)
        rows = np.union1d(rows, extremes)  # these two ensure progress
        bounds = box[rows]
        cut = GAP_CUT if len(rows) < space.most_rows else GAP_CUT_IF_FULL
        part_tol = max(tol, (top - bottom) / cut) / 2
        part = Part(rows, residual[rows], bounds.around(coef[rows]), part_tol, likely_error[rows])
        change, part_work = space.best_change(part)
        moved = coef.copy()
        moved[rows] = bounds.snap(coef[rows] + change)
        residual -= space.scores(moved - coef)
        coef = moved
        work += part_work
        likely_error = residual - bounds.intercept(coef[rows], residual[rows])
        n_spare = SPARE_ROWS

    intercept = box.intercept(coef, residual)
    margins = y * (y - residual + intercept)
    return Solution(coef, intercept, margins, np.nan, warning=None if converged else space.stalled)


def _choose(
    box: Box, coef: Floats, error: Floats, n_spare: int, most_rows: int, rng: np.random.RandomState
) -> Indices:
    """Return the free rows, the rows that ``error`` draws off their bounds, and the next nearest.

    Of too many, take a random sample. The keenest rows tend to be neighbours, so a few of them
    would do the work of all.
    """
    can_rise = coef < box.high
    can_fall = coef > box.low
    free = np.flatnonzero(can_rise & can_fall)
    n_free = int(FREE_SHARE * most_rows)
    if len(free) > n_free:
        misfit = np.abs(error[free] - np.median(error[free]))
        free = free[np.argsort(-misfit * rng.random(len(free)) ** 2)[:n_free]]
    bound = np.flatnonzero(can_rise ^ can_fall)
    urge = error[bound] * (2.0 * can_rise[bound] - 1.0)
    n_keen = int(np.sum(urge > 0))
    n_places = most_rows - len(free)
    if n_keen > n_places:
        return np.concatenate([free, rng.permutation(bound[urge > 0])[:n_places]])
    n_taken = min(n_keen + n_keen // 2 + n_spare, n_places)
    if n_taken < len(bound):
        bound = bound[np.argpartition(-urge, n_taken)[:n_taken]]
    return np.concatenate([free, bound])


def _balanced(coef: Floats, residual: Floats) -> Floats:
    """Restore ``sum(coef) = 0`` after some rows have left, at the cost of the least useful rows."""
    excess = coef.sum()
    if abs(excess) <= 1e-14 * np.abs(coef).sum():
        return coef
    side = np.sign(excess)
    heavy = np.flatnonzero(side * coef > 0)
    heavy = heavy[np.argsort(side * residual[heavy])]
    sizes = np.abs(coef[heavy])
    balanced = coef.copy()
    balanced[heavy] = side * np.clip(np.cumsum(sizes) - abs(excess), 0.0, sizes)
    return balanced
