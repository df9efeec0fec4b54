"""Where a descent starts. One from the hinge's answer inherits the hinge's failure."""

from collections.abc import Iterator

import numpy as np

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.kernels import Kernel, KernelMatrix
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.smooth.filtering import Quota, distance_to_median, paper_filter
from robustsvm.solvers.smooth.problem import SmoothProblem
from robustsvm.solvers.solution import Solution

LANDMARKS = 100
DISTANT = 3.0  # times the typical row's distance from the median
TRIMMED = 0.25  # the share of the weight that a start may leave out
# In small parts, so that the fit recovers from the worst rows before the doubtful are judged.
FILTER_STEPS = 15
EARLY_STEP = 6  # a tenth of the weight has left


# A model, or a cost for each row, which stands for the hinge fit under those costs.
Start = Solution | Floats


def robust_starts(lp: HingeLP) -> list[Start]:
    """Return starts for :func:`dc_programming` that distant wrong rows cannot spoil. They are ours.

    Each is an array of costs. The first is the problem's own. Up to four others have 0 for the
    suspect rows: those far from the median, those far from their own class's median, and the 10%
    and 25% that :func:`paper_filter` removes. The descent then sees every row again, so a sound
    row that was left out comes back.
    """
    return without_suspects(*locate(lp.kernel), lp.y, lp.cost)


def lowest(optima: list[Solution]) -> Solution:
    """Return the first of the lowest: descents often tie, and rounding should not choose."""
    bar = min(optimum.objective for optimum in optima)
    bar += 1e-9 * abs(bar)
    return min(optima, key=lambda optimum: max(optimum.objective, bar))


def needs_robust_starts(init: str, kernel: str | Kernel, matrix: KernelMatrix) -> bool:
    """Under "auto" they are needed unless the kernel is Gaussian, by its name or its values."""
    if init != "auto" or kernel == "rbf":
        return init == "robust"
    return kernel in ("linear", "poly") or not looks_gaussian(matrix)


def looks_gaussian(kernel: KernelMatrix) -> bool:
    """Tell whether sampled columns lie in [0, 1] and peak at 1, so that no row has leverage."""
    columns, rows = _landmarks(kernel)
    peaks = columns[:, rows].diagonal()
    return bool(np.allclose(peaks, 1.0) and columns.min() >= 0 and columns.max() <= 1 + 1e-5)


def locate(kernel: KernelMatrix) -> tuple[Floats, Floats]:
    """Return the rows' offsets from their median in feature space, and the offsets' lengths.

    Lengths are relative to the typical one. The coordinates are Nystrom's, from a few landmarks:
    with a linear kernel and few features, a rotation of the rows.
    """
    columns, rows = _landmarks(kernel)
    # Unit landmarks, or one distant row's eigenvalue would drown the others in rounding.
    norms = np.sqrt(np.abs(columns[:, rows].diagonal()))
    norms[norms == 0] = 1.0
    columns /= norms[:, None]
    values, vectors = np.linalg.eigh(columns[:, rows] / norms)
    used = values > 1e-9 * np.abs(values).max()
    if not used.any():  # the kernel tells no rows apart
        return np.zeros((kernel.shape[0], 1)), np.zeros(kernel.shape[0])
    offsets = columns.T @ (vectors[:, used] / np.sqrt(values[used]))
    median = np.median(offsets, axis=0)
    offsets -= median
    lengths = np.linalg.norm(offsets, axis=1)
    apart = lengths > 1e-6 * np.linalg.norm(median)  # most rows may be copies of one
    return offsets, lengths / (np.median(lengths[apart]) if apart.any() else np.inf)


def without_suspects(offsets: Floats, distance: Floats, y: Floats, cost: Floats) -> list[Start]:
    """Return the hinge start, and each distinct start from trusted rows of both classes."""
    trusted = trusted_rows(offsets, distance, y, cost)
    costs = [cost] + [cost * kept for kept in trusted if len(np.unique(y[kept])) == 2]
    distinct = {each.tobytes(): each for each in costs}
    return list(distinct.values())


def trusted_rows(offsets: Floats, distance: Floats, y: Floats, cost: Floats) -> Iterator[Mask]:
    """Yield the rows of each robust start, from the output of `locate`.

    The first two sets depend on no fit, so bad rows cannot mask themselves by dragging one: the
    rows near the median, and those nearest their own class's median. The last two are what the
    filter has kept of the near rows, part of the way and at its end.
    """
    classes = (y > 0).astype(np.intp)
    near = distance <= DISTANT
    yield near
    yield ~Quota(TRIMMED, cost, classes).take(distance_to_median(offsets, classes))[0]

    problem = SmoothProblem(offsets[near], y[near], cost[near], squared=True)
    left_at = paper_filter(problem, TRIMMED, n_steps=FILTER_STEPS, max_iter=FILTER_STEPS).left_at
    assert left_at is not None
    for step in (EARLY_STEP, FILTER_STEPS):
        kept = near.copy()
        kept[near] = (left_at == 0) | (left_at > step)
        yield kept


def _landmarks(kernel: KernelMatrix) -> tuple[Floats, Indices]:
    """Return a fixed sample of the kernel's columns, transposed, and their centres' rows."""
    chosen = np.sort(stream(0, "landmarks").permutation(kernel.shape[1])[:LANDMARKS])
    return kernel.columns(chosen), kernel.centres[chosen]
