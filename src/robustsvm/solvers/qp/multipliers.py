"""A working set of the linear kernel, by Newton's method on the weights.

This is the method of multipliers. Given the last round's coefficients, a row's new one is
``clip(coef + stiffness * error)``, where the error is its target less ``x . w + b``. That rounds
the hinge's corner off over a narrow window, and Newton's method finds the ``w`` and ``b`` at which
``w = coef @ X`` and ``sum(coef) = 0``. The window then narrows. The answer is the hinge's own:
coefficients that a round leaves unchanged meet the dual's optimality condition.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lstsq
from scipy.linalg.lapack import dgeqrf, dpotrf, dpotrs, dpstrf
from scipy.optimize import brentq

from robustsvm._utils.typing import Floats, Indices, Matrix
from robustsvm.kernels import linear
from robustsvm.solvers.qp.dual import Box
from robustsvm.solvers.qp.working_set import Part

NARROWING = 5.0
NARROWEST = 1e-9
STIFFEST = 1e15  # beyond this, the penalty on the weights is lost in rounding
MOST_ROUNDS = 20
MOST_STEPS = 200


def best_change(features: Matrix, part: Part) -> Floats:
    """Narrow the window, round by round, until the working set's gap has closed."""
    rows, residual, room, tol, likely_error = part
    features = _in_fewest_columns(features)
    design = np.column_stack([features, np.ones(len(rows))])
    stiffest = STIFFEST / np.einsum("ij,ij->i", design, design)
    change = np.zeros(len(rows))
    model = lstsq(design, residual - likely_error, cond=1e-13, lapack_driver="gelsy")[0]
    window = max(float(np.median(np.abs(likely_error))), tol)
    for _ in range(MOST_ROUNDS):
        stiffness = np.minimum(room.width / window, stiffest)
        change, model = _Round(design, room, stiffness).solve(residual, change, model)
        if room.gap(change, residual - features @ (change @ features)) < tol:
            break
        window = max(window / NARROWING, NARROWEST)
    return change


def _in_fewest_columns(features: Matrix) -> Floats:
    """Return dense rows with the same inner products, and no more columns than rows."""
    if features.shape[1] <= features.shape[0]:
        return features.toarray() if sparse.issparse(features) else features
    gram = linear(features, features)
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    factor, pivots, rank, _ = dpstrf(gram / np.outer(lengths, lengths), lower=True)
    return lengths[:, None] * np.tril(factor)[np.argsort(pivots), :rank]


@dataclass(frozen=True)
class _Round:
    """One round's problem: convex, and quadratic between the points where a row meets a bound."""

    design: Floats  # the features, and a 1 for the intercept
    box: Box
    stiffness: Floats

    def solve(self, targets: Floats, coef: Floats, model: Floats) -> tuple[Floats, Floats]:
        """Return the new coefficients, and the weights followed by the intercept."""
        unclipped = coef + self.stiffness * (targets - self.design @ model)
        for _ in range(MOST_STEPS):
            side = self._side(unclipped)
            gradient = np.append(model[:-1], 0.0) - self.box.clip(unclipped) @ self.design
            step = self._newton_step(gradient, np.flatnonzero(side == 0))
            shift = self.design @ step
            landing = unclipped - self.stiffness * shift
            if np.array_equal(self._side(landing), side):  # one quadratic all the way
                return self.box.clip(landing), model + step
            length = self._best_length(unclipped, step, shift, float(gradient @ step))
            model = model + length * step
            unclipped = unclipped - length * self.stiffness * shift
        return self.box.clip(unclipped), model

    def _side(self, unclipped: Floats) -> NDArray[np.int8]:
        """Return -1 below the box, 0 inside it and 1 above."""
        return (unclipped >= self.box.high).astype(np.int8) - (unclipped <= self.box.low)

    def _newton_step(self, gradient: Floats, inside: Indices) -> Floats:
        """Factor the Hessian, or else its root, if a distant row has ruined its own digits."""
        penalty = np.eye(len(gradient))
        # Only rows inside the box give the intercept any curvature.
        penalty[-1, -1] = 0.0 if len(inside) else np.sqrt(1e-9 * self.stiffness.max())
        rows = np.sqrt(self.stiffness[inside, None]) * self.design[inside]
        hessian = rows.T @ rows + penalty**2
        factor, failure = dpotrf(hessian, clean=False)
        if failure or (factor.diagonal() ** 2 < 1e-10 * hessian.diagonal()).any():
            factor = dgeqrf(np.vstack([rows, penalty]))[0][: len(gradient)]
        return -dpotrs(factor, gradient)[0]

    def _best_length(
        self, unclipped: Floats, step: Floats, shift: Floats, first_slope: float
    ) -> float:
        """Return where along the step the slope is zero. Only rows that move have a say."""
        landing = unclipped - self.stiffness * shift
        moving = np.flatnonzero(self.box.clip(landing) != self.box.clip(unclipped))
        box = self.box[moving]
        unclipped = unclipped[moving]
        shift = shift[moving]
        start = box.clip(unclipped)
        pull = self.stiffness[moving] * shift
        curvature = step[:-1] @ step[:-1]

        def slope(length: float) -> float:
            change = box.clip(unclipped - length * pull) - start
            return float(first_slope + length * curvature - change @ shift)

        if not first_slope < 0 < slope(1.0):
            return 1.0
        return brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-3, disp=False)
