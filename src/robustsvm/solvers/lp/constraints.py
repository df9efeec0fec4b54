"""Linear constraints as `linprog` takes them, and the units in which they are well scaled."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds
from scipy.sparse.linalg import lsqr

from robustsvm._utils.typing import Floats, Matrix
from robustsvm.solvers.arguments import finite_array, finite_matrix

EMPTY = "The polyhedron is empty: no point meets every constraint."
BOUND_WEIGHT = 0.03  # a bound is often just some huge number, so it has little say in the units
NEGLIGIBLE = 1e-3
MOST_REFITS = 5


class Constraints(NamedTuple):
    """``least <= matrix @ x <= most`` and ``low <= x <= high``."""

    matrix: sparse.csr_array
    least: Floats
    most: Floats
    low: Floats
    high: Floats

    def measured(self, origin: Floats, units: Floats) -> "Constraints":
        """Return the constraints on ``(x - origin) / units``, with rows of length 1."""
        matrix = self.matrix @ sparse.diags_array(units)
        lengths = sparse.linalg.norm(matrix, axis=1)
        at_origin = self.matrix @ origin
        return Constraints(
            sparse.csr_array(sparse.diags_array(1 / lengths) @ matrix),
            (self.least - at_origin) / lengths,
            (self.most - at_origin) / lengths,
            (self.low - origin) / units,
            (self.high - origin) / units,
        )


def read_constraints(
    n: int, A_ub: Matrix, b_ub: Any, A_eq: Matrix, b_eq: Any, bounds: Any
) -> Constraints:
    """Gather the arguments of ``scipy.optimize.linprog``, for ``n`` variables."""
    inequalities, limits = _rows("ub", A_ub, b_ub, n)
    equalities, targets = _rows("eq", A_eq, b_eq, n)
    matrix = sparse.vstack([inequalities, equalities], format="csr")
    least = np.append(np.full(len(limits), -np.inf), targets)
    most = np.append(limits, targets)
    # A row of zeros is simply true or false, and HiGHS crashes if there are only such rows.
    used = abs(matrix).sum(axis=1) > 0
    if np.any(~used & ((least > 0) | (most < 0))):
        raise ValueError(EMPTY)
    return Constraints(matrix[used], least[used], most[used], *_bounds(bounds, n))


def natural_units(constraints: Constraints, origin: Floats) -> Floats:
    """Return a unit for each variable, which is the same amount whatever unit it was given in.

    The right-hand sides are one more column, whose variable is the number 1. We scale the rows
    and the columns to bring the entries' logarithms nearest to zero, by least squares.
    """
    matrix, _, most, low, high = constraints
    identity = sparse.eye_array(len(origin))
    sides = np.concatenate([most - matrix @ origin, low - origin, high - origin])
    table = sparse.hstack([sparse.vstack([matrix, identity, identity]), sides[:, None]])
    entries = abs(sparse.csr_array(table)[np.isfinite(sides)]).tocoo()
    entries.eliminate_zeros()
    rows, columns = entries.coords
    logs = np.log(entries.data)
    places = np.tile(np.arange(len(logs)), 2), np.append(rows, entries.shape[0] + columns)
    design = sparse.csr_array((np.ones(2 * len(logs)), places), (len(logs), sum(entries.shape)))

    def fit(weights: Floats) -> Floats:
        weighted = sparse.diags_array(weights) @ design
        return lsqr(weighted, -weights * logs, atol=1e-14, btol=1e-14, conlim=0, iter_lim=2000)[0]

    weights = np.where(rows < len(most), 1.0, BOUND_WEIGHT)
    shifts = fit(weights)
    # An entry that is tiny both in the given units and in the fitted ones only misleads the fit.
    largest = entries.max(axis=1).toarray().ravel()
    tiny = entries.data < NEGLIGIBLE * largest[rows]
    negligible = np.zeros_like(tiny)
    for _ in range(MOST_REFITS):
        newly = tiny & ~negligible & (logs + design @ shifts < np.log(0.01))
        if not newly.any():
            break
        negligible |= newly
        shifts = fit(weights * np.where(negligible, NEGLIGIBLE, 1.0))
    return np.exp(shifts[entries.shape[0] : -1] - shifts[-1])


def _rows(kind: str, A: Matrix, b: Any, n: int) -> tuple[sparse.csr_array, Floats]:
    no_rows, no_limits = (part is None or np.shape(part)[:1] == (0,) for part in (A, b))
    if no_rows and no_limits:
        return sparse.csr_array((0, n)), np.empty(0)
    if A is None or b is None:
        raise ValueError(f"A_{kind} and b_{kind} must be given together.")
    matrix = sparse.csr_array(finite_matrix(f"A_{kind}", A, (None, n)))
    return matrix, finite_array(f"b_{kind}", b, (matrix.shape[0],))


def _bounds(bounds: Any, n: int) -> tuple[Floats, Floats]:
    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    try:
        limits = np.array([] if bounds is None else bounds, dtype=float)  # None becomes NaN
    except (TypeError, ValueError) as error:
        raise ValueError(f"bounds must be pairs (low, high) of numbers or None: {error}") from None
    if limits.size == 0:
        limits = np.array([0.0, np.inf])  # as linprog reads it
    if limits.size != 2 and limits.shape != (n, 2):
        raise ValueError(f"bounds must be one pair (low, high) or {n} of them, got {limits.shape}.")
    limits = np.broadcast_to(limits.reshape(-1, 2), (n, 2))
    low, high = np.where(np.isnan(limits), [-np.inf, np.inf], limits).T
    if np.any((low > high) | (low == np.inf) | (high == -np.inf)):
        raise ValueError(EMPTY)
    return low, high
