"""A bounded polyhedron, over which one warm HiGHS model minimises one cost after another."""

from functools import cached_property
from typing import Any

import numpy as np
from highspy import HighsModelStatus
from scipy import sparse
from scipy.sparse.linalg import splu

from robustsvm._utils.typing import Floats, Indices
from robustsvm.solvers.lp.constraints import EMPTY, Constraints, natural_units
from robustsvm.solvers.lp.highs import OPTIONS, add_constraints, add_variables, new_model

PRIMAL_SIMPLEX = 4  # new costs leave the last vertex feasible
DEAREST = 1e6  # the largest cost that HiGHS is given
UNBOUNDED = (
    "The polyhedron is unbounded, so the objective may have no minimum. Add constraints, or give "
    "bounds=(low, high)."
)


class Polyhedron:
    """Points and gradients come and go in the caller's units, and HiGHS sees neither.

    Its tolerances are absolute, so it works on ``(x - origin) / units``.
    """

    def __init__(self, constraints: Constraints) -> None:
        self.given = constraints
        self.origin = np.clip(0.0, constraints.low, constraints.high)
        self.units = natural_units(constraints, self.origin)
        self.scaled = constraints.measured(self.origin, self.units)
        self._magnitudes = abs(self.scaled.matrix)
        self._columns = np.arange(len(self.units), dtype=np.int32)
        self.lowest(np.zeros(len(self.units)))  # which refuses an empty polyhedron
        self._check_bounded()

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle starts cold, with a model of its own."""
        return {name: value for name, value in vars(self).items() if name != "_highs"}

    @cached_property
    def _highs(self) -> Any:
        matrix, least, most, low, high = self.scaled
        highs = new_model(sum(matrix.shape))
        highs.setOptionValue("simplex_strategy", PRIMAL_SIMPLEX)
        add_variables(highs, np.zeros(len(low)), low, high)
        add_constraints(highs, matrix, least, most)
        return highs

    def lowest(self, gradient: Floats) -> Floats:
        """Return a vertex at which ``gradient @ x`` is least."""
        highs = self._highs
        highs.changeColsCost(len(gradient), self._columns, _near_one(gradient * self.units))
        point = self._solve()
        if point is None:  # start afresh, with all the safeguards that HiGHS has by default
            highs.resetOptions()
            for option in ("output_flag", "small_matrix_value"):
                highs.setOptionValue(option, OPTIONS[option])
            highs.clearSolver()
            point = self._solve()
        if point is None:
            raise ValueError(_failure(highs.getModelStatus()))
        # Rounding must not move a variable off its bound.
        x = self.origin + point * self.units
        x = np.where(point <= self.scaled.low, self.given.low, x)
        return np.where(point >= self.scaled.high, self.given.high, x)

    def _solve(self) -> Floats | None:
        """Return the scaled optimum, if each row holds to within the rounding of its own terms."""
        self._highs.run()
        if self._highs.getModelStatus() != HighsModelStatus.kOptimal:
            return None
        matrix, least, most, low, high = self.scaled
        point = np.array(self._highs.getSolution().col_value).clip(low, high)
        sums = matrix @ point
        sizes = np.abs(point)
        rounding = 1e-7 * (self._magnitudes @ sizes) + 1e-9 * min(sizes.max(), 1.0) + 1e-15
        return point if (np.maximum(sums - most, least - sums) <= rounding).all() else None

    def violation(self, points: Floats) -> Floats:
        """Return how far each point lies beyond the constraint that it breaks most, in `units`."""
        matrix, least, most, low, high = self.scaled
        points = (points - self.origin) / self.units
        sums = (matrix @ points.T).T
        of_rows = np.maximum(sums - most, least - sums).max(axis=-1, initial=-np.inf)
        return np.maximum(of_rows, np.maximum(points - high, low - points).max(axis=-1))

    def edges(self, most_edges: int) -> tuple[sparse.csr_array, Floats]:
        """Return the edges at the last vertex: their directions, as rows, and their lengths.

        Each releases one inequality of the basis. If there are too many, those along which the
        last cost rises most slowly are kept. At a degenerate vertex some have the length 0.
        """
        system, floor, ceiling = self._standard_form
        solution = self._highs.getSolution()
        values = np.array(solution.col_value + solution.row_value)
        basic = self._basic_unknowns()
        movable = floor < ceiling
        movable[basic] = False
        released = np.flatnonzero(movable)
        if len(released) > most_edges:
            rises = np.abs(solution.col_dual + solution.row_dual)[released]
            released = np.sort(released[np.argsort(rises, kind="stable")[:most_edges]])
        way = np.where(ceiling - values < values - floor, -1.0, 1.0)[released]

        # The basic unknowns make up for the released one.
        responses = -splu(system[:, basic]).solve(system[:, released].toarray()) * way
        responding, edge = np.nonzero(np.abs(responses) > 1e-11)
        rates = np.append(responses[responding, edge], way)
        unknown = np.append(basic[responding], released)
        edge = np.append(edge, np.arange(len(released)))

        room = np.where(rates > 0, ceiling[unknown], floor[unknown]) - values[unknown]
        lengths = np.full(len(released), np.inf)
        np.minimum.at(lengths, edge, np.maximum(room / rates, 0.0))
        n = len(self.units)
        edge, unknown, rates = (part[unknown < n] for part in (edge, unknown, rates))
        entries = rates * self.units[unknown], (edge, unknown)
        return sparse.csr_array(entries, shape=(len(released), n)), lengths

    @cached_property
    def _standard_form(self) -> tuple[sparse.csc_array, Floats, Floats]:
        """The equations and limits on the simplex method's unknowns: variables, then rows' sums."""
        matrix, least, most, low, high = self.scaled
        system = sparse.hstack([matrix, -sparse.eye_array(len(most))], format="csc")
        return system, np.append(low, least), np.append(high, most)

    def _basic_unknowns(self) -> Indices:
        _, basic = self._highs.getBasicVariables()
        return np.where(basic < 0, len(self.units) - 1 - basic, basic)  # row i is listed as -1 - i

    def _check_bounded(self) -> None:
        """Along an endless ray some slack grows for ever, or else only free variables move."""
        matrix, least, _, low, high = self.scaled
        free = np.isinf(low) & np.isinf(high)
        if free.any() and np.linalg.matrix_rank(matrix[:, free].toarray()) < free.sum():
            raise ValueError(UNBOUNDED)
        total_slack = 1.0 * np.isinf(high) - np.isinf(low) - matrix.T @ (1.0 * np.isinf(least))
        self.lowest(-total_slack / self.units)


def _near_one(costs: Floats) -> Floats:
    """Bring the typical cost to 1, so that one prohibitive cost does not drown the others."""
    sizes = np.abs(costs[costs != 0])
    if not len(sizes):
        return costs
    return costs / max(np.exp(np.log(sizes).mean()), sizes.max() / DEAREST)


def _failure(status: HighsModelStatus) -> str:
    if status == HighsModelStatus.kInfeasible:
        return EMPTY
    if status in (HighsModelStatus.kUnbounded, HighsModelStatus.kUnboundedOrInfeasible):
        return UNBOUNDED
    return (
        "HiGHS found no point that keeps to the constraints. They may all but contradict each "
        "other, or differ in size by more than any change of units can mend."
    )
