"""Row screening: which rows a large LP needs as variables.

At the optimum, a row off the margin has its v at a known bound, so pivots need not see it. We keep
the rows near the margin of the best model so far, and a thinning sample of the farther ones. A
sampled row's range is stretched to stand for the rows left out around it. That gives the small
LP the large one's curvature, so it steps towards the optimum as Newton's method would. Nothing
approximate survives: `Screening.agrees` accepts only a solution that is optimal for every row.
Portnoy and Koenker (1997) set far rows aside like this for least absolute deviations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustsvm._utils.typing import Floats, Mask

ON_MARGIN = 1e-6


class Screen(NamedTuple):
    working: Mask
    resting: Floats  # v for the rows left out
    lower: Floats
    upper: Floats


class Screening:
    """The `Screen` of one solve, and when it changes.

    It is either a plain subsample, or *focused* on the margin of a model. ``draws`` holds a fixed
    uniform number for each row, so that successive screens overlap, and ``budget`` tells how many
    working rows the LP can afford at present.
    """

    def __init__(
        self,
        margins: Floats,
        lower: Floats,
        upper: Floats,
        *,
        draws: Floats,
        budget: Callable[[], int],
    ) -> None:
        self._lower = lower
        self._upper = upper
        self._draws = draws
        self._budget = budget
        self._widening = 1
        if margins.any():
            self.focus(margins)
        else:  # there is no model yet
            self._subsample()

    @property
    def complete(self) -> bool:
        """Whether every row is working."""
        return bool(self.screen.working.all())

    def focus(self, margins: Floats) -> None:
        """Work on the rows near a model's margin, and rest the others where that model has them."""
        self._focused = True
        resting = np.where(margins < 1.0, self._upper, self._lower)
        self.screen = self._pick(resting, distance=np.abs(1.0 - margins))

    def retreat(self) -> None:
        """The resting rows asked too much. Take a wider subsample, which is feasible at v = 0."""
        self._widening *= 2
        self._subsample()

    def refocus(self, margins: Floats, *, improved: bool, exhausted: bool) -> bool:
        """Move to the best model's ``margins`` if it is time, and tell whether it was.

        A focused screen follows every gain. Any screen moves once its LP is ``exhausted``.
        """
        follows_gain = improved and self._focused
        if not (exhausted or follows_gain):
            return False
        if not improved:
            # Widening whenever progress stops ends, at worst, with every row working.
            self._widening *= 2
        self.focus(margins)
        return True

    def agrees(self, v: Floats, margins: Floats) -> bool:
        """Check complementary slackness on every row, against the true bounds."""
        if self.complete:
            return True
        least = np.where(margins < 1.0 - ON_MARGIN, self._upper, self._lower)
        most = np.where(margins > 1.0 + ON_MARGIN, self._lower, self._upper)
        slack = 1e-8 * (self._upper - self._lower)
        return bool(np.all((v >= least - slack) & (v <= most + slack)))

    def _subsample(self) -> None:
        self._focused = False
        n_rows = len(self._draws)
        self.screen = self._pick(resting=np.zeros(n_rows), distance=np.ones(n_rows))

    def _pick(self, resting: Floats, distance: Floats) -> Screen:
        """Keep every row within some reach, and each other with chance ``reach / distance``."""
        n_rows = len(self._draws)
        n_working = self._widening * self._budget()
        if 2 * n_working >= n_rows:
            return Screen(np.ones(n_rows, dtype=bool), resting, self._lower, self._upper)
        drawn_distance = self._draws * distance
        reach = max(np.partition(drawn_distance, n_working)[n_working], ON_MARGIN)
        stands_for = np.maximum(distance / reach, 1.0)
        lower = resting + stands_for * (self._lower - resting)
        upper = resting + stands_for * (self._upper - resting)
        return Screen(drawn_distance <= reach, resting, lower, upper)
