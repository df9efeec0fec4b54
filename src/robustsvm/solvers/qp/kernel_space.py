"""Any kernel, with LIBSVM for the working sets.

Nothing can stop LIBSVM once it has started, so each run is held to about a second.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats, Indices
from robustsvm.kernels import KernelMatrix, blocks
from robustsvm.solvers.qp.row_cache import RowCache
from robustsvm.solvers.qp.working_set import Part
from robustsvm.solvers.solution import Solution

WORKING_ROWS = 1500
PROBED_ROWS = 700
CROWDED = 0.7
MOST_CROWDED_ROWS = 4500  # beyond this, one run no longer ends within its second
WORKING_ENTRIES = 13e6  # the most that a working set's matrices take, with LIBSVM's own
CACHED_ENTRIES = 50e6  # 400 MB
# LIBSVM's own limit. scikit-learn lifts it, and a badly scaled kernel then crawls for hours.
# A solve may spend this many for each 2,000 rows.
MOST_ITERATIONS = 10_000_000
LEAST_COUNTED = 10_000  # iterations that any run is charged, so that a stall ends too
RUN_WORK = 150_000_000  # about the iterations times the variables
# Each run draws a seed that it has no use for, and NumPy's own stream is the caller's.
_UNUSED_SEEDS = np.random.RandomState(0)


class KernelSpace:
    """A `Space` that computes the kernel where it needs it."""

    stalled = "LIBSVM reached its iteration limit; scale the features or lower C"

    def __init__(self, kernel: KernelMatrix, spare_entries: float = CACHED_ENTRIES) -> None:
        self.kernel = kernel
        self.most_rows = WORKING_ROWS
        self.most_work = MOST_ITERATIONS * max(1, kernel.shape[0] // 2000)
        self._cache = RowCache(kernel, min(spare_entries, CACHED_ENTRIES))

    def scores(self, coef: Floats) -> Floats:
        if self.kernel.whole is None:
            return self._cache.dot(coef)
        return self.kernel.transposed_dot(coef)

    def is_crowded(self, y: Floats, cost: Floats) -> bool:
        """Tell from a sample if most rows will sit on the margin, and the matrix fits in memory.

        Every working set would then upset the last, and one run on all the rows is quicker.
        """
        rows = stream(0, "crowding").permutation(np.flatnonzero(cost))
        sample = rows[:PROBED_ROWS]
        if len(rows) > min(MOST_CROWDED_ROWS, self._cache.capacity) or not np.ptp(y[sample]):
            return False
        sizes = np.abs(_libsvm_run(self._gram(sample), y[sample], cost[sample], tol=0.1).coef)
        return bool(np.mean((sizes > 0) & (sizes < cost[sample])) > CROWDED)

    def whole_table(self, y: Floats, cost: Floats, tol: float) -> Solution:
        """Run LIBSVM once on the whole hinge SVM. A warning says that it was cut short."""
        rows = np.flatnonzero(cost)
        run = _libsvm_run(self._gram(rows), y[rows], cost[rows], tol)
        coef = np.zeros(len(y))
        coef[rows] = run.coef
        margins = y * (self.kernel.dot(coef) + run.intercept)
        warning = self.stalled if run.was_cut_short else None
        return Solution(coef, run.intercept, margins, np.nan, warning=warning)

    def best_change(self, part: Part) -> tuple[Floats, int]:
        """LIBSVM has no warm start, but the best change is a regression on the residuals.

        Each target lies on one edge of a wide tube, so that its coefficient moves only one way.
        A row that can move both ways is there twice.
        """
        rows, residual, room, tol, _ = part
        rising = np.flatnonzero(room.high > 0)
        falling = np.flatnonzero(room.low < 0)
        copies = np.concatenate([rising, falling])
        edge = 1e3 * (1.0 + np.ptp(residual))
        targets = np.concatenate([residual[rising] + edge, residual[falling] - edge])
        limits = np.concatenate([room.high[rising], -room.low[falling]])
        run = _libsvm_run(_among(self._gram(rows), copies), targets, limits, tol, tube=edge)
        change = np.bincount(copies, run.coef, minlength=len(rows)).astype(float)
        return change, max(run.n_iter, LEAST_COUNTED)

    def _gram(self, rows: Indices) -> Floats:
        if self.kernel.whole is not None:
            return _among(self.kernel.whole, rows)
        gram = np.empty((len(rows), len(rows)))
        for part in blocks(len(rows), WORKING_ROWS):
            upper = self.kernel.block(rows[part], rows[part.start :])
            gram[part, part.start :] = upper
            gram[part.start :, part] = upper.T
        return gram


class _Run(NamedTuple):
    coef: Floats
    intercept: float
    n_iter: int
    was_cut_short: bool


class _Quiet:
    """A run that is cut short is no news here, and a warning filter would reach other threads."""

    def _warn_from_fit_status(self) -> None:
        pass


class _QuietSVC(_Quiet, SVC):
    pass


class _QuietSVR(_Quiet, SVR):
    pass


def _libsvm_run(gram: Floats, targets: Floats, cost: Floats, tol: float, tube: float = 0) -> _Run:
    """Fit ``SVC``, or with a ``tube`` ``SVR``."""
    work_of_iteration = 700 + len(targets) * (2 if tube else 1)
    max_iter = min(RUN_WORK // work_of_iteration, MOST_ITERATIONS)
    settings: dict[str, Any] = {"kernel": "precomputed", "tol": tol, "max_iter": max_iter}
    model = _QuietSVR(epsilon=tube, **settings) if tube else _QuietSVC(**settings)
    model.random_state = _UNUSED_SEEDS
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model.fit(gram, targets, sample_weight=cost)
    coef = np.zeros(len(targets))
    coef[model.support_] = model.dual_coef_[0]
    n_iter = int(np.sum(model.n_iter_))
    return _Run(coef, float(model.intercept_[0]), n_iter, bool(model.fit_status_))


def _among(gram: Floats, rows: Indices) -> Floats:
    if np.array_equal(rows, np.arange(len(gram))):
        return gram
    part = np.empty((len(rows), len(rows)))
    for block in blocks(len(rows), len(gram)):
        part[block] = gram[rows[block]].take(rows, axis=1)
    return part
