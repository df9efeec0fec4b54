"""Losses that are the hinge less a convex function."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import check_number
from robustsvm.losses import hinge
from robustsvm.solvers.arguments import finite_array
from robustsvm.solvers.solution import ZERO_MARGIN

FAR = np.geomspace(4, 100, 20)
# Where a loss is checked. The hinge's corner, 0, is not among them.
PROBES = np.concatenate([-FAR[::-1], np.linspace(-3.9, 3.9, 156), FAR])
ROUNDING = 1e-7

OfShortfalls = Callable[[Floats], Floats]


class DCLoss:
    """The loss ``hinge(t) - h(t)`` of the shortfall ``t = 1 - margin``, for a convex ``h``.

    Call it on shortfalls to get their losses.

    Parameters
    ----------
    h : callable
        The convex function. It takes the array of all the rows' shortfalls, and returns an array.
        So it may treat each row differently.
    slope : callable
        The derivative of ``h``, likewise. At a corner, any value between the two slopes will do.
        It must lie between 0 and 1: above 1, a worse mistake would cost less.

    Raises
    ------
    ValueError
        If the functions are not of this form. They are tried at shortfalls from -100 to 100. If
        dividing by a constant would cure them, the message gives the constant.
    """

    def __init__(self, h: OfShortfalls, slope: OfShortfalls) -> None:
        self.h = h
        self.slope = slope
        if self._is_alike_for_all_rows():
            self._check_form(n_rows=1)

    def __call__(self, t: ArrayLike) -> Floats:
        return hinge(t) - np.asarray(self.h(np.array(t, dtype=float)), dtype=float)

    @staticmethod
    def ramp(cap: ArrayLike = 1.0) -> "DCLoss":
        """Return the ramp, whose ``h`` is ``hinge(t - cap)``. At its corner the slope is 1/2.

        Give one ``cap``, or one for each row.
        """
        if np.ndim(cap) == 0:
            check_number("cap", np.asarray(cap).item())
        elif finite_array("cap", cap, (None,)).min(initial=np.inf) <= 0:
            raise ValueError("cap must be positive for every row.")
        return _Ramp(np.array(cap, dtype=float).squeeze())

    def check_rows(self, n_rows: int) -> None:
        """A loss that differs from row to row can be checked only once the rows are known."""
        if not self._is_alike_for_all_rows():
            self._check_form(n_rows)

    def _is_alike_for_all_rows(self) -> bool:
        with suppress(IndexError, ValueError):  # as a mask of the rows raises, for example
            return all(np.size(function(np.ones(1))) == 1 for function in (self.h, self.slope))
        return False

    def _check_form(self, n_rows: int) -> None:
        heights = _tabulate("h", self.h, PROBES, n_rows)
        slopes = _tabulate("slope", self.slope, PROBES, n_rows)
        fault = _fault(heights, slopes)
        if fault is not None:
            raise ValueError(
                f"{fault}. The loss is hinge(t) - h(t), where t is 1 less the margin. "
                f"{self._cure(heights, slopes)}LossSVC takes a loss in any form."
            )

    def _cure(self, heights: Floats, slopes: Floats) -> str:
        """Say how to rescale a loss that is of the right form but for a constant factor."""
        ends = np.array([-1e-12, 1e-12, 1e9])
        with np.errstate(all="ignore"), suppress(ValueError):
            before, after, far_out = _tabulate("slope", self.slope, ends, slopes.shape[1])
            # The loss may bend upwards only at 0, and there by no more than the hinge does.
            factor = _rounded_up(np.max(1.0 + before - after))
            hinges, steps = hinge(PROBES)[:, None], 1.0 * (PROBES > 0)[:, None]
            if factor > 1 and not _fault(
                hinges - (hinges - heights) / factor, steps - (steps - slopes) / factor
            ):
                return (
                    f"This loss is too steep: divide it by {factor:g}, so that h(t) is "
                    f"hinge(t) - loss(t) / {factor:g}, and multiply C by {factor:g}. "
                )
            factor = _rounded_up(far_out.max())
            if 1 < factor < 2 * slopes.max() and not _fault(heights / factor, slopes / factor):
                return (
                    f"If you mean the loss {factor:g} * hinge(t) - h(t), divide h and slope by "
                    f"{factor:g}, and multiply C by {factor:g}. "
                )
        return ""


class _Ramp(DCLoss):
    def __init__(self, cap: Floats) -> None:
        self.cap = cap
        self.h = partial(_beyond, cap=cap)
        self.slope = partial(_slope_beyond, cap=cap)

    def __call__(self, t: ArrayLike) -> Floats:
        # For a very distant row, the two hinges would cancel to 0.
        return np.clip(np.asarray(t, dtype=float), 0.0, self.cap)

    def check_rows(self, n_rows: int) -> None:
        if self.cap.shape not in [(), (n_rows,)]:
            raise ValueError(f"The loss has {self.cap.size} caps, but there are {n_rows} rows.")


def subgradient(margins: Floats, cap: Floats | float = 1.0) -> Floats:
    """Return beta: 1 on the ramp's flat part, 0 off it, and the paper's 1/2 at the corner."""
    corner = 1.0 - cap
    at_corner = np.abs(margins - corner) <= ZERO_MARGIN
    return np.where(at_corner, 0.5, margins < corner)


def _beyond(t: Floats, cap: Floats) -> Floats:
    return hinge(t - cap)


def _slope_beyond(t: Floats, cap: Floats) -> Floats:
    return subgradient(1.0 - np.asarray(t), cap)


RAMP = DCLoss.ramp()


def _tabulate(name: str, function: OfShortfalls, shortfalls: Floats, n_rows: int) -> Floats:
    """Return a line for each shortfall, with the function's values when every row has it."""
    try:
        lines = [np.asarray(function(np.full(n_rows, t)), dtype=float) for t in shortfalls]
    except (IndexError, ValueError) as error:
        raise ValueError(f"{name}(t) failed on the shortfalls of {n_rows} rows: {error}") from error
    for line in lines:
        if line.shape != (n_rows,):
            raise ValueError(f"{name}(t) must have the shape of t, with a number for each row.")
    return finite_array(f"{name}(t)", lines, (len(shortfalls), n_rows))


def _fault(heights: Floats, slopes: Floats) -> str | None:
    """Between two points, a convex function's chord is steeper than one slope and not the other."""
    chords = np.diff(heights, axis=0) / np.diff(PROBES)[:, None]
    bends = np.diff(chords, axis=0, prepend=-np.inf)
    faults = {
        "h must be convex, but it bends downwards": bends < -ROUNDING,
        "slope must be the derivative of h, but it is not": (
            (chords < slopes[:-1] - ROUNDING) | (chords > slopes[1:] + ROUNDING)
        ),
        "The slope of h must lie between 0 and 1, but it does not": (
            np.abs(slopes - 0.5) > 0.5 + ROUNDING
        ),
    }
    for fault, where in faults.items():
        if where.any():
            nearest_zero = min(PROBES[np.flatnonzero(where.any(axis=1))], key=abs)
            return f"{fault} near t = {round(nearest_zero, 1) + 0.0:g}"
    return None


def _rounded_up(factor: float) -> float:
    """Keep four digits. A larger factor cures the loss too, and a smaller one does not."""
    unit = 10.0 ** (math.floor(math.log10(max(factor, 1.0))) - 3)
    return math.ceil(factor / unit - 1e-5) * unit
