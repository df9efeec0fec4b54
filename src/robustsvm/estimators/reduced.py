"""What the two models that L-BFGS fits share: their centres, precision, memory and starts."""

import math

import numpy as np

from robustsvm._utils.typing import Floats, Indices
from robustsvm.estimators.training_set import TrainingSet, draw_centres
from robustsvm.kernels import Kernel
from robustsvm.solvers.ramp.starts import (
    LANDMARKS,
    Start,
    locate,
    needs_robust_starts,
    without_suspects,
)
from robustsvm.solvers.smooth.any_loss import SAMPLED_ROWS, SmoothLossProblem

VECTORS = 20  # numbers held for each row
MOST_SHARES = 4  # a class with under a quarter of n_components loses accuracy
SINGLE_PRECISION_C = 100.0  # beyond this, the coefficients grow until they magnify its rounding


def draw_for_pairs(
    classes: Indices, n_components: int | None, rng: np.random.RandomState
) -> Indices:
    """Draw centres. With more than two classes, each class gets its own, which its pairs use."""
    n_classes = classes.max() + 1
    if n_components is None or n_classes == 2:
        return draw_centres(classes, n_components, rng)
    share = math.ceil(n_components / min(n_classes, MOST_SHARES))
    members = (np.flatnonzero(classes == code) for code in range(n_classes))
    return np.sort(np.concatenate([rng.permutation(rows)[:share] for rows in members]))


def precision(kernel: str | Kernel, typical_cost: float) -> type:
    """Single precision halves the time and the memory, and suits entries from 0 to 1."""
    return np.float32 if kernel == "rbf" and typical_cost <= SINGLE_PRECISION_C else np.float64


def problem_on_centres(data: TrainingSet, kernel: str | Kernel, cost: Floats) -> SmoothLossProblem:
    return SmoothLossProblem.on_centres(data.kernel, data.y, precision(kernel, cost.mean()))


def any_problem(data: TrainingSet, kernel: str | Kernel, cost: Floats) -> SmoothLossProblem:
    """Give a linear model a weight for each feature, and any other one for each centre."""
    if kernel == "linear":
        return SmoothLossProblem.on_features(data.X, data.y)
    return problem_on_centres(data, kernel, cost)


def floats_needed(n_rows: int, n_centres: int, dtype: type, has_robust_starts: bool) -> float:
    for_rows = max(3 * LANDMARKS * has_robust_starts, n_centres * np.dtype(dtype).itemsize / 8)
    n_sampled = min(n_rows, SAMPLED_ROWS * n_centres + min(n_rows / 10, 16_000))
    return n_rows * (VECTORS + for_rows) + n_centres * (8 * n_centres + 2.5 * n_sampled)


def robust_starts(
    data: TrainingSet, init: str, kernel: str | Kernel, cost: Floats
) -> list[Start] | None:
    """Return the starts that leave out suspect rows, if ``init`` and the kernel call for them."""
    square = data.kernel.on_every_row()
    if not needs_robust_starts(init, kernel, square):
        return None
    return without_suspects(*locate(square), data.y, cost)
