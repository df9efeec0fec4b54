"""Tuning C and gamma by nested uniform design."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from robustsvm._uniform_design import (
    DESIGNS,
    C_range_for,
    Point,
    Range,
    gamma_range_for,
    nested_design,
)
from robustsvm._validation import check_choice, check_number

__all__ = ["UniformDesignSearchCV"]


class UniformDesignSearchCV(GridSearchCV):
    """Search C and gamma in 21 or 13 evaluations, by the design of Huang, Lee, Lin and Huang.

    The first stage spreads its points over both ranges, on log scales, so that no two share a value
    of either parameter. The second does the same in a box half as wide around the winner, and may
    leave the ranges. Everything else works as in :class:`~sklearn.model_selection.GridSearchCV`:
    ``scoring``, ``n_jobs``, ``refit``, ``cv``, ``verbose``, ``pre_dispatch``, ``error_score`` and
    ``return_train_score``, and the attributes ``best_params_``, ``cv_results_`` and so on.

    Parameters
    ----------
    estimator : estimator
        Anything with one parameter ``C`` and a ``gamma`` beside it, at any depth of a pipeline.
    design : {"13-9", "9-5"}, default="13-9"
        The number of points in each stage. The stages share one.
    C_range : (float, float) or None, default=None
        None means 1e-2 to 1e4, or 1 to 1e6 if the estimator has ``n_components`` set.
    gamma_range : (float, float) or None, default=None
        None takes it from the rows as the estimator sees them: two close rows get a kernel value
        from 0.999 down to 0.15. "Close" is the first percentile of the distances, which is our
        change: the published closest pair fails on near-duplicates. The range always contains
        ``gamma="scale"``.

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

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Self:
        """Run both stages on the same folds, then refit the best parameters."""
        check_choice("design", self.design, list(DESIGNS))
        C_name, gamma_name = self._parameter_names()
        reduced = self.estimator.get_params().get(C_name.removesuffix("C") + "n_components")
        C_range, gamma_range = self.C_range, self.gamma_range
        if C_range is None:
            C_range = C_range_for(reduced_kernel=reduced is not None)
        if gamma_range is None:
            gamma_range = gamma_range_for(_rows_seen_by(self.estimator, gamma_name, X, y))
        self.C_range_ = _checked_range("C_range", C_range)
        self.gamma_range_ = _checked_range("gamma_range", gamma_range)
        return super().fit(X, y, **params)

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        names = self._parameter_names()
        # An unseeded, shuffling splitter would give the second stage other folds.
        folds = _RememberedSplits(self.cv) if hasattr(self.cv, "split") else None
        stages = iter([1, 2])

        def evaluate(points: list[Point]) -> list[float]:
            candidates = [dict(zip(names, point, strict=True)) for point in points]
            stage = {"stage": [next(stages)] * len(points)}
            results = evaluate_candidates(candidates, cv=folds, more_results=stage)
            first_metric = next(name for name in results if name.startswith("mean_test_"))
            return results.get(f"mean_test_{self.refit}", results[first_metric])

        nested_design(evaluate, self.C_range_, self.gamma_range_, self.design)

    def _parameter_names(self) -> tuple[str, str]:
        names = list(self.estimator.get_params())
        Cs, gammas = ([n for n in names if n.split("__")[-1] == end] for end in ("C", "gamma"))
        if len(Cs) == 1 and (beside := Cs[0].removesuffix("C") + "gamma") in gammas:
            gammas = [beside]
        if len(Cs) != 1 or len(gammas) != 1:
            raise ValueError(
                "The estimator must have one parameter C and one parameter gamma, "
                f"but {type(self.estimator).__name__} has {Cs + gammas or 'neither'}."
            )
        return Cs[0], gammas[0]


class _RememberedSplits:
    """A splitter that repeats its first answer."""

    def __init__(self, cv: Any) -> None:
        self.cv = cv
        self.splits: list[Any] = []

    def split(self, *args: Any, **kwargs: Any) -> list[Any]:
        self.splits = self.splits or list(self.cv.split(*args, **kwargs))
        return self.splits


def _rows_seen_by(estimator: Any, parameter: str, X: Any, y: Any) -> Any:
    """Pass X through the pipeline steps that come before the owner of ``parameter``."""
    for name in parameter.split("__")[:-1]:
        if isinstance(estimator, Pipeline) and (
            position := list(estimator.named_steps).index(name)
        ):
            X = clone(estimator[:position]).fit_transform(X, y)
        estimator = estimator.get_params()[name]
    return X


def _checked_range(name: str, bounds: Any) -> Range:
    if np.shape(bounds) != (2,):
        raise ValueError(f"{name} must be a pair (low, high), got {bounds!r}.")
    check_number(f"{name}'s low end", bounds[0])
    check_number(f"{name}'s high end", bounds[1], low=bounds[0], or_equal=True)
    return float(bounds[0]), float(bounds[1])
