"""Algorithm 2 of the ramp paper: hill detouring, a level-set walk for any problem of form (23)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np

from robustsvm._utils.typing import Floats, Mask
from robustsvm.solvers.solution import Report, Solution, silent

if TYPE_CHECKING:
    from robustsvm.solvers.ramp.concave_problem import Minimum

PAPER_STEPS = 50
LONGEST_EXTENSION = 1e6  # the paper's theta_0
ON_KINK = 1e-9

Optimum = TypeVar("Optimum", "Minimum", Solution)


class Landscape(Protocol[Optimum]):
    """What the walk needs of a problem: minimise ``p = linear - weights @ max(hinges, 0)``.

    ``linear`` and ``hinges`` are affine in the point. A set M of ``active`` hinges picks one
    linear piece of p, the paper's (27). Points may be stacked in rows.
    """

    weights: Floats
    units: Floats  # of each coordinate, in which the walk measures distances
    on_kink: Floats  # for each hinge, the size up to which its term counts as zero

    def parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Return ``linear`` and ``hinges``."""

    def gradient(self, active: Mask) -> Floats:
        """Return the gradient of a piece."""

    def minimise(self, active: Mask) -> Floats:
        """Return a point of the polyhedron at which a piece is least."""

    def violation(self, points: Floats) -> Floats:
        """Return the largest violation of a constraint, our stand-in for the paper's distance."""

    def rounding(self, point: Floats) -> float:
        """Return a change of p, near a point, that may be nothing but rounding."""

    def descend_from(self, point: Floats) -> Optimum:
        """Return the local minimum below a point."""

    def point(self, optimum: Optimum) -> Floats:
        """Return the point at which a local minimum lies."""

    def edges(self, optimum: Optimum) -> tuple[Floats, Floats]:
        """Return the vertex at a local minimum, and the directions of its edges."""


@dataclass(frozen=True)
class Step:
    """One step of a walk, which solves the paper's LP (26).

    Attributes
    ----------
    candidate : int
        The number of the walker. One sets out from each edge that reaches the level set.
    point : ndarray of shape (n,)
        Where it stands, on the level set.
    active : ndarray of bool, shape (k,)
        The hinges that are switched on there. They pick one linear piece of the objective.
    target : ndarray of shape (n,)
        Where it heads: the point of that piece's level plane that is nearest the polyhedron.
    feasible : ndarray of shape (n,)
        The point of the polyhedron that is nearest that plane.
    escaped : bool
        Whether ``feasible`` is at or below the level.
    """

    candidate: int
    point: Floats
    active: Mask
    target: Floats
    feasible: Floats
    escaped: bool


def walk_and_descend(
    problem: Landscape[Optimum],
    optimum: Optimum,
    max_detours: int = PAPER_STEPS,
    epsilon: float = 1e-6,
    *,
    callback: Callable[[Step], object] | None = None,
    report: Report = silent,
    out_of_time: Callable[[], bool] = lambda: False,
) -> Optimum:
    """Walk from a local minimum, and descend from each escape, until a walk fails."""
    while max_detours and not out_of_time():
        vertex, directions = problem.edges(optimum)
        least_gain = max(epsilon, problem.rounding(vertex))
        for step in islice(walk(problem, vertex, directions, least_gain), max_detours):
            if callback is not None:
                callback(step)
            if step.escaped:
                break
            if out_of_time():
                return optimum
        else:  # the printed algorithm would repeat a failed walk for ever
            return optimum
        found = problem.descend_from(step.feasible)
        if found.objective >= optimum.objective:  # the gain was only rounding
            return optimum
        optimum = improve(optimum, found, report)
    return optimum


def improve(optimum: Optimum, found: Optimum, report: Report) -> Optimum:
    """Move to a better local optimum, and keep the path that led there."""
    report(f"escaped to a local optimum with objective {found.objective:.8g}")
    path = (*optimum.path, found.objective)
    return replace(found, path=path, n_iter=optimum.n_iter + found.n_iter)


def value(problem: Landscape, points: Floats) -> Floats:
    """Return p."""
    linear, hinges = problem.parts(points)
    return linear - np.maximum(hinges, 0.0) @ problem.weights


def gamma_extensions(
    problem: Landscape, vertex: Floats, directions: Floats, level: float
) -> Floats:
    """Follow each direction from ``vertex`` to ``p = level`` (Definition 6), if it gets there.

    The paper bisects. p is concave and piecewise linear, so Newton's method from the far end
    lands on the root exactly, in a few steps.
    """
    linear, hinges = problem.parts(vertex)
    linear_ahead, hinges_ahead = problem.parts(vertex + directions)
    linear_slope = linear_ahead - linear
    hinge_slopes = hinges_ahead - hinges
    length = np.full(len(directions), LONGEST_EXTENSION)
    for _ in range(100):
        active = hinges + length[:, None] * hinge_slopes > 0
        weights = problem.weights * active
        height = linear - weights @ hinges - level
        fall = (weights * hinge_slopes).sum(axis=1) - linear_slope
        root = np.divide(height, fall, out=length.copy(), where=fall > 0)
        if np.all(root >= length):
            break
        length = np.minimum(length, root)
    reached = length < LONGEST_EXTENSION
    return vertex + length[reached, None] * directions[reached]


def closest_pair(problem: Landscape, active: Mask, level: float) -> tuple[Floats, Floats]:
    """Solve LP (26): the nearest points of a piece's level plane and of the polyhedron.

    If the piece, with gradient a, is least at a feasible point with value v, the smallest
    max-norm distance is ``max(v - level, 0) / |a|_1``. So (26) costs one DC step. Where the
    plane cuts the polyhedron we return that minimiser twice: it is at least as good an escape.
    """
    feasible = problem.minimise(active)
    linear, hinges = problem.parts(feasible)
    excess = linear - (problem.weights * active) @ hinges - level
    gradient = problem.gradient(active) * problem.units
    steepness = np.abs(gradient).sum() or 1.0  # a flat piece points nowhere
    distance = max(float(excess), 0.0) / steepness
    on_plane = feasible - distance * np.sign(gradient) * problem.units
    return on_plane, feasible


def walk(problem: Landscape, vertex: Floats, directions: Floats, epsilon: float) -> Iterator[Step]:
    """Walk the level set just below ``vertex``, until an escape or until no candidate is left."""
    level = float(value(problem, vertex)) - epsilon
    points = gamma_extensions(problem, vertex, directions, level)
    distance = problem.violation(points)
    visited: set[bytes] = set()
    while np.isfinite(distance).any():
        # Rounded, so that ties go to the first candidate on every machine.
        candidate = int(np.argmin(np.round(distance, 9)))
        point = points[candidate].copy()
        _, hinges = problem.parts(point)
        pieces = _pieces_at(hinges, problem.on_kink)
        unvisited = (piece for piece in pieces if piece.tobytes() not in visited)
        active = next(unvisited, None)
        if active is None:
            distance[candidate] = np.inf
            continue
        visited.add(active.tobytes())
        target, feasible = closest_pair(problem, active, level)
        escaped = bool(value(problem, feasible) <= level)
        yield Step(candidate, point, active, target, feasible, escaped)
        if escaped:
            return
        _, target_hinges = problem.parts(target)
        theta = _share_on_piece(active, hinges, target_hinges, problem.on_kink)
        points[candidate] += theta * (target - point)
        distance[candidate] = problem.violation(points[candidate])


def _share_on_piece(active: Mask, hinges: Floats, target_hinges: Floats, on_kink: Floats) -> float:
    """Return the share of the way to a target for which p stays on the ``active`` piece."""
    change = target_hinges - hinges
    crossing = np.where(active, change < -on_kink, change > on_kink)
    first_crossing = np.min(-hinges[crossing] / change[crossing], initial=1.0)
    return max(float(first_crossing), 0.0)


def _pieces_at(hinges: Floats, on_kink: Floats) -> Iterator[Mask]:
    """Yield each M that a point allows: its positive hinges, and any subset of the zero ones."""
    zeros = np.flatnonzero(np.abs(hinges) <= on_kink)
    for size in range(len(zeros), -1, -1):
        for subset in combinations(zeros, size):
            active = hinges > on_kink
            active[list(subset)] = True
            yield active
