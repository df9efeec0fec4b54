"""Telling the user that a fitted model has lost a class, and the likely cause."""

from collections.abc import Callable

import numpy as np

from robustsvm._utils.typing import Indices, Mask
from robustsvm.estimators.pairs import PairFit
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.kernels import KernelMatrix, blocks
from robustsvm.solvers.solution import Solution

ENOUGH_ROWS = 5  # a smaller class may be lost without any fault of the settings
QUIET = -1  # the value of verbose under which a fit does not look for lost classes


def predicts_one_class(classes: Indices, fit: PairFit) -> bool:
    """Say whether a two-class model gives every training row the same prediction."""
    predicted = np.where(classes == 1, 1, -1) * fit.solution.margins > 0
    return bool((predicted == predicted[0]).all())


def least_recall(pair: TrainingSet, solution: Solution) -> float:
    """Return the share of its weight that a model gets right, in the class where that is less."""
    side = (pair.y > 0).astype(np.intp)
    right = np.bincount(side, pair.cost * (solution.margins > 0))
    return float(np.min(right / np.bincount(side, pair.cost)))


def lost_classes(
    data: TrainingSet, beaten: Mask, predict: Callable[[Indices], Indices]
) -> list[int]:
    """Return the classes with enough rows that are predicted for none of those rows.

    A row that no pair has ``beaten`` has every vote, which settles the matter for most classes.
    """
    rows = data.row_origins
    classes = data.classes
    lost = []
    for code in np.setdiff1d(classes, classes[~beaten[rows]]).tolist():
        members = rows[classes == code]
        predictions = (predict(members[part]) for part in blocks(len(members), 1000))
        if len(members) >= ENOUGH_ROWS and not any(code in some for some in predictions):
            lost.append(code)
    return lost


def likely_cause(fits: list[PairFit], kernel: KernelMatrix, gaussian: bool) -> str | None:
    """Name an early stop or a useless kernel, if either explains a lost class."""
    stopped = [fit.solution.warning for fit in fits if fit.solution.warning]
    if stopped:
        return f"The fit stopped early: {stopped[0]}"
    sample = kernel.rows(np.linspace(0, kernel.shape[0] - 1, 8, dtype=int))
    if np.ptp(sample) <= 0.01 * np.abs(sample).max():
        gamma = ", or raise gamma" if gaussian else ""
        return f"Its kernel is nearly constant: standardise the features{gamma}"
    if gaussian and np.mean(sample > 1e-3) < 2 / sample.shape[1] < 0.2:
        return "Its kernel is nearly zero between rows: scale the features, or lower gamma"
    return None
