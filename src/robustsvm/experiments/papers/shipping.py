"""Two kinds of concave problem from outside the papers, and their mixed-integer form."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats
from robustsvm.solvers import ConcaveProblem


class Shipping(NamedTuple):
    """Depots supply shops. Each load, ``loads @ x``, pays a surcharge on its first units.

    The variables are the amounts sent, from the first depot to each shop, then from the second.
    """

    prices: Floats  # of a unit on each route
    supply: Floats
    demand: Floats
    loads: sparse.csr_array
    surcharges: Floats  # on each of a load's first units
    first_units: float
    largest_loads: Floats

    def problem(self) -> ConcaveProblem:
        sent, received = _totals(len(self.supply), len(self.demand))
        return ConcaveProblem(
            self.prices + self.surcharges @ self.loads,
            self.loads,
            np.full(len(self.surcharges), -self.first_units),
            weights=self.surcharges,
            A_ub=sent,
            b_ub=self.supply,
            A_eq=received,
            b_eq=self.demand,
            bounds=(0, None),
        )

    def solve_milp(self, time_limit: float) -> tuple[float, float]:
        """Return the best cost that SciPy's ``milp`` finds, and its bound on the least.

        A load earns a refund on the units beyond its first ones if its binary switch is on. The
        two rows that say so are the convex hull of that choice, given the largest possible load.
        """
        n_loads, n_routes = self.loads.shape
        sent, received = _totals(len(self.supply), len(self.demand))
        identity = sparse.eye_array(n_loads)
        most_refunded = sparse.diags_array(np.maximum(self.largest_loads - self.first_units, 0.0))
        matrix = sparse.block_array(
            [  # the amounts, the refunded units and the switches
                [received, None, None],
                [sent, None, None],
                [-self.loads, identity, self.first_units * identity],
                [None, identity, -most_refunded],
            ]
        )
        most = np.concatenate([self.demand, self.supply, np.zeros(2 * n_loads)])
        least = np.append(self.demand, np.full(len(most) - len(self.demand), -np.inf))
        is_switch = np.arange(n_routes + 2 * n_loads) >= n_routes + n_loads
        problem = self.problem()
        result = milp(
            np.concatenate([problem.c, -self.surcharges, np.zeros(n_loads)]),
            integrality=is_switch,
            bounds=Bounds(0.0, np.where(is_switch, 1.0, np.inf)),
            constraints=LinearConstraint(matrix, least, most),
            options={"time_limit": time_limit},
        )
        # Scored afresh, since an unfinished search may not have claimed every refund.
        return float(problem(result.x[:n_routes])), result.mip_dual_bound


def transport(n_depots: int, n_shops: int, seed: int) -> Shipping:
    """The first two units on each route are dear, which is nearly a fixed charge for using it."""
    rng = stream(seed, "transport")
    demand = rng.uniform(10, 50, n_shops)
    supply = rng.uniform(1, 3, n_depots)
    supply *= 1.05 * demand.sum() / supply.sum()
    n_routes = n_depots * n_shops
    return Shipping(
        prices=rng.uniform(3, 8, n_routes),
        supply=supply,
        demand=demand,
        loads=sparse.eye_array(n_routes, format="csr"),
        surcharges=rng.uniform(25, 100, n_routes),
        first_units=2.0,
        largest_loads=np.minimum.outer(supply, demand).ravel(),
    )


def facility_location(n_depots: int, n_shops: int, seed: int) -> Shipping:
    """The first five units from each depot are dear, which is nearly a charge for opening it."""
    rng = stream(seed, "facility location")
    demand = rng.uniform(5, 35, n_shops)
    supply = rng.uniform(1, 3, n_depots)
    supply *= 3 * demand.sum() / supply.sum()
    distances = cdist(rng.random((n_depots, 2)), rng.random((n_shops, 2)))
    return Shipping(
        prices=10 * distances.ravel(),
        supply=supply,
        demand=demand,
        loads=_totals(n_depots, n_shops)[0],
        surcharges=rng.uniform(4, 8, n_depots) * np.sqrt(supply),
        first_units=5.0,
        largest_loads=supply,
    )


def _totals(n_depots: int, n_shops: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the matrices that add up what each depot sends, and what each shop receives."""
    sent = sparse.kron(sparse.eye_array(n_depots), np.ones((1, n_shops)), format="csr")
    received = sparse.kron(np.ones((1, n_depots)), sparse.eye_array(n_shops), format="csr")
    return sent, received
