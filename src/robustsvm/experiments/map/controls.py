"""The simple fixes that a practitioner would try before a robust loss."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.solvers.ramp.starts import TRIMMED
from robustsvm.solvers.smooth.filtering import Quota, distance_to_median


def mend_far_cells(X: Floats) -> Floats:
    """After a robust scaler, replace each cell over ten spreads from its median by that median."""
    return np.where(np.abs(X) > 10, 0.0, X)


class _FitToSomeRows(ClassifierMixin, BaseEstimator):
    estimator: Any

    def _fit_to(self, X: Floats, y: Indices, kept: Mask) -> Self:
        if len(set(y[kept])) < len(set(y)):  # nobody would drop a whole class
            kept[:] = True
        self.estimator_ = clone(self.estimator).fit(X[kept], y[kept])
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Floats) -> Indices:
        return self.estimator_.predict(X)


class DropFarRows(_FitToSomeRows):
    """Fit to the rows within ``radius`` times the median distance from the rows' median."""

    def __init__(self, estimator: Any, radius: float = 3.0) -> None:
        self.estimator = estimator
        self.radius = radius

    def fit(self, X: Floats, y: Indices) -> Self:
        distance = np.linalg.norm(X - np.median(X, axis=0), axis=1)
        return self._fit_to(X, y, distance <= self.radius * np.median(distance))


class DropFarFromClass(_FitToSomeRows):
    """Drop the quarter of rows farthest from their class's median, as one robust start does."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Floats, y: Indices) -> Self:
        classes = np.unique(y, return_inverse=True)[1]
        dropped, _ = Quota(TRIMMED, np.ones(len(y)), classes).take(distance_to_median(X, classes))
        return self._fit_to(X, y, ~dropped)


class DropAndRefit(_FitToSomeRows):
    """Fit to the rows that a ``first`` model gets right."""

    def __init__(self, first: Any, estimator: Any) -> None:
        self.first = first
        self.estimator = estimator

    def fit(self, X: Floats, y: Indices) -> Self:
        return self._fit_to(X, y, clone(self.first).fit(X, y).predict(X) == y)
