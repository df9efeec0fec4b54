"""Checks for the lab on Newton's method and the filter."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from scipy.special import expit

from robustsvm._book.labs.feedback import (
    Attempt,
    AttemptError,
    agree,
    check,
    compare,
    describe,
    in_time,
    numbers,
    pair,
    problems,
    show,
    truth_values,
)
from robustsvm._utils.typing import Floats
from robustsvm.losses import smooth_hinge

FEATURES = np.array([[2.0, 1.0], [0.5, 1.0], [-1.0, 1.0], [0.8, 1.0], [-2.5, 1.0]])
LABELS = np.array([1.0, 1.0, -1.0, -1.0, -1.0])
E = LABELS[:, None] * FEATURES
C = 3.0
SHARPNESS = 5.0
QUOTA = 12  # not a multiple of five
HALVING = "Halve d inside the loop, and work out P(z + d) afresh each time."
AT_REST = (
    "At the minimum the two sides of Armijo's rule are equal, and equality meets the rule. "
    "Halve d only while the left side is strictly greater: use >, not >=."
)
ARMIJO = (
    "Halve d for just as long as P(z + d) > P(z) + 1e-4 * (g @ d). Both sides change with d, so "
    "work out g @ d afresh each time."
)
SHARES = (0.8e-4, 1.2e-4)  # to either side of Armijo's 1e-4
CASE = f"E = {show(E)}, C = {C:g} and sharpness {SHARPNESS:g}"


@check
def derivatives(attempt: Attempt) -> str:
    z = np.array([0.6, -0.2])
    g, H = pair(attempt(z.copy(), E.copy(), C, SHARPNESS), "g, H")
    case = f"For z = {show(z)}, {CASE}"
    pull, bend = _loss_derivatives(z)
    mistakes = {
        "The penalty adds z to the gradient.": -pull,
        "A shortfall is 1 - E @ z, so the chain rule brings a minus sign.": z + pull,
        "C multiplies the loss's gradient.": z - pull / C,
        "The sigmoid takes the sharpness times the shortfall.": z - C * expit(1 - E @ z) @ E,
        "The sigmoid takes the shortfall, not the margin.": z - C * expit(SHARPNESS * E @ z) @ E,
    }
    compare("g", g, z - pull, mistakes, case)

    identity = np.eye(len(z))
    mistakes = {
        "The penalty adds the identity matrix to the Hessian.": bend,
        "Add the identity matrix, `np.eye`, rather than 1 to every entry.": 1 + bend,
        "The chain rule brings out a factor of the sharpness.": identity + bend / SHARPNESS,
        "C multiplies the loss's Hessian.": identity + bend / C,
    }
    compare("H", H, identity + bend, mistakes, case)
    for z, table, price, sharpness in _smooth_problems():
        g, H = pair(attempt(z.copy(), table.copy(), price, sharpness), "g, H")
        case = describe(z=z, E=table, C=price, sharpness=sharpness)
        pull, bend = _loss_derivatives(z, table, price, sharpness)
        compare("g", g, z - pull, {}, case)
        size = {"The identity matrix must have the size of z.": bend + 1}
        compare("H", H, np.eye(len(z)) + bend, size, case)
    return "those are the gradient and the Hessian."


@check
def newton_step(attempt: Attempt) -> str:
    # A whole step will do from the first point. From the second it must be halved twice or more.
    for z in (np.array([0.9, -0.4]), np.array([0.0, 0.0])):
        pull, bend = _loss_derivatives(z)
        d = np.linalg.solve(np.eye(len(z)) + bend, pull - z)
        right = _armijo_step(z, E, C, SHARPNESS)
        mistakes = {
            "You did not move. The direction solves H d = -g, with a minus sign.": z,
            "You went uphill. The direction solves H d = -g, with a minus sign.": z - d,
            "The whole step overshoots here. Halve it until Armijo's rule holds.": z + d,
            "Try the whole step first, and go on halving for as long as the rule fails.": z + d / 2,
            "Return the new point, not the step.": right - z,
        }
        answer = in_time(HALVING, attempt, z.copy(), E.copy(), C, SHARPNESS)
        compare("the new z", answer, right, mistakes, f"From z = {show(z)}, with {CASE}")
    # The lab goes on stepping after the minimum is reached.
    for _ in range(30):
        answer = in_time(AT_REST, attempt, answer, E.copy(), C, SHARPNESS)
    if not agree(_loss_derivatives(answer)[0], answer):
        raise AttemptError("Thirty of your steps should reach the minimum, but they do not.")
    # With one row, the whole step gains the share 1/C - 1/2 of the gain that g promises.
    close_calls = [(np.zeros(1), np.ones((1, 1)), 1 / (0.5 + share), 50.0) for share in SHARES]
    for z, table, price, sharpness in [*close_calls, *_smooth_problems()]:
        answer = in_time(ARMIJO, attempt, z.copy(), table.copy(), price, sharpness)
        right = _armijo_step(z, table, price, sharpness)
        if not agree(numbers("the new z", answer, z.shape), right):
            case = describe(z=z, E=table, C=price, sharpness=sharpness)
            raise AttemptError(f"{ARMIJO}\n{case}, the new z should be {show(right)}.")
    return "the step goes downhill, even where the bowl misleads."


def _smooth_problems() -> Iterator[tuple[Floats, Floats, float, float]]:
    """Yield z, E, C and the sharpness. At the largest prices a step must be halved many times."""
    for rng, n_rows, width in problems():
        price = 10.0 ** rng.randint(-1, 7)
        yield rng.normal(size=width), rng.normal(size=(n_rows, width)), price, rng.uniform(1, 30)


def _armijo_step(z: Floats, table: Floats, price: float, sharpness: float) -> Floats:
    def height(point: Floats) -> float:
        return point @ point / 2 + price * smooth_hinge(1 - table @ point, sharpness).sum()

    pull, bend = _loss_derivatives(z, table, price, sharpness)
    whole = np.linalg.solve(np.eye(len(z)) + bend, pull - z)
    steps = (whole / 2**n_halvings for n_halvings in count())
    return z + next(d for d in steps if height(z + d) <= height(z) + 1e-4 * (z - pull) @ d)


@check
def paper_filter(attempt: Attempt) -> str:
    rng = np.random.RandomState(0)
    _check_filter(attempt, rng.normal(size=(100, 3)), QUOTA, rng)
    for rng, size, width in problems():
        _check_filter(attempt, rng.normal(size=(3 * size, width)), rng.randint(3 * size), rng)
    return "the worst rows leave, a fifth of the quota at a time."


def _check_filter(attempt: Attempt, table: Floats, quota: int, rng: np.random.RandomState) -> None:
    """Hand the filter a step of our own, which sees the rows that it is given."""
    iterates = [np.zeros(table.shape[1])]
    kept = np.ones(len(table), dtype=bool)

    def step(z: Any, rows: Any) -> Floats:
        number = len(iterates)
        if number > 5:
            raise AttemptError("Take five steps only. The lab finishes the fit afterwards.")
        if not agree(numbers("z", z, iterates[0].shape), iterates[-1]):
            raise AttemptError("Start at z = 0, and give each step the z that the last returned.")
        _check_rows(number, np.asarray(rows), table[kept], quota)

        # Any step will serve. This one turns enough to change the order of the slacks.
        iterates.append(rng.normal(size=table.shape[1:]))
        worst_first = np.argsort(np.where(kept, table @ iterates[-1], -np.inf))
        kept[worst_first[: quota * number // 5]] = False
        return iterates[-1].copy()

    given = in_time("Take five steps only.", attempt, step, table.copy(), quota)
    answer = numbers("kept", given, kept.shape)
    truth_values("kept", given)
    if len(iterates) <= 5:
        raise AttemptError(f"Call `step` five times. You called it {len(iterates) - 1}.")
    if agree(answer, ~kept):
        raise AttemptError("Return True for the rows that stay, not for those that go.")
    if not agree(answer, kept):
        raise AttemptError(
            f"After the fifth step, remove the rest of the quota, by their slacks. Of {len(table)} "
            f"rows {kept.sum()} should stay, and you keep {answer.sum():g}."
        )


def _check_rows(number: int, rows: Floats, remaining: Floats, quota: int) -> None:
    if rows.shape == remaining.shape:
        if agree(np.sort(rows, axis=0), np.sort(remaining, axis=0)):
            return
        hint = (
            "Remove the rows with the largest slacks at the new z, and let none return. Mind "
            "that a position in E[kept] is not a position in E."
        )
        raise AttemptError(f"{hint}\nStep {number} was given the right number of rows, but others.")
    if number == 1:
        hint = "Step first, and then rank: at z = 0 all the slacks are equal."
    elif len(rows) < len(remaining):
        hint = "Too many have gone. After step t, quota * t // 5 rows have gone in all."
    else:
        hint = (
            "Too few have gone. Pass only the rows that remain, and do not spend the quota on "
            "rows that have already left. After step t, quota * t // 5 have gone in all."
        )
    raise AttemptError(
        f"{hint}\nWith a quota of {quota}, step {number} should get {len(remaining)} rows, "
        f"not {len(rows)}."
    )


def _loss_derivatives(
    z: Floats, table: Floats = E, price: float = C, sharpness: float = SHARPNESS
) -> tuple[Floats, Floats]:
    """Return the summed pull of the rows, and the Hessian of their loss."""
    slope = expit(sharpness * (1 - table @ z))
    curvature = sharpness * slope * (1 - slope)
    return price * slope @ table, price * (table.T * curvature) @ table
