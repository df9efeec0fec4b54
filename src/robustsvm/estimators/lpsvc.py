"""The linear programming SVM."""

from dataclasses import dataclass

from robustsvm._utils.limits import check_memory
from robustsvm._utils.typing import Matrix
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.solution import Solution

# Only working centres take memory. Up front we allow for this many, and check again as they grow.
EXPECTED_CENTRES = 2000
ROW_VECTORS = 40  # margins, bounds, pulls and so on


@dataclass(kw_only=True, repr=False, eq=False)
class LPSVC(KernelClassifier):
    r"""Sparse kernel classifier with the hinge loss: problem (5) of Huang, Shi and Suykens.

    With :math:`f = \sum_j \alpha_j y_j K(\cdot, x_j)` and :math:`u_i = y_i (f(x_i) + b)`, solve

    .. math:: \min_{\alpha \ge 0,\, b} \; \sum_j \alpha_j + C \sum_i \max(1 - u_i, 0).

    The paper's :math:`\mu` is :math:`1 / (mC)` for :math:`m` rows, and its :math:`\sigma` is
    ``gamma ** -0.5``.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The price of a unit of loss. Larger values give more support vectors. "auto" is 4, which on
        standardised features is about as accurate as ``SVC``'s ``C=1``. A linear model with few
        rows for each column needs less: there "auto" is the number of rows in an average pair of
        classes, divided by four times the number of columns, and kept between 1.6 and 4.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
        A callable takes two sets of rows and returns their kernel matrix.
    gamma : float, "scale" or "auto", default="scale"
        The coefficient of the rbf and poly kernels. "scale" is ``1 / (n_features * X.var())``,
        with weighted rows, and "auto" is ``1 / n_features``.
    degree : int, default=3
        The poly kernel's degree.
    coef0 : float, default=0.0
        The poly kernel's constant.
    n_components : int or None, default=None
        Draw this many kernel centres at random from the rows, one of each class first.
        None allows every row.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the sample weights, class by class.
    max_iter : int, default=1000
        The most rounds of constraint generation.
    tol : float, default=1e-6
        The relative duality gap to certify. A larger one raises ``ConvergenceWarning``.
    verbose : int, default=0
        1 prints progress. -1 leaves out the warning that a model never predicts some class, which
        suits the trial fits of a search.
    random_state : int, RandomState or None, default=None
        Seeds the draw of centres.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    support_ : ndarray of shape (n_support,)
        The support vectors' positions among the rows given to ``fit``.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Those rows; empty with a precomputed kernel.
    dual_coef_ : ndarray of shape (n_pairs, n_support)
        The scores are ``K(X, support_vectors_) @ dual_coef_.T + intercept_``. Two classes make
        one pair. More make the pairs (0, 1), (0, 2), ..., (1, 2), ... of positions in
        ``classes_``, and a positive score is a vote for the pair's second class.
    coef_ : ndarray of shape (n_pairs, n_features)
        With the linear kernel only: the scores are ``X @ coef_.T + intercept_``.
    intercept_ : ndarray of shape (n_pairs,)
        The offset b.
    C_ : float, or ndarray of shape (n_pairs,)
        The value of C that was used. It is larger for a pair that had to be fitted again.
    gamma_ : float
        The value of gamma that was used.
    objective_ : float, or ndarray of shape (n_pairs,)
        The objective above, at the fitted model.
    objective_path_ : ndarray, or a list with one for each pair
        The objective's history, ending at ``objective_``.
    n_iter_ : ndarray of shape (n_pairs,)
        The iterations taken, of the kind that ``max_iter`` counts.
    """

    _usual_C = 4.0

    C: float | str = "auto"

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        what = f"{type(self).__name__} on {X.shape[0]:,} rows with {n_centres:,} centres"
        check_memory(X.shape[0] * (ROW_VECTORS + min(n_centres, EXPECTED_CENTRES)), what)

    def _solve(self, data: TrainingSet) -> Solution:
        return self._lp(data).solve(max_rounds=self.max_iter, report=self._report)

    def _lp(self, data: TrainingSet) -> HingeLP:
        return HingeLP(data.kernel, data.y, data.cost, self.tol, data.X)
