"""What the two ramp classifiers share: the cap, the choice of starts, and the rows given up."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from robustsvm._utils.typing import Floats, Indices, Mask, Matrix
from robustsvm._utils.validation import check_choice, check_number
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.pairs import PairFit, flag_rows
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.losses import ramp
from robustsvm.solvers.ramp import starts
from robustsvm.solvers.ramp.starts import Start
from robustsvm.solvers.solution import ZERO_MARGIN, Solution, flat_model, heavier_class

# A row this many typical distances from the median costs the solvers all of their digits.
REMOTE = 1e6

Descent = Callable[[TrainingSet, list[Start]], Solution]  # returns the best end of its starts


@dataclass(kw_only=True, repr=False, eq=False)
class RampClassifier(KernelClassifier):
    """A subclass's `_solve` hands its own descent to `_from_starts`."""

    init: str = "auto"
    # These two defaults also serve models pickled by 0.1.0, which had neither parameter.
    init_C: float | None = None
    cap: float = 1.0

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("init", self.init, ["auto", "robust", "hinge", "zero", "constant"])
        check_number("cap", self.cap, low=1.0, or_equal=True)
        if self.init_C is not None:
            check_number("init_C", self.init_C)

    def _from_starts(self, descend: Descent, data: TrainingSet) -> Solution:
        """Run ``descend`` from the starts that ``init`` asks for."""
        if not self._wants_robust_starts(data):
            return descend(data, [self._start(data)])
        # Landmarks and ties follow the rows' order, so that order must not be the caller's.
        order = data.canonical_order(precomputed=self.kernel == "precomputed")
        offsets, distance = starts.locate(data.kernel.among(order))
        solvable = _solvable_rows(data, order, distance)
        rows = order[solvable]
        inner = data.among(rows)
        cost = self._start_cost(inner)
        trusted = starts.without_suspects(offsets[solvable], distance[solvable], inner.y, cost)
        return on_all_rows(descend(inner, trusted), data, rows, self.cap)

    def _wants_robust_starts(self, data: TrainingSet) -> bool:
        return starts.needs_robust_starts(self.init, self.kernel, data.kernel)

    def _start(self, data: TrainingSet) -> Start:
        """Return the start that every row takes part in."""
        if self.init in ("zero", "constant"):
            intercept = heavier_class(data.y, data.cost) if self.init == "constant" else 0.0
            return flat_model(data.kernel.shape[1], data.y, intercept)
        return self._start_cost(data)

    def _start_cost(self, data: TrainingSet) -> Floats:
        return data.cost if self.init_C is None else data.cost * (self.init_C / data.C)

    def _remedy(self) -> str:
        if self.init == "constant":
            return "A descent cannot leave init='constant': take another start"
        if self.cap >= 2:
            return super()._remedy()
        return f"{super()._remedy()}, or set cap=2 so that fewer rows are given up"

    def _store(self, X: Matrix, fits: list[PairFit]) -> None:
        given_up = [fit.rows[fit.solution.margins < 1.0 - self.cap - ZERO_MARGIN] for fit in fits]
        self.outlier_mask_ = flag_rows(X.shape[0], given_up)
        super()._store(X, fits)


def _solvable_rows(data: TrainingSet, order: Indices, distance: Floats) -> Mask:
    """Set the remote rows aside, unless the model needs them. The mask follows ``order``."""
    classes = (data.y[order] > 0).astype(np.intp)
    near = distance < REMOTE
    # Where most of a class is remote, that is the signal and no accident.
    near_share = np.bincount(classes, near) / np.bincount(classes)
    solvable = near | (near_share <= 0.5)[classes]
    if not np.isin(order[solvable], data.kernel.centres).any():  # a model needs some centre
        return np.ones_like(solvable)
    return solvable


def on_all_rows(found: Solution, data: TrainingSet, rows: Indices, cap: float) -> Solution:
    """Put a model of some ``rows`` back in the caller's order, and charge it for the others."""
    y = data.y
    centres = data.kernel.centres
    coef = np.zeros(len(centres))
    coef[np.searchsorted(centres, rows[np.isin(rows, centres)])] = found.coef
    margins = np.empty(len(y))
    margins[rows] = found.margins
    remote = np.setdiff1d(np.arange(len(y)), rows)
    if not len(remote):
        return replace(found, coef=coef, margins=margins)
    margins[remote] = y[remote] * (data.kernel.dot(coef)[remote] + found.intercept)
    extra = float(data.cost[remote] @ ramp(1.0 - margins[remote], cap))
    path = tuple(objective + extra for objective in found.path)
    # A plain Solution, since a certificate for the other rows says nothing of the whole.
    return Solution(coef, found.intercept, margins, path[-1], path, found.n_iter, found.warning)
