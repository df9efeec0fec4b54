"""Reading a search's scores, and choosing its best point."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from robustsvm._utils.typing import Floats
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.diagnosis import QUIET
from robustsvm.model_selection.design import best_first
from robustsvm.model_selection.lp_design import best_row, clearly_below

Results = dict[str, Any]  # as cv_results_


def trial_settings(estimator: Any) -> dict[str, int]:
    """Return the settings that keep a trial quiet about lost classes. The final fit will tell."""
    parts = {f"{name}__": part for name, part in estimator.get_params().items()} | {"": estimator}
    return {
        f"{prefix}verbose": QUIET
        for prefix, part in parts.items()
        if isinstance(part, KernelClassifier) and not part.verbose
    }


class ConstantCheck:
    """Fits an estimator to all the rows, once for each point, to see if it predicts one class."""

    def __init__(self, estimator: Any, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        self.estimator = estimator
        self.X = X
        self.y = y
        self.fit_params = fit_params
        self._answers: dict[tuple[float, ...], bool] = {}

    def gives_a_constant(self, **point: float) -> bool:
        if not is_classifier(self.estimator):
            return False
        key = tuple(point.values())
        if key not in self._answers:
            model = clone(self.estimator).set_params(**point, **trial_settings(self.estimator))
            predicted = model.fit(self.X, self.y, **self.fit_params).predict(self.X)
            self._answers[key] = bool((predicted == predicted[0]).all())
        return self._answers[key]


class Referee:
    """Judges by the metric that the search's ``refit`` names, or else by the first.

    ``gives_a_constant`` takes a point's parameters, and tells whether their model predicts one
    class. With ``constant_first`` the first point is that model, so its scores tell instead.
    """

    def __init__(
        self, refit: Any, gives_a_constant: Callable[..., bool], constant_first: bool
    ) -> None:
        self.refit = refit
        self.gives_a_constant = gives_a_constant
        self.constant_first = constant_first

    def metric(self, results: Results) -> str:
        prefix = "mean_test_"
        metrics = [key.removeprefix(prefix) for key in results if key.startswith(prefix)]
        if self.refit in metrics:
            return self.refit
        needs_a_name = self.refit and not callable(self.refit)
        if needs_a_name and metrics != ["score"]:
            raise ValueError(
                f"For multi-metric scoring, refit must be one of {metrics}, a callable or False, "
                f"got {self.refit!r}."
            )
        return metrics[0]

    def fold_scores(self, results: Results) -> Floats:
        """Return a row for each point so far, and a column for each fold."""
        metric = self.metric(results)
        columns: list[Floats] = []
        while f"split{len(columns)}_test_{metric}" in results:
            columns.append(results[f"split{len(columns)}_test_{metric}"])
        return np.column_stack(columns)

    def best_index(self, results: Results) -> int:
        """Return the best point. One whose model is a constant must win by a standard error."""
        scores = self.fold_scores(results)
        if self.constant_first:
            return best_row(scores)
        top = int(best_first(scores.mean(axis=1))[0])
        useful = self.best_useful_index(results)
        return top if clearly_below(scores[useful], scores[top]) else useful

    def best_useful_index(self, results: Results) -> int:
        """Return the best point whose model is not a constant, or failing that the best."""
        means = self.fold_scores(results).mean(axis=1).round(12)
        ranking = best_first(means).tolist()
        for index in ranking:
            n_tied = np.count_nonzero(means == means[index])
            if n_tied == 1:  # constants score alike, so this spares most searches a fit
                return index
            if n_tied > 1 and not self.gives_a_constant(**results["params"][index]):
                return index
        return ranking[0]
