"""The usual SVM with the caller's own loss."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from robustsvm._utils.limits import check_memory
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Floats, Indices, Matrix
from robustsvm._utils.validation import check_choice
from robustsvm.estimators import reduced
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.pairs import PairFit
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers.ramp.smoothed import descents, round_the_corners
from robustsvm.solvers.ramp.starts import lowest
from robustsvm.solvers.smooth.margin_loss import MarginLoss
from robustsvm.solvers.solution import Solution


@dataclass(kw_only=True, repr=False, eq=False)
class LossSVC(KernelClassifier):
    r"""The usual SVM with a loss of your own. It is in neither paper.

    .. math:: \min_{f,\, b} \; \tfrac12 \|f\|_K^2 + C \sum_i \text{loss}(u_i)

    The margins are :math:`u_i = y_i (f(x_i) + b)`, with labels of -1 and +1. L-BFGS fits a smoothed
    hinge from each start, and descends on the loss from there, with slopes from central
    differences. It ends at a local minimum. Any corners of the loss are rounded off, at last over
    0.01 of the margin, which leaves the objective about 1% too high. At a ``C`` in the thousands
    such a descent may stall, and it then warns. Parameters and attributes
    that are not listed here are those of :class:`LPSVC`.

    Parameters
    ----------
    loss : callable
        Takes an array of margins and returns their losses, as ``lambda u: 1 - np.tanh(u)`` does.
        It must be finite from -100 to 100, and have a floor. A function of two arguments, such as
        ``lambda u, y: ...``, also gets the rows' labels, which are +1 for ``classes_[1]`` and -1
        for ``classes_[0]``. Such a loss needs two classes. To pickle the model, give a function
        that is defined with ``def``. :func:`save_model` cannot store it.
    C : float, default=1.0
        The price of a unit of loss.
    n_components : int or None, default=None
        The number of random centres, as in :class:`RampSVC`. None makes every row a centre, which
        is slow with more than a thousand or two: then try 300. A linear model has no centres.
    init : {"auto", "robust", "hinge"}, default="auto"
        As in :class:`RampSVC`. "robust" keeps the lowest end of five starts, four of which leave
        out suspect rows. "auto" is "hinge" for a Gaussian kernel, and otherwise "robust".
    max_iter : int, default=1000
        The most L-BFGS steps in one descent.
    tol : float, default=1e-8
        A descent ends when a step gains less than this share of the objective.

    Attributes
    ----------
    coef_ : ndarray of shape (n_pairs, n_features)
        The weights of a linear model, whose ``support_`` is empty.

    Examples
    --------
    >>> sigmoid = LossSVC(lambda u: 1 - np.tanh(u), kernel="linear")
    >>> sigmoid.fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).predict([[0.5], [9]])
    array(['no', 'yes'], dtype='<U3')
    """

    loss: Callable[..., Floats] = field(kw_only=False)
    init: str = "auto"
    tol: float = 1e-8

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("init", self.init, ["auto", "robust", "hinge"])

    def _keeps_weights(self) -> bool:
        return self.kernel == "linear"

    def _draw_centres(self, codes: Indices, rng: np.random.RandomState) -> Indices:
        return reduced.draw_for_pairs(codes, self.n_components, rng)

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        what = f"LossSVC on {X.shape[0]:,} rows"
        is_robust = self.init == "robust" or (self.init == "auto" and self.kernel != "rbf")
        if self.kernel == "linear":
            n_floats = reduced.floats_needed(X.shape[0], 0, float, is_robust) + 3 * X.size
            check_memory(n_floats + 30 * X.shape[1], what, "Fit a sample of the rows")
        else:
            dtype = reduced.precision(self.kernel, self._stated_C())
            n_floats = reduced.floats_needed(X.shape[0], n_centres, dtype, is_robust)
            check_memory(n_floats, f"{what} with {n_centres:,} centres")

    def _fit_pairs(self, data: TrainingSet) -> list[PairFit]:
        self._loss = MarginLoss(self.loss)
        if self._loss.depends_on_class and len(self.classes_) > 2:
            raise ValueError(
                f"A loss that depends on the label needs two classes, but y has "
                f"{len(self.classes_)}. Wrap the model in OneVsRestClassifier, which gives each "
                "class in turn the label +1."
            )
        fits = super()._fit_pairs(data)
        del self._loss
        return fits

    @one_blas_thread()
    def _solve(self, data: TrainingSet) -> Solution:
        cost = self._loss.scale * data.cost
        problem = reduced.any_problem(data, self.kernel, cost)
        starts = reduced.robust_starts(data, self.init, self.kernel, cost) or [cost]
        ends = []
        descend = round_the_corners if self._loss.has_corners else descents
        for end in descend(problem, self._loss, cost, starts, self.tol, self.max_iter):
            losses = self._loss.values(end.margins, data.y)
            objective = problem.squared_norm(end) / 2 + float(data.cost @ losses)
            ends.append(replace(end, objective=objective, path=(objective,)))
            self._report(f"{end.n_iter} L-BFGS steps: objective {objective:.8g}")
        return lowest(ends)
