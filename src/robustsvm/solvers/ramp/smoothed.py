"""Descents by L-BFGS: on the ramp with the smooth paper's smoothing, or on any other loss."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from robustsvm._utils.typing import Floats
from robustsvm.losses import ramp
from robustsvm.solvers.ramp.starts import Start, lowest
from robustsvm.solvers.smooth.any_loss import SmoothLoss, SmoothLossProblem
from robustsvm.solvers.smooth.margin_loss import MarginLoss
from robustsvm.solvers.smooth.newton import FIRST_SHARPNESS
from robustsvm.solvers.solution import Solution, flat_model

HINGE_TOL = 1e-3  # enough for a start
CORNER_WIDTHS = (0.25, 0.05, 0.01)
CORNER_TOL = 1e-6  # the rounding itself costs more


def smooth_hinge_loss(margins: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the smooth paper's hinge, and its derivative by the margin."""
    shortfall = 1.0 - margins
    decay = np.exp(-np.minimum(FIRST_SHARPNESS * np.abs(shortfall), 40.0))
    losses = np.maximum(shortfall, 0.0) + np.log(1.0 + decay) / FIRST_SHARPNESS
    return losses, -np.where(shortfall > 0, 1.0, decay) / (1.0 + decay)


def smooth_ramp_loss(margins: Floats, y: Floats, cap: float) -> tuple[Floats, Floats]:
    """Return the difference of two smooth hinges that are ``cap`` apart, and its derivative."""
    margins = np.maximum(margins, -cap - 10.0)  # farther out, the hinges would only cancel
    hinge, hinge_slope = smooth_hinge_loss(margins, y)
    excess, excess_slope = smooth_hinge_loss(margins + cap, y)
    return hinge - excess, hinge_slope - excess_slope


def descents(
    problem: SmoothLossProblem,
    loss: SmoothLoss,
    cost: Floats,
    starts: list[Start],
    tol: float,
    max_iter: int,
) -> Iterator[Solution]:
    """Descend on ``loss`` from each start. Costs stand for the smoothed hinge's fit under them."""
    zero = flat_model(len(problem.shift), problem.y, 0.0)
    for start in starts:
        problem.precondition(cost if isinstance(start, Solution) else start)
        if not isinstance(start, Solution):
            start = problem.minimise(smooth_hinge_loss, start, zero, HINGE_TOL, max_iter)
        yield problem.minimise(loss, cost, start, tol, max_iter)


def round_the_corners(
    problem: SmoothLossProblem,
    loss: MarginLoss,
    cost: Floats,
    starts: list[Start],
    tol: float,
    max_iter: int,
) -> Iterator[Solution]:
    """Descend with a loss's corners rounded off ever more tightly, since L-BFGS sticks at one."""
    tol = max(tol, CORNER_TOL)
    widest = partial(loss.rounded, width=CORNER_WIDTHS[0])
    for model in descents(problem, widest, cost, starts, max(tol, 1e-4), max_iter):
        for wider, width in pairwise(CORNER_WIDTHS):
            # Only the rows near a corner give the next problem its curvature.
            _, left = loss.rounded(model.margins - wider, problem.y, wider)
            _, right = loss.rounded(model.margins + wider, problem.y, wider)
            bend = np.abs(right - left) / width + 1e-3 / (1 + cost.mean())
            problem.precondition(cost * bend, first_step=width)
            tighter = partial(loss.rounded, width=width)
            model = problem.minimise(tighter, cost, model, tol, max_iter, most_trials=100)
        yield model


def smoothed_ramp(
    problem: SmoothLossProblem,
    cost: Floats,
    cap: float,
    starts: list[Start],
    tol: float,
    max_iter: int = 1000,
) -> Solution:
    """Descend on the smoothed ramp from each start, and return the best end by the true ramp."""
    ends = []
    for end in descents(problem, partial(smooth_ramp_loss, cap=cap), cost, starts, tol, max_iter):
        objective = problem.squared_norm(end) / 2 + float(cost @ ramp(1.0 - end.margins, cap))
        ends.append(replace(end, objective=objective, path=(objective,)))
    return lowest(ends)
