"""A working set of the linear kernel, by conjugate gradients, which only multiply by the rows.

LIBLINEAR does not serve, since it penalises the intercept and returns no support vectors.
"""

import numpy as np
from scipy.optimize import brentq
from sklearn.utils.extmath import row_norms

from robustsvm._utils.typing import Floats, Matrix
from robustsvm.solvers.qp.dual import Box
from robustsvm.solvers.qp.working_set import Part

DAMPING = 1e-4  # repeated and empty rows make the kernel singular
LEAST_GAIN = 0.1  # conjugate gradients stop at a step that gains this share of their best step


def best_change(features: Matrix, part: Part, most_products: float) -> tuple[Floats, int]:
    """Alternate two kinds of step, as Moré and Toraldo (1991) do, and count the products."""
    lengths = row_norms(features, squared=True)
    typical = np.median(lengths[lengths > 0]) if lengths.any() else 1.0
    rates = 1.0 / np.maximum(lengths, 0.1 * typical)  # long rows move less
    descent = _Descent(features, rates, part.residual, part.room)
    while descent.n_products < most_products and descent.gap() >= part.tol:
        descent.gradient_step()
        descent.conjugate_step(most_products)
    return descent.change, descent.n_products


class _Descent:
    """A change of the coefficients, which stays in its box and sums to zero."""

    def __init__(self, X: Matrix, rates: Floats, residual: Floats, room: Box) -> None:
        self.X = X
        self.transposed = X.T
        self.rates = rates
        self.residual = residual
        self.room = room
        self.change = np.zeros(len(residual))
        self.n_products = 0
        self._boldness = 1.0

    def gap(self) -> float:
        return self.room.gap(self.change, self.residual)

    def gradient_step(self) -> None:
        """Let any row move, so that rows leave their bounds."""
        self.residual = self.residual - self.room.intercept(self.change, self.residual)
        move, curvature = self._move(self._boldness * self.rates * self.residual, self.rates)
        # Barzilai and Borwein's rule takes long steps where the dual is flat.
        self._boldness = float(np.clip(move @ (move / self.rates) / curvature, 1e-3, 1e4))

    def conjugate_step(self, most_products: float) -> None:
        """Move the rows that are between their bounds, towards their own optimum."""
        rates = self.rates * ((self.change > self.room.low) & (self.change < self.room.high))
        if np.count_nonzero(rates) < 2:
            return
        shares = rates / rates.sum()
        error = self.residual - shares @ self.residual
        direction = rates * error
        size = error @ direction
        step = np.zeros(len(rates))
        best_gain = 0.0
        while size > 1e-26 and self.n_products < most_products:
            effect = self._times_kernel(direction) + DAMPING * direction / self.rates
            length = size / (direction @ effect)
            step += length * direction
            best_gain = max(best_gain, length * size)
            if length * size < LEAST_GAIN * best_gain:
                break
            error = error - length * effect
            error -= shares @ error
            earlier_size = size
            size = error @ (rates * error)
            direction = rates * error + size / earlier_size * direction
        for shrinkage in 0.3 ** np.arange(8):  # the bounds may spoil a long step
            before = self.change
            self._move(shrinkage * step, rates, least_length=0.5)
            if self.change is not before:
                return

    def _move(self, step: Floats, rates: Floats, least_length: float = 0.0) -> tuple[Floats, float]:
        """Project a step, and go to the best point along it, unless that is too near."""

        def projected(shift: float) -> Floats:
            return self.room.clip(self.change + step - shift * rates) - self.change

        reach = 2 * np.abs(step / self.rates).max()
        shift = brentq(lambda shift: projected(shift).sum(), -reach, reach, xtol=1e-16, disp=False)
        move = projected(shift)
        effect = self._times_kernel(move)
        curvature = max(float(move @ effect), 1e-200)
        length = min(1.0, float(move @ self.residual) / curvature)
        if length > least_length:
            self.change = self.room.snap(self.change + length * move)
            self.residual = self.residual - length * effect
        return move, curvature

    def _times_kernel(self, coef: Floats) -> Floats:
        self.n_products += 1
        return self.X @ (self.transposed @ coef)
