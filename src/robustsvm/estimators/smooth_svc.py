"""The smooth SVM."""

from dataclasses import dataclass

from scipy import sparse

from robustsvm._utils.limits import check_memory
from robustsvm._utils.typing import Matrix
from robustsvm._utils.validation import check_choice, check_number, warn
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.pairs import PairFit, class_pairs, flag_rows
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers import Newton, SmoothProblem, Solution, paper_filter, trimmed_filter
from robustsvm.solvers.smooth.filtering import Filtered

LONG_STEP = 1e11  # multiplications in one Newton step, of which a fit takes dozens


@dataclass(kw_only=True, repr=False, eq=False)
class SmoothSVC(KernelClassifier):
    r"""The smooth SVM of Chien, Lee, Kao and Chang, with outlier filtering.

    .. math:: \min_{z,\, b} \; \tfrac12 (\|z\|^2 + b^2) + C \sum_i \max(1 - u_i, 0)

    With ``kernel="linear"``, :math:`u_i = y_i (z \cdot x_i + b)`: the paper's (9). With another
    kernel, :math:`z` holds a coefficient for each centre: its (10). Newton-Armijo runs on a
    smoothed hinge, which is sharpened until the objective above meets ``tol``. Parameters and
    attributes that are not listed here are those of :class:`LPSVC`.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of random centres: the paper's reduced kernel. None makes every row a centre
        and a support vector, which is slow with more than a few thousand rows: then try 300.
        A linear model has no centres and ignores it.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        SSVM1, or SSVM2, whose loss term is :math:`\tfrac{C}{2} \sum_i \max(1 - u_i, 0)^2`.
    outlier_ratio : float in [0, 0.5], default=0.0
        Remove at most this share of the total weight, and at most half of any class. With
        more than two classes, these limits hold in each pair of them. A removed row may
        still be a centre.
    filtering : {"trimmed", "paper"}, default="trimmed"
        "paper" removes the largest slacks for good, over the first five Newton steps. "trimmed" is
        our extension: it reconsiders every row, from three starts, and so survives outliers that
        mask themselves.
    max_iter : int, default=1000
        The most Newton steps from one start.
    tol : float, default=1e-4
        The relative duality gap to certify, on the unsmoothed objective.

    Attributes
    ----------
    coef_ : ndarray of shape (n_pairs, n_features)
        The weights of a linear model, whose ``support_`` is empty.
    outlier_mask_ : ndarray of bool, shape (n_samples,)
        The training rows that the filter removed. ``objective_`` leaves them out. With more than
        two classes, the rows that at least half of their pairs removed.
    """

    loss: str = "hinge"
    outlier_ratio: float = 0.0
    filtering: str = "trimmed"
    tol: float = 1e-4

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("loss", self.loss, ["hinge", "squared_hinge"])
        check_choice("filtering", self.filtering, ["trimmed", "paper"])
        check_number("outlier_ratio", self.outlier_ratio, or_equal=True)
        if self.outlier_ratio > 0.5:
            raise ValueError(f"outlier_ratio must be at most 0.5, got {self.outlier_ratio!r}.")

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        what = f"SmoothSVC on {X.shape[0]:,} rows"
        vectors = 28.0 * X.shape[0]
        if self.kernel == "linear":
            # The design, a copy of the rows that bend, the Hessian, and the filter's dense rows.
            copies = X.size + min(X.size, (X.shape[1] + 1024.0) * X.shape[1])
            copies *= 4 if sparse.issparse(X) else 1
            vectors += (200.0 if self.outlier_ratio else 16.0) * X.shape[1]
            what += f" and {X.shape[1]:,} columns"
            advice = "Use fewer columns, or kernel='rbf' with n_components"
            check_memory(vectors + copies + 4.0 * min(X.shape) ** 2, what, advice)
        else:
            what += f" with {n_centres:,} centres"
            # For each centre: a column of the design, two of the Hessian, and its own row.
            each = X.shape[0] + 2.0 * n_centres + min(n_centres, 1000) + X.size / X.shape[0]
            check_memory(vectors + each * n_centres, what)
            if X.shape[0] * float(n_centres) * min(n_centres, X.shape[0]) > LONG_STEP:
                warn(f"{what} may take minutes. Set n_components, to 300 for example.")

    def _shares_centres(self) -> bool:
        return True

    def _keeps_weights(self) -> bool:
        return self.kernel == "linear"

    def _solve(self, data: TrainingSet) -> Solution:
        columns = data.X if self.kernel == "linear" else data.kernel
        problem = SmoothProblem(columns, data.y, data.cost, squared=self.loss == "squared_hinge")
        if not self.outlier_ratio:
            return Newton(problem, self.tol, self.max_iter, self._report).converge()
        fit = paper_filter if self.filtering == "paper" else trimmed_filter
        ratio = self.outlier_ratio
        return fit(problem, ratio, tol=self.tol, max_iter=self.max_iter, report=self._report)

    def _store(self, X: Matrix, fits: list[PairFit]) -> None:
        super()._store(X, fits)
        n_classes = len(self.classes_)
        removed = [fits[0].rows[:0]]
        capped = set()
        for fit, pair in zip(fits, class_pairs(n_classes), strict=True):
            if isinstance(fit.solution, Filtered):
                removed.append(fit.rows[fit.solution.removed])
                capped.update(pair[list(fit.solution.capped)].tolist())
        self.outlier_mask_ = flag_rows(X.shape[0], removed, least=(n_classes - 1) / 2)
        if capped:
            names = ", ".join(map(repr, self.classes_[sorted(capped)].tolist()))
            warn(
                f"The filter stopped at half of class {names}. Lower outlier_ratio, or set "
                "class_weight, if that class is merely small."
            )
