"""A loss as its paper prints it, checked, and given the slope that L-BFGS needs."""

from collections.abc import Callable
from inspect import signature

import numpy as np

from robustsvm._utils.typing import Floats

STEP = 1e-5  # of the central difference, relative to the margin
NEAR = np.concatenate([np.linspace(0, 4, 81)[1:], np.geomspace(4, 100, 21)[1:]])
PROBES = np.concatenate([-NEAR[::-1], [0.0], NEAR])  # the margins at which a loss must be finite
FAR = 100 * 2.0 ** np.arange(40)
HUGE = 1e50


class MarginLoss:
    """A `SmoothLoss` made from ``function(margins)`` or ``function(margins, labels)``.

    Its values are the function's less their ``floor``, divided by their ``scale``. So a descent
    goes the same way whatever constant is added to the loss, or moved between it and ``C``.
    A printed formula such as ``log(1 + exp(-u))`` overflows far out, and goes on straight there.
    """

    def __init__(self, function: Callable[..., Floats]) -> None:
        if not callable(function):
            raise ValueError(
                "loss must be a function of the margins, such as lambda u: 1 - np.tanh(u), "
                f"got {function!r}."
            )
        self._function = function
        self._takes_labels = _takes_two_arguments(function)
        values = self._for_both_labels(PROBES)
        _check_finite(values, PROBES)
        self.depends_on_class = not np.array_equal(*values)
        self.floor = float(values.min())
        self.scale = _scale(values)
        self._reach = (-self._farthest_finite(-FAR), self._farthest_finite(FAR))
        self._check_shape(values)
        # Over a step a tenth as long, a curve bends a hundredth as much, and a corner a tenth.
        self.has_corners = self._sharpest_bend(1e-3) > self._sharpest_bend(1e-2) / 40 + 1e-9

    def __call__(self, margins: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return the losses and their slopes, both from a step to either side."""
        held = np.clip(margins, *self._reach)
        step = STEP * (1.0 + np.abs(held))
        above = self._evaluate(held + step, y)
        below = self._evaluate(held - step, y)
        slopes = (above - below) / (2 * step)
        losses = (above + below) / 2 + slopes * (margins - held)
        _check_finite(losses, margins)
        return (losses - self.floor) / self.scale, slopes / self.scale

    def rounded(self, margins: Floats, y: Floats, width: float) -> tuple[Floats, Floats]:
        """Return the losses and slopes of a quadratic spline, whose knots are ``width`` apart."""
        held = np.clip(margins, *self._reach)
        knot = np.round(held / width)
        before, at, after = (self._evaluate(width * (knot + side), y) for side in (-1, 0, 1))
        offset = held / width - knot
        bend = before - 2 * at + after
        rise = (after - before) / 2
        slopes = (rise + bend * offset) / width
        losses = at + rise * offset + bend * (offset**2 / 2 + 1 / 8) + slopes * (margins - held)
        _check_finite(losses, margins)
        return (losses - self.floor) / self.scale, slopes / self.scale

    def values(self, margins: Floats, y: Floats) -> Floats:
        """Return the function's own values."""
        continued = self(margins, y)[0] * self.scale + self.floor
        held = np.clip(margins, *self._reach)
        return np.where(held == margins, self._evaluate(held.copy(), y), continued)

    def _evaluate(self, margins: Floats, y: Floats) -> Floats:
        arguments = (margins, y.copy()) if self._takes_labels else (margins,)
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self._function(*arguments), dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "loss must take an array of margins, of any length. Write np.maximum, np.minimum, "
                f"np.where and np.exp in place of max, min, if and math.exp. It said: {error}"
            ) from error
        if values.shape != y.shape:
            raise ValueError(
                f"loss must return one value for each margin, but for {len(y)} margins it "
                f"returned the shape {values.shape}. Do not sum or average them."
            )
        return values

    def _for_both_labels(self, margins: Floats) -> Floats:
        ones = np.ones(len(margins))
        return np.stack([self._evaluate(margins.copy(), sign * ones) for sign in (-1, 1)])

    def _sharpest_bend(self, step: float) -> float:
        values = self._for_both_labels(np.arange(-5, 5, step)) / self.scale
        return float(np.abs(np.diff(values, 2)).max())

    def _farthest_finite(self, margins: Floats) -> float:
        usable = (np.abs(self._for_both_labels(margins)) < HUGE * self.scale).all(axis=0)
        return 0.99 * float(FAR[max(np.cumprod(usable).sum() - 1, 0)])

    def _check_shape(self, values: Floats) -> None:
        for label in (-1.0, 1.0):
            for side in (-1.0, 1.0):
                far, _ = self(side * np.array([1e2, 1e4, 1e6]), np.full(3, label))
                earlier_fall, later_fall = -np.diff(far)
                if later_fall > max(0.9 * earlier_fall, 1e-3):
                    raise ValueError(
                        f"loss has no floor: it keeps falling as the margin goes to "
                        f"{side * np.inf:+}, so one row could outweigh all the others."
                    )
        wrong_less_right = (values - values[:, ::-1])[:, (PROBES < 0) & (PROBES > -4)]
        if wrong_less_right.sum() <= 1e-9 * self.scale:
            raise ValueError(
                "loss must charge a negative margin more than a positive one. If it takes the "
                "shortfall, as those in robustsvm.losses do, pass lambda u: loss(1 - u)."
            )
        between_probes = PROBES + 0.001 * np.pi  # jumps tend to lie at round numbers
        if not any(self(between_probes, np.full(len(PROBES), sign))[1].any() for sign in (-1, 1)):
            raise ValueError("loss is flat apart from jumps, so no descent can follow it.")


def _takes_two_arguments(function: Callable[..., Floats]) -> bool:
    """Tell whether a second argument is required. One with a default is a setting of the loss."""
    try:
        signature(function).bind(PROBES)
    except ValueError:  # a compiled function has no signature
        return False
    except TypeError:
        return True
    return False


def _scale(values: Floats) -> float:
    """Return the loss's mean slope between the margins -1 and 1, which is 1 for the hinge."""
    near_zero = np.ptp(values[:, np.abs(PROBES) <= 1], axis=1).mean() / 2
    return float(near_zero or np.ptp(values) or 1.0)


def _check_finite(values: Floats, margins: Floats) -> None:
    if not np.isfinite(values).all():
        bad = margins[np.nonzero(~np.isfinite(values))[-1]]
        raise ValueError(
            f"loss is not finite at the margin {min(bad, key=abs):.3g}. It must be finite from "
            "-100 to 100. If an exponential overflows, use np.logaddexp or scipy.special.expit."
        )
