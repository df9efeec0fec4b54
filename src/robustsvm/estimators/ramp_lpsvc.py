"""The ramp-loss linear programming SVM."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Matrix
from robustsvm._utils.validation import check_choice, check_count, check_number, warn
from robustsvm.estimators.lpsvc import LPSVC
from robustsvm.estimators.pairs import PairFit
from robustsvm.estimators.ramp_base import REMOTE, RampClassifier
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers import DCLoss, HingeLP, Solution, dc_programming
from robustsvm.solvers.ramp.concave_form import ConcaveForm
from robustsvm.solvers.ramp.exact import MOST_ROWS, Certified, TimeBudget, exact_search
from robustsvm.solvers.ramp.hill_detour import PAPER_STEPS, walk_and_descend
from robustsvm.solvers.ramp.long_detour import detour_search
from robustsvm.solvers.ramp.starts import Start


@dataclass(kw_only=True, repr=False, eq=False)
class RampLPSVC(RampClassifier, LPSVC):
    r"""Sparse kernel classifier with the ramp loss: problem (6) of Huang, Shi and Suykens.

    .. math::
        \min_{\alpha \ge 0,\, b} \; \sum_j \alpha_j + C \sum_i \min(\max(1 - u_i, 0), \text{cap})

    No row can cost more than ``C * cap``, so a wrong label cannot drag the boundary far. The
    problem is not convex: ``init`` sets where to start, and ``search`` how hard to look for the
    global minimum. A lower objective is not always a better classifier: at a small ``C`` the
    lowest may be that of predicting one class, and a global search then finds it.
    Parameters and attributes that are not listed here are those of :class:`LPSVC`.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The price of a unit of loss. The ramp needs a larger one than the hinge, since giving up
        on a row is cheap. "auto" is as in :class:`LPSVC`, with 6 in place of 4.
    search : {"dc", "paper", "detour", "exact"}, default="dc"
        "dc" is the paper's Algorithm 1, a local descent. "paper" is its Algorithm 2, hill
        detouring. "detour" adds moves of our own to that. "exact" goes on from the detour's result
        with a mixed-integer LP, for at most 300 rows.
    init : {"auto", "robust", "hinge", "zero", "constant"}, default="auto"
        "hinge" starts from the :class:`LPSVC` solution. "robust" also starts from four such fits
        that leave out suspect rows: the distant ones, those far from their class, and the 10% and
        25% that :class:`SmoothSVC`'s filter removes. It keeps the lowest objective, and takes about
        five times as long. "auto" is "hinge" for a Gaussian kernel, named or not, and otherwise
        "robust". "zero" starts with every score at 0. "constant" is the paper's start, which "dc"
        can never leave.
    init_C : float or None, default=None
        The ``C`` of the hinge fits that supply starts; None means ``C``. A smaller value can give
        a more accurate model with a *higher* objective, so choose it by cross-validation.
    cap : float, default=1.0
        The loss's ceiling, at least 1. The paper's 1 gives up on every misclassified row, and 2
        only on rows beyond the margin -1. Any other cap than 1 needs ``search="dc"``.
    max_detours : int or None, default=None
        End a search after this many steps without a gain: the paper's ``K_step``. None means 50
        for "paper", and for our detour twice the number of rows, between 50 and 200. Our detour
        spends any budget beyond 200 on restarts.
    epsilon : float, default=1e-6
        The gain that counts as an escape, in units of one row's cost.
    time_limit : float, default=60.0
        Seconds for the mixed-integer LP of "exact". With more than two classes, the pairs share
        them.
    max_iter : int, default=1000
        The most steps in one DC descent.
    tol : float, default=1e-6
        Each LP's relative duality gap. A descent also stops when a step gains less than ``tol``
        times one row's cost; this stands for the paper's ``delta``.
    random_state : int, RandomState or None, default=None
        Seeds the draw of centres and the detour's moves. Under None the moves use a fixed seed.

    Attributes
    ----------
    outlier_mask_ : ndarray of bool, shape (n_samples,)
        The training rows with :math:`u_i < 1 - \text{cap}`, which the model has given up on.
        With more than two classes, those that any pair has given up on.
    lower_bound_ : float, or ndarray of shape (n_pairs,)
        With ``search="exact"``, a certified bound under every model's objective.
    """

    _usual_C = 6.0

    C: float | str = "auto"
    search: str = "dc"
    max_detours: int | None = None
    epsilon: float = 1e-6
    time_limit: float = 60.0

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("search", self.search, ["dc", "paper", "detour", "exact"])
        if self.search != "dc" and self.cap != 1:
            raise ValueError(
                f"search={self.search!r} supports only cap=1, got {self.cap!r}. Use search='dc'."
            )
        check_number("epsilon", self.epsilon)
        if self.time_limit != np.inf:
            check_number("time_limit", self.time_limit)
        if self.max_detours is not None:
            check_count("max_detours", self.max_detours, least=0)

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        if self.search == "exact" and X.shape[0] > MOST_ROWS:
            raise ValueError(
                f"{X.shape[0]:,} rows are too many for search='exact', which takes at most "
                f"{MOST_ROWS} and certifies a few dozen. Use search='detour'."
            )
        super()._check_size(X, n_centres)

    def _fit_pairs(self, data: TrainingSet) -> list[PairFit]:
        self._budget = TimeBudget(self.time_limit, n_searches=math.comb(len(self.classes_), 2))
        fits = super()._fit_pairs(data)
        del self._budget
        return fits

    def _solve(self, data: TrainingSet) -> Solution:
        return self._from_starts(self._descend, data)

    def _descend(self, data: TrainingSet, starts: list[Start]) -> Solution:
        lp = self._lp(data)
        loss = DCLoss.ramp(self.cap)
        optimum = dc_programming(lp, loss, starts, max_iter=self.max_iter, report=self._report)
        return self._search(lp, optimum, data.rng)

    def _search(self, lp: HingeLP, optimum: Solution, rng: np.random.RandomState) -> Solution:
        """Look beyond a local optimum, as far as ``search`` asks."""
        if self.search == "dc":
            return optimum
        if self.search == "paper":
            return walk_and_descend(
                ConcaveForm(lp, self.max_iter),
                optimum,
                max_detours=PAPER_STEPS if self.max_detours is None else self.max_detours,
                epsilon=self.epsilon,
                report=self._report,
            )
        if self.random_state is None:
            rng = stream(0, "detour")
        optimum = detour_search(
            lp, optimum, rng, self.max_detours, self.epsilon, self.max_iter, self._report
        )
        if self.search == "detour":
            return optimum
        return exact_search(lp, optimum, self._budget, self.max_iter, self._report)

    def _store(self, X: Matrix, fits: list[PairFit]) -> None:
        solutions = [fit.solution for fit in fits]
        self.__dict__.pop("lower_bound_", None)  # an earlier fit's certificate says nothing now
        if self.search == "exact":
            bounds = [s.lower_bound if isinstance(s, Certified) else 0.0 for s in solutions]
            self.lower_bound_: Any = bounds[0] if len(bounds) == 1 else np.array(bounds)
            if not all(isinstance(solution, Certified) for solution in solutions):
                warn(
                    f"search='exact' certified nothing, since it set aside rows that lie over "
                    f"{REMOTE:,.0f} times as far out as the typical one. Drop or correct them.",
                    ConvergenceWarning,
                )
        super()._store(X, fits)
