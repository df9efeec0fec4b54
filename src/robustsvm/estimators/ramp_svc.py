"""The ramp-loss SVM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustsvm._utils.limits import check_memory, spare_floats
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Indices, Matrix
from robustsvm.estimators import reduced
from robustsvm.estimators.pairs import PairFit
from robustsvm.estimators.ramp_base import RampClassifier, on_all_rows
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.kernels import Kernel
from robustsvm.solvers.qp.kernel_space import WORKING_ENTRIES, KernelSpace
from robustsvm.solvers.qp.linear_space import LinearSpace
from robustsvm.solvers.ramp.cccp import RampProblem, coarse_to_fine
from robustsvm.solvers.ramp.ridge_start import ridge_start
from robustsvm.solvers.ramp.smoothed import smoothed_ramp
from robustsvm.solvers.ramp.starts import LANDMARKS, Start
from robustsvm.solvers.smooth.any_loss import SmoothLossProblem
from robustsvm.solvers.solution import Solution

WHOLE_TABLE_ROWS = 2000
RANKING_TOL = 1e-3  # enough to compare starts
SMOOTH_RANKING_TOL = 1e-4  # likewise, on the smoothed ramp
EARLY_TOLS = (1e-1, 1e-2)  # enough for the first steps by working sets, which each move many rows
LOOSEST_TOL = 1e-3  # for one pair of many
VECTORS = 40  # numbers held for each row


def choose_solver(
    kernel: str | Kernel, n_rows: int, n_components: int | None, n_classes: int = 2
) -> str:
    """Name the route for the ``n_rows`` of one pair of classes."""
    if n_components is not None and (n_classes == 2 or n_rows > 2 * n_components):
        return "lbfgs"
    if kernel == "linear":
        return "linear"
    return "libsvm" if n_rows <= WHOLE_TABLE_ROWS else "working-sets"


@dataclass(frozen=True, kw_only=True)
class Routed(Solution):
    """A solution, with the name of the route that found it."""

    solver: str


@dataclass(kw_only=True, repr=False, eq=False)
class RampSVC(RampClassifier):
    r"""The usual SVM with the ramp loss: problem (11) of Huang, Shi and Suykens.

    .. math:: \min_{f,\, b} \; \tfrac12 \|f\|_K^2 + C \sum_i \min(\max(1 - u_i, 0), \text{cap})

    It descends to a fixed point of Collobert's concave-convex procedure.
    Parameters and attributes that are not listed here are those of :class:`LPSVC`.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The price of a unit of loss. With ``cap=1`` it must be larger than ``SVC``'s, since giving
        up on a row is cheap. "auto" is as in :class:`LPSVC`, with 5 in place of 4.
    n_components : int or None, default=None
        Build ``f`` from this many random centres, such as 300, which is far quicker on a large
        table. L-BFGS then minimises a *smoothed* ramp: the difference of two of the smooth
        paper's hinges, at sharpness 5. ``objective_`` is still the true ramp's. This joins the
        two papers, and is in neither. None solves the problem above, with every row as a centre.
        With more than two classes, each class draws a quarter of this number (a third, if there
        are three), and a pair uses only its own two classes' centres. A pair with no more than
        twice ``n_components`` rows is solved exactly, which is then quicker.
    init : {"auto", "robust", "hinge", "zero", "constant"}, default="auto"
        As in :class:`RampLPSVC`, with ``SVC`` for the hinge fits. "auto" is "hinge" for a Gaussian
        kernel and otherwise "robust", which also starts from fits without the suspect rows.
        A linear model compares those starts on the smoothed ramp, and goes on from the best.
        With a Gaussian kernel, over 2,000 distinct rows and no ``init_C``, "auto" first leaves out
        the rows that a cheap ridge regression gives up, but none of a small class.
    init_C : float or None, default=None
        The ``C`` of the hinge fits that supply starts; None means ``C``.
    cap : float, default=1.0
        The loss's ceiling, at least 1. The paper's is 1.
    max_iter : int, default=1000
        The most concave-convex steps, or L-BFGS steps, from one start.
    tol : float, default=1e-6
        How far a kept row may fail the optimality condition, as in ``SVC``. Several starts are
        compared roughly, and only the best goes on to this. With ``n_components``, the fit ends
        when a step gains less than this share of the smoothed objective.
    random_state : int, RandomState or None, default=None
        Seeds the draw of centres.

    Attributes
    ----------
    solver_ : {"libsvm", "working-sets", "linear", "lbfgs"}
        The :ref:`route <speed-routes>` that the fit took. With more than two classes, that of the
        largest pair.
    outlier_mask_ : ndarray of bool, shape (n_samples,)
        The training rows with :math:`u_i < 1 - \text{cap}`, which the model has given up on.
        With more than two classes, those that any pair has given up on.
    """

    _usual_C = 5.0

    C: float | str = "auto"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # 0.1.0 stored no init, and always started from the hinge. "auto" still does for rbf.
        super().__setstate__({"init": "auto" if state["kernel"] == "rbf" else "hinge"} | state)

    def _draw_centres(self, codes: Indices, rng: np.random.RandomState) -> Indices:
        return reduced.draw_for_pairs(codes, self.n_components, rng)

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        advice = "Lower n_components" if self.n_components else "Fit a sample of the rows"
        check_memory(self._floats_needed(X, n_centres), f"RampSVC on {X.shape[0]:,} rows", advice)

    def _floats_needed(self, X: Matrix, n_centres: int) -> float:
        """Count all but the cache of kernel rows, which takes only what the limit leaves."""
        n_rows = X.shape[0]
        is_robust = self.init == "robust" or (self.init == "auto" and self.kernel != "rbf")
        if self.n_components is not None:
            dtype = reduced.precision(self.kernel, self._stated_C())
            return reduced.floats_needed(n_rows, n_centres, dtype, is_robust)
        for_rows = n_rows * (VECTORS + 3 * LANDMARKS * is_robust)
        if self.kernel == "linear":
            return for_rows + 3 * X.size + LinearSpace.floats_needed(X)
        return min(2.0 * n_rows**2, WORKING_ENTRIES + for_rows) + X.size

    def _route(self, pair: TrainingSet) -> str:
        return choose_solver(self.kernel, len(pair.y), self.n_components, len(self.classes_))

    def _fit_pair(self, pair: TrainingSet) -> PairFit:
        if self.n_components is not None and self._route(pair) != "lbfgs":
            kernel = pair.kernel.on_every_row()
            pair = replace(pair, kernel=kernel, centre_origins=pair.row_origins)
        return super()._fit_pair(pair)

    @one_blas_thread()  # NumPy and SciPy each bring a BLAS, whose threads would fight at every step
    def _solve(self, data: TrainingSet) -> Solution:
        solver = self._route(data)
        if solver == "working-sets":
            # The ridge start counts rows, so repeated rows must become one row with their weight.
            rows, position = np.unique(data.first_copies(), return_inverse=True)
            if len(rows) < len(data.y):
                return self._solve_merged(data, rows, position)
        route = {
            "lbfgs": self._on_centres,
            "linear": self._on_weights,
            "libsvm": self._on_whole_table,
            "working-sets": self._on_working_sets,
        }[solver]
        return Routed(**vars(route(data)), solver=solver)

    def _solve_merged(self, data: TrainingSet, rows: Indices, position: Indices) -> Solution:
        """Solve for the distinct ``rows``, among which each row has a ``position``."""
        cost = np.bincount(position, data.cost).astype(float)
        found = self._solve(replace(data.among(rows), cost=cost))
        coef = np.zeros(len(position))
        coef[rows] = found.coef
        return replace(found, coef=coef, margins=found.margins[position])

    def _on_centres(self, data: TrainingSet) -> Solution:
        starts = reduced.robust_starts(data, self.init, self.kernel, self._start_cost(data))
        problem = reduced.problem_on_centres(data, self.kernel, data.cost)
        starts = starts or [self._start(data)]
        # tol is a share of the whole objective, of which a pair has only its part.
        tol = max(self.tol, min(self.tol * math.comb(len(self.classes_), 2), LOOSEST_TOL))
        found = smoothed_ramp(problem, data.cost, self.cap, starts, tol, self.max_iter)
        self._report(f"{found.n_iter} L-BFGS steps: objective {found.objective:.8g}")
        return found

    def _on_weights(self, data: TrainingSet) -> Solution:
        def descend(data: TrainingSet, starts: list[Start]) -> Solution:
            problem = RampProblem(LinearSpace(data.X), data.y, data.cost, self.cap, self.tol)
            if len(starts) == 1:
                return self._cccp(problem, starts, [])
            # A whole smoothed descent costs less than one exact step.
            smooth = SmoothLossProblem.on_features(data.X, data.y)
            leader = smoothed_ramp(smooth, data.cost, self.cap, starts, SMOOTH_RANKING_TOL)
            return self._cccp(problem, [problem.kept_cost(leader)], EARLY_TOLS)

        return self._from_starts(descend, data)

    def _on_whole_table(self, data: TrainingSet) -> Solution:
        return self._from_starts(partial(self._descend_on_kernel, at_once=True), data)

    def _on_working_sets(self, data: TrainingSet) -> Solution:
        if self.init != "auto" or self.init_C is not None or self._wants_robust_starts(data):
            return self._from_starts(self._descend_on_kernel, data)
        # The ridge's centres follow the rows' order, so that order must not be the caller's.
        order = data.canonical_order(precomputed=self.kernel == "precomputed")
        inner = data.among(order)
        start = ridge_start(inner.kernel, inner.y, inner.cost, self.cap)
        return on_all_rows(self._descend_on_kernel(inner, [start]), data, order, self.cap)

    def _descend_on_kernel(
        self, data: TrainingSet, starts: list[Start], at_once: bool = False
    ) -> Solution:
        for_cache = spare_floats(self._floats_needed(data.X, len(data.y))) / 2
        space = KernelSpace(data.kernel, for_cache)
        first_cost = data.cost if isinstance(starts[-1], Solution) else starts[-1]
        at_once = at_once or space.is_crowded(data.y, first_cost)
        problem = RampProblem(space, data.y, data.cost, self.cap, self.tol, at_once)
        if at_once or self.init not in ("auto", "robust"):
            return self._cccp(problem, starts, [RANKING_TOL] if len(starts) > 1 else [])
        return self._cccp(problem, starts, EARLY_TOLS)

    def _cccp(
        self, problem: RampProblem, starts: list[Start], rough_tols: Sequence[float]
    ) -> Solution:
        if self.init == "zero" and self.cap == 1:
            starts = [problem.step_from_zero()]
        return coarse_to_fine(problem, starts, rough_tols, self.max_iter, self._report)

    def _store(self, X: Matrix, fits: list[PairFit]) -> None:
        largest = max(fits, key=lambda fit: len(fit.rows)).solution
        assert isinstance(largest, Routed)
        self.solver_ = largest.solver
        super()._store(X, fits)
