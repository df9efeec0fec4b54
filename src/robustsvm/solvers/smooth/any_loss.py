"""Any smooth loss of a linear model or a reduced kernel, by L-BFGS."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize

from robustsvm._utils.typing import Floats, Matrix
from robustsvm.kernels import KernelMatrix, blocks
from robustsvm.solvers.smooth.problem import thin
from robustsvm.solvers.solution import Solution

# From rows' margins and labels to each one's loss, and its derivative by the margin.
SmoothLoss = Callable[[Floats, Floats], tuple[Floats, Floats]]

BATCH = 4096  # rows that stay in the processor's cache from their scores to their gradient
SAMPLED_ROWS = 6  # for each unknown, to estimate the Hessian
CURVATURE = 0.3  # of a loss, on average over the rows
FIRST_STEP = 0.3  # about how far it moves the margins
# No direction counts as flatter than this share of the Hessian's diagonal, or rounding would
# drive the coefficients along it.
FLATTEST = {4: 1e-9, 8: 1e-13}  # by the bytes in a feature
STALLED = 0.02  # a descent has not ended if one Newton step would gain this share of the objective


class SmoothLossProblem:
    """Minimise ``coef @ penalty @ coef / 2 + cost @ loss`` for the scores ``features @ coef + b``.

    The ``features`` are held less a ``shift``, which keeps their digits in single precision.
    """

    def __init__(self, features: Matrix, penalty: Matrix, y: Floats, shift: Floats) -> None:
        self.features = features
        self.penalty = penalty
        self.y = y
        self.shift = shift
        parts = [slice(first, first + BATCH) for first in range(0, len(y), BATCH)]
        self._batches = [(rows, features[rows], features[rows].T) for rows in parts]

    @classmethod
    def on_centres(cls, kernel: KernelMatrix, y: Floats, dtype: type) -> Self:
        """Let the model be a sum over the kernel's centres, and the penalty its squared norm."""
        among_centres = kernel.block(kernel.centres, kernel.centres)
        shift = _typical_row(among_centres) + 1e-20  # which leaves no subnormal number
        features: Floats = np.empty(kernel.shape, dtype)
        for rows in blocks(*kernel.shape):
            np.subtract(kernel.block(rows, kernel.centres), shift, out=features[rows])
        return cls(features, among_centres, y, shift)

    @classmethod
    def on_features(cls, X: Matrix, y: Floats) -> Self:
        """Let the model be linear, and the penalty its weights' squared norm."""
        width = X.shape[1]
        penalty = np.eye(width) if _hessian_pays(X) else sparse.eye_array(width, format="csr")
        if sparse.issparse(X):
            return cls(X, penalty, y, np.zeros(width))
        shift = _typical_row(X)
        return cls(X - shift, penalty, y, shift)

    def precondition(self, cost: Floats, first_step: float = FIRST_STEP) -> None:
        """Choose coordinates in which a typical Hessian under these costs is a multiple of I.

        With very many features, only its diagonal is.
        """
        # On a very long table, a better estimate saves more steps than it costs.
        for_long_table = int(np.clip((len(cost) - 50_000) / 6, 0, 25_000))
        weight = thin(CURVATURE * cost, SAMPLED_ROWS * len(self.shift) + 500 + for_long_table)
        rows = np.flatnonzero(weight)
        sample = self.features[rows]
        weight = weight[rows]
        # L-BFGS's first step has the length 1, whatever the costs are.
        self._curvature = weight.sum() * first_step**2
        if sparse.issparse(self.penalty):
            diagonal = np.append(weight @ (sample * sample) + 1.0, weight.sum())
            root = np.sqrt(diagonal / self._curvature)
            self._root = sparse.diags_array(root, format="csr")
            self._inverse_root = sparse.diags_array(1.0 / root, format="csr")
        else:
            self._root = self._hessian_root(sample, weight) / np.sqrt(self._curvature)
            self._inverse_root = lapack.dtrtri(self._root, lower=True)[0]

    def _hessian_root(self, sample: Matrix, weight: Floats) -> Floats:
        sample = sample.toarray() if sparse.issparse(sample) else sample
        design = np.column_stack([sample, np.ones(len(weight))])
        design *= np.sqrt(weight[:, None])
        hessian = design.T @ design
        hessian[:-1, :-1] += self.penalty
        floor = FLATTEST[sample.itemsize] * hessian.diagonal()
        floor += 1e-7 * np.append(self.penalty.diagonal(), 0.0)  # centres may coincide
        hessian[np.diag_indices(len(floor))] += np.where(floor > 0, floor, 1.0)
        try:
            return cholesky(hessian, lower=True, check_finite=False)
        except np.linalg.LinAlgError:
            raise ValueError("This fit needs a positive semidefinite kernel.") from None

    def minimise(
        self,
        loss: SmoothLoss,
        cost: Floats,
        start: Solution,
        tol: float,
        max_iter: int,
        most_trials: int = 20,
    ) -> Solution:
        """Descend until a step gains less than the share ``tol`` of the objective.

        A step may try ``most_trials`` lengths.
        """
        unit = 1e-9 * cost.mean()  # below an objective of 1, SciPy's tolerance is absolute
        to_model = self._inverse_root.T

        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(to_model @ point, loss, cost)
            return value / unit, self._inverse_root @ gradient / unit

        z = np.append(start.coef, start.intercept + start.coef @ self.shift)
        options = {"ftol": tol, "gtol": 0.0, "maxiter": max_iter, "maxls": most_trials}
        found = minimize(objective, self._root.T @ z, jac=True, method="L-BFGS-B", options=options)
        z = to_model @ found.x
        coef = z[:-1].astype(self.features.dtype)
        margins = self.y * (self.features @ coef + z[-1])
        intercept = float(z[-1] - coef @ self.shift)
        value = found.fun * unit
        likely_gain = np.sum((unit * found.jac) ** 2) / (2 * self._curvature)
        warning = None
        if found.status == 1:
            warning = f"it reached max_iter={max_iter} L-BFGS steps"
        elif likely_gain > max(STALLED, 100 * tol) * (value + cost.mean()):
            warning = "L-BFGS stalled short of a minimum; scale the features or lower C"
        return Solution(coef.astype(float), intercept, margins, value, (value,), found.nit, warning)

    def squared_norm(self, model: Solution) -> float:
        return float(model.coef @ (self.penalty @ model.coef))

    def _objective(self, z: Floats, loss: SmoothLoss, cost: Floats) -> tuple[float, Floats]:
        gradient = np.zeros(len(z))
        gradient[:-1] = self.penalty @ z[:-1]
        value = z @ gradient / 2
        coef = z[:-1].astype(self.features.dtype)
        for rows, features, transposed in self._batches:
            y = self.y[rows]
            losses, slopes = loss(y * (features @ coef + z[-1]), y)
            pull = cost[rows] * y * slopes
            value += cost[rows] @ losses
            gradient[:-1] += transposed @ pull.astype(coef.dtype)
            gradient[-1] += pull.sum()
        return float(value), gradient


def _typical_row(rows: Floats) -> Floats:
    return np.median(rows[:: 1 + len(rows) // 50], axis=0)


def _hessian_pays(X: Matrix) -> bool:
    """Tell whether the whole Hessian costs less than about a hundred steps."""
    n_rows, width = X.shape
    return (min(n_rows, SAMPLED_ROWS * width) + width) * width**2 < 3000 * (X.size + 1e5)
