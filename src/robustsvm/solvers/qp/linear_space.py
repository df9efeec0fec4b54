"""The linear kernel, whose matrix is never formed.

Conjugate gradients are quickest where the rows are nearly orthogonal, as in text, and Newton's
method where they are not. A table's shape does not tell which it is. So conjugate gradients go
first, and Newton's method takes over once they have spent about what it would cost. With few
columns that is at once.
"""

import numpy as np

from robustsvm._utils.typing import Floats, Matrix
from robustsvm.solvers.qp import gradients, multipliers
from robustsvm.solvers.qp.working_set import Part

PATIENCE = 1.5  # entries multiplied, for each multiplication that forms Newton's Hessian
OVERHEAD = 50_000  # of one product, in entries
FEWEST_PRODUCTS = 50  # fewer would solve nothing
MOST_PRODUCTS = 2000  # for one working set
NEWTON_WORK = 2e9  # the rows of a working set times the columns squared
NEWTON_ROWS = 1500  # which it takes however many the columns are
MOST_PARTS = 50


class LinearSpace:
    """A `Space` in which a model is a weight vector."""

    stalled = "its solver stopped short of tol; scale the features or lower C"

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self._entries_left = PATIENCE * X.shape[0] * min(X.shape) ** 2
        self.most_work = MOST_PARTS * (1 + X.shape[0] // _newton_rows(X)) * MOST_PRODUCTS

    @staticmethod
    def floats_needed(X: Matrix) -> float:
        """Count the dense matrices of Newton's method."""
        n_rows = min(X.shape[0], _newton_rows(X))
        return 5.0 * n_rows * min(n_rows, X.shape[1])

    @property
    def most_rows(self) -> int:
        return self.X.shape[0] if self._tries_gradients() else _newton_rows(self.X)

    def scores(self, coef: Floats) -> Floats:
        used = np.flatnonzero(coef)
        return self.X @ (coef[used] @ self.X[used])

    def best_change(self, part: Part) -> tuple[Floats, int]:
        features = self.X[part.rows]
        if not self._tries_gradients():
            return multipliers.best_change(features, part), MOST_PRODUCTS
        price = features.size + OVERHEAD
        allowed = min(self._entries_left / price, MOST_PRODUCTS)
        change, n_products = gradients.best_change(features, part, allowed)
        self._entries_left -= price * max(n_products, 1)
        return change, max(n_products, MOST_PRODUCTS // 10)

    def _tries_gradients(self) -> bool:
        return self._entries_left > FEWEST_PRODUCTS * (self.X.size + OVERHEAD)


def _newton_rows(X: Matrix) -> int:
    return max(int(NEWTON_WORK / X.shape[1] ** 2), NEWTON_ROWS)
