"""The ramp-LPSVM as the concave problem (22), whose points are ``xi = (alpha, b, c)``."""

import numpy as np

from robustsvm._utils.limits import check_memory
from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.kernels import blocks
from robustsvm.losses import hinge
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.ramp.dc import descend
from robustsvm.solvers.ramp.dc_loss import subgradient
from robustsvm.solvers.ramp.hill_detour import ON_KINK
from robustsvm.solvers.solution import Solution

MOST_NEW_CENTRES = 500  # edges that raise an alpha from zero; the flattest ones are followed


class ConcaveForm:
    """A `Landscape` on a live LP. p is the objective in units of one row's cost."""

    def __init__(self, lp: HingeLP, max_iter: int = 1000) -> None:
        self.lp = lp
        self.max_iter = max_iter
        self.n_centres = lp.kernel.shape[1]
        self.penalty = 1.0 / lp.cost.mean()
        self.weights = lp.cost * self.penalty
        self.units = np.ones(self.n_centres + 1 + len(lp.y))
        self.on_kink = np.full(len(lp.y), ON_KINK)

    def point(self, solution: Solution) -> Floats:
        """Return a model's xi. The paper's ``c = max(-u, 0)`` would be infeasible."""
        slack = hinge(1.0 - solution.margins)
        return np.concatenate([np.abs(solution.coef), [solution.intercept], slack])

    def model(self, point: Floats) -> Solution:
        """Return the model at a point xi, for a descent to start from."""
        alpha, margins, _ = self._split(point)
        return Solution(alpha * self.lp.signs, float(point[self.n_centres]), margins, np.nan)

    def descend_from(self, point: Floats) -> Solution:
        return descend(self.lp, self.model(point), self.max_iter)

    def rounding(self, point: Floats) -> float:
        return 0.0  # p is of the order of the rows' number, so any usual epsilon is far above it

    def _split(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return alpha, the margins and c."""
        alpha, intercept, slack = np.split(points, [self.n_centres, self.n_centres + 1], axis=-1)
        scores = self.lp.kernel.dot((alpha * self.lp.signs).T).T + intercept
        return alpha, scores * self.lp.y, slack

    def parts(self, points: Floats) -> tuple[Floats, Floats]:
        alpha, margins, slack = self._split(points)
        return self.penalty * alpha.sum(axis=-1) + slack @ self.weights, -margins

    def gradient(self, active: Mask) -> Floats:
        pull = self.weights * active * self.lp.y
        on_alpha = self.penalty + self.lp.signs * self.lp.kernel.transposed_dot(pull)
        gradient = np.concatenate([on_alpha, [pull.sum()], self.weights])
        return np.where(np.abs(gradient) < 1e-10, 0.0, gradient)  # its signs steer the walk

    def minimise(self, active: Mask) -> Floats:
        return self.point(self.lp.solve(active.astype(float)))

    def violation(self, points: Floats) -> Floats:
        alpha, margins, slack = self._split(points)
        return np.concatenate([-alpha, hinge(1.0 - margins) - slack], axis=-1).max(axis=-1)

    def edges(self, optimum: Solution) -> tuple[Floats, Floats]:
        """Return the simplex vertex at a local optimum, and the directions of its edges.

        An edge releases one constraint of the basis and keeps the others tight: an alpha leaves
        zero, or a row leaves the margin, outwards or inwards. The remaining edges only raise
        some c_i, along which p rises for ever.
        """
        lp = self.lp
        beta = subgradient(optimum.margins)
        vertex = self.point(lp.solve(beta))
        held, basic = lp.dual.basis()
        entering = self._flattest_outside(basic)
        n_edges = len(entering) + 2 * len(held)
        check_memory(6.0 * n_edges * len(vertex), "Hill detouring", "Use search='dc'")

        # The basic unknowns make up for an entering one, or move one held row out or in.
        effect = self._effect_on_margins(held)
        inverse = np.linalg.pinv(effect[:, basic])
        directions = np.zeros((n_edges, len(vertex)))
        directions[np.arange(len(entering)), entering] = 1.0
        directions[:, basic] = np.hstack([-inverse @ effect[:, entering], inverse, -inverse]).T

        # c_i follows 1 - u_i where that constraint is in the basis, and stays 0 elsewhere.
        inside_margin = lp.dual.v > (0.5 - beta) * lp.cost
        follows = np.tile(inside_margin, (n_edges, 1))
        follows[:, held] = False
        inward_edges = np.arange(n_edges - len(held), n_edges)
        follows[inward_edges, held] = True
        _, margin_slopes, _ = self._split(directions)
        directions[:, self.n_centres + 1 :] = -margin_slopes * follows
        return vertex, directions

    def _flattest_outside(self, basic: Indices) -> Indices:
        """Return the unknowns outside the basis along which the objective rises most slowly."""
        outside = np.setdiff1d(np.arange(self.n_centres + 1), basic)
        prices = np.append(self.lp.pricing.prices, np.inf)  # so that b is never passed over
        flattest_first = outside[np.argsort(-prices[outside], kind="stable")]
        return np.sort(flattest_first[:MOST_NEW_CENTRES])

    def _effect_on_margins(self, rows: Indices) -> Floats:
        """Return how each alpha, and then b, moves the margins of ``rows``."""
        effect = np.ones((len(rows), self.n_centres + 1))
        for part in blocks(len(rows), self.n_centres):
            effect[part, :-1] = self.lp.kernel.rows(rows[part]) * self.lp.signs
        effect *= self.lp.y[rows, None]
        return effect
