"""Iterated local search on a concave problem: switch a few hinges, and descend again."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol

import numpy as np

from robustsvm._utils.typing import Floats, Mask
from robustsvm.solvers.ramp.hill_detour import Landscape, Optimum, improve
from robustsvm.solvers.solution import Report, silent

MOST_SWITCHED = 2  # of the active hinges, and likewise of the others
MOST_REMEMBERED = 1_000_000  # pieces, so that a search of hours does not fill the memory


class Round(NamedTuple):
    """How to search from the best minimum, until ``patience`` restarts in a row gain nothing."""

    patience: int
    neighbour_share: float  # of the restarts; the others switch hinges at random
    temperature: float  # the mean rise that is accepted, as a share of the mean rise that is met


class Neighbourhood(Landscape[Optimum], Protocol):
    def neighbours(self, piece: Mask) -> Iterator[Mask]:
        """Yield pieces that lie next to this one's minimum, the most promising first."""


class Place(NamedTuple):
    """A point, the piece that touches p there, and p."""

    point: Floats
    piece: Mask
    height: float


class Restarts(Generic[Optimum]):
    """Restart from a working minimum, which may drift uphill as in simulated annealing."""

    def __init__(
        self,
        problem: Neighbourhood[Optimum],
        rng: np.random.RandomState,
        out_of_time: Callable[[], bool],
        epsilon: float = 0.0,
        report: Report = silent,
    ) -> None:
        self.problem: Neighbourhood[Optimum] = problem
        self.rng = rng
        self.out_of_time = out_of_time
        self.epsilon = epsilon
        self.report = report
        self.tried: set[int] = set()

    def improve(self, optimum: Optimum) -> Optimum:
        """Return the lowest minimum found when the time is up."""
        n_hinges = len(self.problem.weights)
        # Neighbours serve best if there are many hinges. If there are few, each rules many
        # variables, and no single edge shows what switching it would gain.
        along_edges = Round(min(2 * n_hinges, 300), neighbour_share=0.85, temperature=0.5)
        at_random = Round(150, neighbour_share=0.0, temperature=0.1)
        while not self.out_of_time():
            optimum = self._round(optimum, along_edges)
            optimum = self._round(optimum, at_random)
            if len(self.tried) > MOST_REMEMBERED:
                self.tried.clear()
        return optimum

    def _round(self, optimum: Optimum, settings: Round) -> Optimum:
        problem = self.problem
        best = current = self._place(problem.point(optimum))
        least_gain = max(self.epsilon, problem.rounding(best.point))
        neighbours = problem.neighbours(current.piece)
        total_rise = 0.0
        n_rises = failures = 0
        while failures < settings.patience and not self.out_of_time():
            failures += 1
            piece = None
            if self.rng.random() < settings.neighbour_share:
                piece = next((each for each in neighbours if _key(each) not in self.tried), None)
            found = self._descend(self._switch(current.piece) if piece is None else piece)

            rise = found.height - current.height
            if rise > least_gain:
                total_rise += rise
                n_rises += 1
            allowed = self.rng.exponential(settings.temperature * total_rise / max(n_rises, 1))
            if rise <= allowed and not np.array_equal(found.piece, current.piece):
                current = found
                neighbours = problem.neighbours(current.piece)
            if found.height < best.height - least_gain:
                best = found
                failures = 0
                lower = problem.descend_from(found.point)
                if lower.objective < optimum.objective:
                    optimum = improve(optimum, lower, self.report)
        return optimum

    def _switch(self, piece: Mask) -> Mask:
        """Switch a few hinges off and a few on, and at least one in all."""
        n_off, n_on = divmod(self.rng.randint(1, (MOST_SWITCHED + 1) ** 2), MOST_SWITCHED + 1)
        switched = piece.copy()
        switched[self.rng.permutation(np.flatnonzero(piece))[:n_off]] = False
        switched[self.rng.permutation(np.flatnonzero(~piece))[:n_on]] = True
        return switched

    def _descend(self, piece: Mask) -> Place:
        """Take DC steps from a piece, and remember each piece on the way."""
        self.tried.add(_key(piece))
        place = self._place(self.problem.minimise(piece))
        while not np.array_equal(place.piece, piece) and not self.out_of_time():
            piece = place.piece
            self.tried.add(_key(piece))
            after = self._place(self.problem.minimise(piece))
            if after.height >= place.height:
                break
            place = after
        return place

    def _place(self, point: Floats) -> Place:
        linear, hinges = self.problem.parts(point)
        height = linear - np.maximum(hinges, 0.0) @ self.problem.weights
        return Place(point, hinges > self.problem.on_kink, float(height))


def _key(piece: Mask) -> int:
    return hash(piece.tobytes())
