"""Tuning C and gamma by nested uniform design."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import process_routing

from robustsvm._utils.rollback import all_or_nothing
from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import check_choice, check_number
from robustsvm.estimators.lpsvc import LPSVC
from robustsvm.kernels import scale_gamma
from robustsvm.model_selection.design import (
    DESIGNS,
    C_range_for,
    Point,
    Range,
    gamma_range_for,
    nested_design,
)
from robustsvm.model_selection.lp_design import Race, lp_ranges
from robustsvm.model_selection.referee import ConstantCheck, Referee, Results, trial_settings


class UniformDesignSearchCV(GridSearchCV):
    """Search C and gamma in 21 or 13 evaluations, by the design of Huang, Lee, Lin and Huang.

    The first stage spreads its points over both ranges, on log scales, so that no two share a value
    of either parameter. The second does the same in a box half as wide around the winner, and may
    leave the ranges. Everything else works as in :class:`~sklearn.model_selection.GridSearchCV`:
    ``scoring``, ``n_jobs``, ``refit``, ``cv``, ``verbose``, ``pre_dispatch``, ``error_score`` and
    ``return_train_score``, and the attributes ``best_params_``, ``cv_results_`` and so on.

    Where points tie, the search fits them to all the rows to see which predict one class. The
    second stage passes over those, and they are chosen only if they win by a standard error.
    If the smaller class matters most, pass ``scoring="balanced_accuracy"``, and give the model
    ``class_weight="balanced"``.

    For `LPSVC` and `RampLPSVC` with the Gaussian kernel and no ``C_range``, we change the design.
    C follows ``1 / gamma``, where the good settings lie. Points are tried from the simplest up, and
    those more flexible than one that has overfitted are skipped. The constant model is scored
    first, as stage 0.

    Parameters
    ----------
    estimator : estimator
        Anything with one parameter ``C`` and a ``gamma`` beside it, at any depth of a pipeline.
    design : {"13-9", "9-5"}, default="13-9"
        The number of points in each stage. The stages share one.
    C_range : (float, float) or None, default=None
        None means 1e-2 to 1e4, or 1 to 1e6 if the estimator has ``n_components`` set. For the
        LP models it means 30 to 600 over the root of the number of rows, at ``gamma="scale"``.
    gamma_range : (float, float) or None, default=None
        None takes it from the rows as the estimator sees them: two close rows get a kernel value
        from 0.999 down to 0.15. "Close" is the first percentile of the distances, which is our
        change: the published closest pair fails on near-duplicates. The range always contains
        ``gamma="scale"``. The LP models' design takes 1/32 to 4 times that value instead.

    Attributes
    ----------
    C_range_ : (float, float)
        The first stage's range of C.
    gamma_range_ : (float, float)
        Its range of gamma.
    cv_results_ : dict
        As in ``GridSearchCV``, with the column ``stage``.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        design: str = "13-9",
        C_range: Range | None = None,
        gamma_range: Range | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[..., int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.design = design
        self.C_range = C_range
        self.gamma_range = gamma_range
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Self:
        """Run both stages on the same folds, then refit the best parameters."""
        check_choice("design", self.design, list(DESIGNS))
        self._choose_ranges(X, y)
        check = ConstantCheck(self.estimator, X, y, self._estimator_params(params))
        referee = Referee(
            self.refit, check.gives_a_constant, constant_first=self._scale is not None
        )
        with self._judged_by(referee):
            super().fit(X, y, **params)

        has_one_best = self.refit or not self.multimetric_
        if has_one_best and not callable(self.refit):
            results = self.cv_results_
            self.best_index_ = referee.best_index(results)
            self.best_params_ = results["params"][self.best_index_]
            self.best_score_ = results[f"mean_test_{referee.metric(results)}"][self.best_index_]
        return self

    def _choose_ranges(self, X: Any, y: Any) -> None:
        """Set the first stage's ranges, and ``_scale``, which only the LP models' design has."""
        C_name, gamma_name = _parameter_names(self.estimator)
        owner_name = C_name.rpartition("__")[0]
        owner = self.estimator.get_params().get(owner_name, self.estimator)
        C_range = self.C_range
        gamma_range = self.gamma_range
        self._scale: float | None = None
        if C_range is None and isinstance(owner, LPSVC) and owner.kernel == "rbf":
            rows = _rows_seen_by(self.estimator, gamma_name, X, y)
            self._scale = scale_gamma(rows, np.ones(rows.shape[0]))
            C_range, near_scale = lp_ranges(rows.shape[0], self._scale)
            if gamma_range is None:
                gamma_range = near_scale
        if C_range is None:
            reduced_kernel = getattr(owner, "n_components", None) is not None
            C_range = C_range_for(reduced_kernel)
        if gamma_range is None:
            gamma_range = gamma_range_for(_rows_seen_by(self.estimator, gamma_name, X, y))
        self.C_range_ = _checked_range("C_range", C_range)
        self.gamma_range_ = _checked_range("gamma_range", gamma_range)

    def _estimator_params(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return those of ``fit``'s keyword arguments that go on to the estimator."""
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **params).estimator.fit)
        return {name: value for name, value in params.items() if name != "groups"}

    @contextmanager
    def _judged_by(self, referee: Referee) -> Iterator[None]:
        """Let the referee stand in as ``refit``, scikit-learn's one public way to pick a point."""
        self._referee = referee
        if self.refit and isinstance(self.refit, bool | np.bool_ | str):
            self.refit = referee.best_index
        try:
            yield
        finally:
            self.refit = referee.refit
            del self._referee

    def _run_search(
        self, evaluate_candidates: Callable[..., Results], *, callback_ctx: Any = None
    ) -> None:
        with _task(self, callback_ctx, "search") as task:
            stages = _Stages(self, evaluate_candidates, task)
            nested_design(stages.run_next, self.C_range_, self.gamma_range_, self.design)


class _Stages:
    """Has scikit-learn score each stage's points, all on the same folds."""

    def __init__(
        self, search: UniformDesignSearchCV, evaluate_candidates: Callable[..., Results], task: Any
    ) -> None:
        self.search = search
        self.evaluate_candidates = evaluate_candidates
        self.task = task
        self.names = _parameter_names(search.estimator)
        # An unseeded, shuffling splitter would give the second stage other folds.
        self.folds = _RememberedSplits(search.cv) if hasattr(search.cv, "split") else None
        self.stage = 0
        self.race = None
        if search._scale is not None:
            self.race = Race(self._fold_scores, search.C_range_, search._scale)

    def run_next(self, points: list[Point]) -> list[float]:
        """Run a stage, and score its points so that the one to refine comes out on top."""
        self.stage += 1
        if self.race is not None:
            return self.race.run(points)
        results = self._evaluate(points)
        best = self.search._referee.best_useful_index(results)
        is_best = np.arange(len(results["params"])) == best
        return is_best[-len(points) :].astype(float).tolist()

    def _fold_scores(self, points: list[Point]) -> Floats:
        return self.search._referee.fold_scores(self._evaluate(points))

    def _evaluate(self, points: list[Point]) -> Results:
        """Score some points, and return the results of every point so far."""
        quiet = trial_settings(self.search.estimator)
        candidates = [dict(zip(self.names, point, strict=True)) | quiet for point in points]
        options = {"cv": self.folds, "more_results": {"stage": [self.stage] * len(points)}}
        with _task(self.search, self.task, "batch", n_points=len(points)) as batch:
            if batch is not None:
                options["callback_ctx"] = batch
            results = self.evaluate_candidates(candidates, **options)
        for name in quiet:  # the results, and so the final fit, must hold only C and gamma
            del results[f"param_{name}"]
            for candidate in candidates:
                del candidate[name]
        return results


class _RememberedSplits:
    """A splitter that repeats its first answer."""

    def __init__(self, cv: Any) -> None:
        self.cv = cv
        self.splits: list[Any] = []

    def split(self, *args: Any, **kwargs: Any) -> list[Any]:
        if not self.splits:
            self.splits = list(self.cv.split(*args, **kwargs))
        return self.splits


@contextmanager
def _task(search: Any, parent: Any, name: str, n_points: int | None = None) -> Iterator[Any]:
    """Tell scikit-learn's callbacks of a task. Before version 1.9 there is no ``parent``."""
    if parent is None:
        yield None
        return
    n_fits = None if n_points is None else n_points * search.n_splits_
    task = parent.subcontext(name, max_subtasks=n_fits, sequential_subtasks=n_fits is None)
    yield task.call_on_fit_task_begin(estimator=search)
    task.call_on_fit_task_end(estimator=search)


def _parameter_names(estimator: BaseEstimator) -> tuple[str, str]:
    """Return the names of C and gamma, with the prefix that a pipeline gives them."""
    names = list(estimator.get_params())
    C_names = [name for name in names if name.split("__")[-1] == "C"]
    gamma_names = [name for name in names if name.split("__")[-1] == "gamma"]
    if len(C_names) == 1:
        beside_C = C_names[0].removesuffix("C") + "gamma"
        if beside_C in gamma_names:
            return C_names[0], beside_C
        if len(gamma_names) == 1:
            return C_names[0], gamma_names[0]
    raise ValueError(
        "The estimator must have one parameter C and one parameter gamma, "
        f"but {type(estimator).__name__} has {C_names + gamma_names or 'neither'}."
    )


def _rows_seen_by(estimator: Any, parameter: str, X: Any, y: Any) -> Any:
    """Pass X through the pipeline steps that come before the owner of ``parameter``."""
    for name in parameter.split("__")[:-1]:
        if isinstance(estimator, Pipeline):
            position = list(estimator.named_steps).index(name)
            if position > 0:
                X = clone(estimator[:position]).fit_transform(X, y)
        estimator = estimator.get_params()[name]
    return check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")


def _checked_range(name: str, bounds: Any) -> Range:
    if np.shape(bounds) != (2,):
        raise ValueError(f"{name} must be a pair (low, high), got {bounds!r}.")
    check_number(f"{name}'s low end", bounds[0])
    check_number(f"{name}'s high end", bounds[1], low=bounds[0], or_equal=True)
    return float(bounds[0]), float(bounds[1])
