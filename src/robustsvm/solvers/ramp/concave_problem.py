"""The ramp paper's general problem (23), given as arrays."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from robustsvm._utils.typing import Floats, Mask, Matrix
from robustsvm.losses import hinge
from robustsvm.solvers.arguments import finite_array, finite_matrix, non_negative
from robustsvm.solvers.lp.constraints import read_constraints
from robustsvm.solvers.lp.polyhedron import Polyhedron
from robustsvm.solvers.ramp.hill_detour import ON_KINK, value

ROUNDING = 1e-11  # of the objective, as a share of the terms that are added up in it
EDGE_ENTRIES = 2_000_000  # a walk holds a value of each variable and hinge for each edge

Pair = tuple[float | None, float | None]


@dataclass(frozen=True)
class Minimum:
    """A local minimum of a :class:`ConcaveProblem`, and how the search reached it.

    Attributes
    ----------
    x : ndarray of shape (n,)
        The point, a vertex of the polyhedron.
    objective : float
        The problem's value there.
    path : tuple of float
        The objective after each step of the first descent, and then at each lower minimum.
    n_iter : int
        The steps of the descents that led to those minima.
    """

    x: Floats
    objective: float
    path: tuple[float, ...]
    n_iter: int


class ConcaveProblem:
    """Minimise ``c @ x - weights @ hinge(G @ x + h)`` over a bounded polyhedron.

    The objective is concave and piecewise linear. Call the problem on a point, or on rows of
    points, to get its value. The constraints are given as to ``scipy.optimize.linprog``, but no
    variable has a bound unless you pass ``bounds``. Any matrix may be sparse. The variables, the
    constraints and the costs may be in any units, since they are rescaled inside.

    Parameters
    ----------
    c : array-like of shape (n,)
        The linear part.
    G, h : array-like of shapes (k, n) and (k,)
        The terms inside the k hinges.
    weights : float or array-like of shape (k,), default=1.0
        The hinges' weights. A negative one would not be concave.
    A_ub, b_ub : array-like, optional
        The constraints ``A_ub @ x <= b_ub``.
    A_eq, b_eq : array-like, optional
        The constraints ``A_eq @ x == b_eq``.
    bounds : (low, high) or a list of n such pairs, default=(None, None)
        Limits on the variables. Within a pair, None stands for no limit. As in ``linprog``,
        ``bounds=None`` means ``(0, None)``.

    Raises
    ------
    ValueError
        If the shapes disagree, or the polyhedron is empty or unbounded.
    """

    def __init__(
        self,
        c: ArrayLike,
        G: Matrix,
        h: ArrayLike,
        *,
        weights: ArrayLike = 1.0,
        A_ub: Matrix | None = None,
        b_ub: ArrayLike | None = None,
        A_eq: Matrix | None = None,
        b_eq: ArrayLike | None = None,
        bounds: ArrayLike | Pair | list[Pair] | None = (None, None),
    ) -> None:
        self.c = finite_array("c", c, (None,))
        n = len(self.c)
        if n == 0:
            raise ValueError("c is empty, so the problem has no variables.")
        self.G = _compact(finite_matrix("G", G, (None, n)))
        self.h = finite_array("h", h, (self.G.shape[0],))
        self.weights = non_negative("weights", weights, len(self.h))
        self.polyhedron = Polyhedron(read_constraints(n, A_ub, b_ub, A_eq, b_eq, bounds))
        self.units = self.polyhedron.units
        self.on_kink = ON_KINK * (abs(self.G) @ self.units)
        self._G_transposed = _compact(self.G.T)  # which takes longer to make than to multiply by

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "polyhedron" not in state:  # pickled by 0.4.0, with the limits in the last columns
            ub, eq = vars(self).pop("_inequalities"), vars(self).pop("_equalities")
            rows = {"A_ub": ub[:, :-1], "b_ub": ub[:, -1], "A_eq": eq[:, :-1], "b_eq": eq[:, -1]}
            ConcaveProblem.__init__(self, self.c, self.G, self.h, weights=self.weights, **rows)

    def __call__(self, x: ArrayLike) -> Floats:
        return value(self, np.asarray(x, dtype=float))

    def descend(self, start: ArrayLike | Minimum | None = None) -> Minimum:
        """Take DC steps from ``start``, which need not be feasible, until one gains nothing.

        Of a :class:`Minimum` only the point is used, so it may come from another problem. By
        default, start where the linear part is least.
        """
        if isinstance(start, Minimum):
            start = start.x
        point = None if start is None else finite_array("start", start, self.c.shape)
        return self.cold_copy().descend_from(point)

    def cold_copy(self) -> Self:
        """Return the problem with its own LP solver, so that no search affects another's ties."""
        twin = copy(self)
        twin.polyhedron = copy(self.polyhedron)
        return twin

    def descend_from(self, point: Floats | None) -> Minimum:
        active = np.zeros(len(self.h), dtype=bool) if point is None else self._active(point)
        x = self.minimise(active)
        path = [float(self(x))]
        while True:
            after = self.minimise(self._active(x))
            if self(after) >= path[-1] - self.rounding(x):
                return Minimum(x, path[-1], tuple(path), n_iter=len(path) + 1)
            x = after
            path.append(float(self(x)))

    def _active(self, point: Floats) -> Mask:
        """A hinge on its kink counts as active, since that may earn a gain and risks none."""
        return self.parts(point)[1] >= -self.on_kink

    def point(self, optimum: Minimum) -> Floats:
        return optimum.x

    def rounding(self, point: Floats) -> float:
        weights = self.weights * self._active(point)
        slopes = np.abs(self.c) + abs(self._G_transposed) @ weights
        size = slopes @ np.abs(point) + weights @ np.abs(self.h)
        if size == 0:  # nothing is rounded here, but the walk still needs a level below the point
            size = (np.abs(self.c) + abs(self._G_transposed) @ self.weights) @ self.units
        return ROUNDING * float(size)

    def parts(self, points: Floats) -> tuple[Floats, Floats]:
        terms = (self.G @ points.reshape(-1, points.shape[-1]).T).T
        return points @ self.c, terms.reshape(*points.shape[:-1], len(self.h)) + self.h

    def gradient(self, active: Mask) -> Floats:
        return self.c - self._G_transposed @ (self.weights * active)

    def minimise(self, active: Mask) -> Floats:
        return self.polyhedron.lowest(self.gradient(active))

    def violation(self, points: Floats) -> Floats:
        return self.polyhedron.violation(points)

    def edges(self, optimum: Minimum) -> tuple[Floats, Floats]:
        vertex = self.minimise(self._active(optimum.x))
        directions, _ = self.polyhedron.edges(self._most_edges)
        reach = np.abs((vertex - self.polyhedron.origin) / self.units).max(initial=1.0)
        return vertex, reach * directions.toarray()

    def neighbours(self, piece: Mask) -> Iterator[Mask]:
        """Yield the other pieces that touch p at the ends of the edges from this one's minimum."""
        _, terms = self.parts(self.minimise(piece))
        directions, lengths = self.polyhedron.edges(self._most_edges)
        slopes = sparse.coo_array(directions @ self._G_transposed)
        edge, hinges = slopes.coords
        ends = terms[hinges] + slopes.data * lengths[edge]
        refunds = self.weights[hinges] * (hinge(ends) - hinge(terms[hinges]))
        rises = lengths * (directions @ self.c) - np.bincount(edge, refunds, len(lengths))

        switches = (ends > self.on_kink[hinges]) != piece[hinges]
        edge, hinges = edge[switches], hinges[switches]
        leading_elsewhere = np.unique(edge)
        for each in leading_elsewhere[np.argsort(rises[leading_elsewhere], kind="stable")]:
            neighbour = piece.copy()
            neighbour[hinges[edge == each]] ^= True
            yield neighbour

    @property
    def _most_edges(self) -> int:
        return 1 + EDGE_ENTRIES // (sum(self.G.shape) + len(self.polyhedron.scaled.most))


def _compact(matrix: Matrix) -> Matrix:
    """Return the matrix as sparse or dense, whichever is quicker to multiply by."""
    matrix = sparse.csr_array(matrix)
    n_rows, n_columns = matrix.shape
    return matrix if n_rows * n_columns > 10_000 + 5 * matrix.nnz else matrix.toarray()
