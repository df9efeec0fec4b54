"""The ramp-loss SVM."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from robustsvm._utils.limits import check_memory, spare_floats
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Matrix
from robustsvm.estimators.ramp_base import RampClassifier, on_all_rows
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers.qp.kernel_space import SMALL, WORKING_ENTRIES, KernelSpace
from robustsvm.solvers.qp.sparse_space import SparseSpace
from robustsvm.solvers.qp.weight_space import WeightSpace, suits_weights
from robustsvm.solvers.qp.working_set import Space
from robustsvm.solvers.ramp.cccp import RampProblem, coarse_to_fine, race
from robustsvm.solvers.ramp.ridge_start import ridge_start
from robustsvm.solvers.ramp.smoothed import smoothed_descents
from robustsvm.solvers.ramp.starts import LANDMARKS, Start, locate, without_suspects
from robustsvm.solvers.smooth.any_loss import SmoothLossProblem
from robustsvm.solvers.solution import Solution

RANKING_TOL = 1e-3  # enough to compare starts
SMOOTH_RANKING_TOL = 1e-4  # likewise, on the smoothed ramp
EARLY_TOLS = (1e-1, 1e-2)  # enough for a large table's first steps, which each move many rows
FEW_ROWS = 1000  # up to here LIBSVM is as fast as Newton's method on the weights
FEW_FEATURES = 40
GREAT_LEVERAGE = 5e4  # C times a row's squared length. Beyond it, LIBSVM can take minutes
VECTORS = 40  # numbers held for each row


@dataclass(kw_only=True, repr=False, eq=False)
class RampSVC(RampClassifier):
    r"""The usual SVM with the ramp loss: problem (11) of Huang, Shi and Suykens.

    .. math:: \min_{f,\, b} \; \tfrac12 \|f\|_K^2 + C \sum_i \min(\max(1 - u_i, 0), \text{cap})

    It descends to a fixed point of Collobert's concave-convex procedure.
    Parameters and attributes that are not listed here are those of :class:`LPSVC`.

    Parameters
    ----------
    C : float, default=5.0
        The price of a unit of loss. With ``cap=1`` it must be larger than ``SVC``'s, since giving
        up on a row is cheap. On noisy text and other wide sparse rows, try 1.
    n_components : int or None, default=None
        Build ``f`` from this many random centres, such as 300, which is far quicker on a large
        table. L-BFGS then minimises a *smoothed* ramp: the difference of two of the smooth
        paper's hinges, at sharpness 5. ``objective_`` is still the true ramp's. This joins the
        two papers, and is in neither. None solves the problem above, with every row as a centre.
    init : {"auto", "robust", "hinge", "zero", "constant"}, default="auto"
        As in :class:`RampLPSVC`, with ``SVC`` for the hinge fits. "auto" is "hinge" for a Gaussian
        kernel and otherwise "robust", which also starts from fits without the suspect rows.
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
        compared at 1e-3. On over 2,000 rows, or a linear table of over 500 rows and 40 features,
        "auto" and "robust" compare them roughly, and take only the best on to this. With
        ``n_components``, the fit ends when a step gains less than this share of the smoothed
        objective.
    random_state : int, RandomState or None, default=None
        Seeds the draw of centres.

    Attributes
    ----------
    outlier_mask_ : ndarray of bool, shape (n_samples,)
        The training rows with :math:`u_i < 1 - \text{cap}`, which the model has given up on.
        With more than two classes, those that any pair has given up on.
    """

    C: float = 5.0
    n_components: int | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # 0.1.0 stored no init, and always started from the hinge. "auto" still does for rbf.
        super().__setstate__({"init": "auto" if state["kernel"] == "rbf" else "hinge"} | state)

    def _shares_centres(self) -> bool:
        return self.n_components is not None

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        advice = "Lower n_components" if self.n_components else "Fit a sample of the rows"
        check_memory(self._floats_needed(X, n_centres), f"RampSVC on {X.shape[0]:,} rows", advice)

    def _floats_needed(self, X: Matrix, n_centres: int) -> float:
        """Count all but the cache of kernel rows, which takes only what the limit leaves."""
        n_rows, n_features = X.shape
        may_be_robust = self.init == "robust" or (self.init == "auto" and self.kernel != "rbf")
        for_starts = 3 * LANDMARKS * may_be_robust
        if self.n_components is not None:
            for_centres = n_centres / 2 if self.kernel == "rbf" else n_centres
            for_hessian = n_centres * (25 * n_centres + min(n_rows / 4, 40_000))
            return n_rows * (VECTORS / 2 + max(for_starts, for_centres)) + for_hessian
        if self._uses_weights(X):
            return n_rows * (VECTORS + for_starts + 2 * n_features + 3 * min(n_features, 300))
        return min(2.0 * n_rows**2, WORKING_ENTRIES + n_rows * (VECTORS + for_starts)) + X.size

    def _uses_weights(self, X: Matrix) -> bool:
        has_many_rows = X.shape[0] > FEW_ROWS or self._is_wide(X)
        if self.kernel != "linear" or not suits_weights(X):
            return False
        return has_many_rows or self.C * row_norms(X, squared=True).max() > GREAT_LEVERAGE

    def _is_wide(self, X: Matrix) -> bool:
        """Tell whether exact linear descents from every start would take long."""
        return self.kernel == "linear" and X.shape[0] > FEW_ROWS / 2 and X.shape[1] > FEW_FEATURES

    @one_blas_thread()  # NumPy and SciPy each bring a BLAS, whose threads would fight at every step
    def _solve(self, data: TrainingSet) -> Solution:
        if self.n_components is not None:
            return self._solve_on_centres(data)
        if not self._is_large(data):
            return super()._solve(data)
        # Routes and starts count rows, so repeated rows must become one row with their weight.
        rows, position = np.unique(data.first_copies(), return_inverse=True)
        if len(rows) < len(data.y):
            cost = np.bincount(position, data.cost).astype(float)
            found = self._solve(replace(data.among(rows), cost=cost))
            coef = np.zeros(len(position))
            coef[rows] = found.coef
            return replace(found, coef=coef, margins=found.margins[position])
        if self.init != "auto" or self.init_C is not None or self._wants_robust_starts(data):
            return super()._solve(data)
        # The ridge's centres follow the rows' order, so that order must not be the caller's.
        order = data.canonical_order(precomputed=self.kernel == "precomputed")
        inner = data.among(order)
        start = ridge_start(inner.kernel, inner.y, inner.cost, self.cap)
        return on_all_rows(self._descend(inner, [start]), data, order, self.cap)

    def _is_large(self, data: TrainingSet) -> bool:
        return len(data.y) > SMALL or self._is_wide(data.X)

    def _solve_on_centres(self, data: TrainingSet) -> Solution:
        starts = [self._start(data)]
        square = replace(data, kernel=data.kernel.on_every_row())
        if self._wants_robust_starts(square):
            starts = without_suspects(*locate(square.kernel), data.y, self._start_cost(data))
        # Single precision halves the time and the memory, and suits entries from 0 to 1.
        dtype = np.float32 if self.kernel == "rbf" else np.float64
        problem = SmoothLossProblem.on_centres(data.kernel, data.y, dtype)
        found = smoothed_descents(problem, data.cost, self.cap, starts, self.tol, self.max_iter)
        self._report(f"{found.n_iter} L-BFGS steps: objective {found.objective:.8g}")
        return found

    def _space(self, data: TrainingSet) -> Space:
        X = data.X
        if self._uses_weights(X):
            return WeightSpace(X)
        is_like_text = sparse.issparse(X) and 0 < X.count_nonzero() < 0.1 * np.prod(X.shape)
        if self.kernel == "linear" and self._is_large(data) and is_like_text:
            return SparseSpace(X)
        return KernelSpace(data.kernel, spare_floats(self._floats_needed(X, X.shape[0])) / 2)

    def _descend(self, data: TrainingSet, starts: list[Start]) -> Solution:
        problem = RampProblem(self._space(data), data.y, data.cost, self.cap, self.tol)
        if self.init == "zero" and self.cap == 1:
            starts = [problem.step_from_zero()]
        rough_tols = [RANKING_TOL] if len(starts) > 1 else []
        if self._is_large(data) and self.init in ("auto", "robust"):
            rough_tols = list(EARLY_TOLS)
            if self._uses_weights(data.X) and self._is_wide(data.X):
                # There, a whole smoothed descent costs less than one exact step.
                smooth = SmoothLossProblem.on_features(data.X, data.y)
                leader = smoothed_descents(smooth, data.cost, self.cap, starts, SMOOTH_RANKING_TOL)
                starts = [problem.kept_cost(leader)]
            elif len(starts) > 1:
                starts = [race(problem, starts)]
        return coarse_to_fine(problem, starts, rough_tols, self.max_iter, self._report)
