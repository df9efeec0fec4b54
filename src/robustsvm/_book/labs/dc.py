"""Checks for the lab on the DC loop."""

from collections.abc import Callable
from itertools import accumulate, chain, repeat
from typing import Any

import numpy as np

from robustsvm import reference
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
    returned,
    show,
)
from robustsvm._utils.typing import Floats
from robustsvm.kernels import rbf
from robustsvm.losses import hinge, ramp
from robustsvm.solvers.ramp.dc_loss import subgradient

MARGINS = np.array([-2.0, -0.25, 0.0, 0.4, 1.0, 3.0])
C = 10.0

Model = tuple[Floats, Floats]  # alpha and the margins


@check
def objective(attempt: Attempt) -> str:
    alpha = np.array([0.0, 2.0, 0.0, 0.5, 0.0, 0.0])
    penalty = alpha.sum()
    losses = ramp(1 - MARGINS)
    mistakes = {
        "That is the hinge: cap each row's loss at 1.": penalty + C * hinge(1 - MARGINS).sum(),
        "The loss takes the shortfall 1 - u, not the margin.": penalty + C * ramp(MARGINS).sum(),
        "No loss may fall below 0.": penalty + C * np.minimum(1 - MARGINS, 1).sum(),
        "Sum the losses, rather than average them.": penalty + C * losses.mean(),
        "C multiplies the losses.": penalty + losses.sum(),
        "The penalty, the sum of alpha, is missing.": C * losses.sum(),
    }
    answer = attempt(alpha.copy(), MARGINS.copy(), C)
    case = f"For alpha = {show(alpha)}, u = {show(MARGINS)} and C = {C:g}"
    compare("F", answer, _objective(alpha, MARGINS), mistakes, case)
    for rng, n_rows, _ in problems():
        alpha = rng.exponential(size=n_rows)
        u = rng.normal(0.5, 1.5, n_rows)
        price = rng.uniform(0.1, 20)
        answer = attempt(alpha.copy(), u.copy(), price)
        compare("F", answer, _objective(alpha, u, price), {}, describe(alpha=alpha, u=u, C=price))
    return "no row pays more than C."


@check
def write_off(attempt: Attempt) -> str:
    beta = subgradient(MARGINS)
    mistakes = {
        "A margin of exactly 0 gets 1/2.": MARGINS < 0,
        "A margin of exactly 0 gets 1/2, not 1.": MARGINS <= 0,
        "Only a negative margin is written off, not every margin below 1.": MARGINS < 1,
        "The corner is at a margin of 0, not of 1.": subgradient(MARGINS - 1),
        "You wrote off the rows that the model gets right.": 1 - beta,
    }
    compare("beta", attempt(MARGINS.copy()), beta, mistakes, f"For u = {show(MARGINS)}")
    for rng, n_rows, _ in problems():
        u = rng.randint(-3, 4, n_rows) * 10.0 ** rng.randint(-3, 2, n_rows)
        compare("beta", attempt(u.copy()), subgradient(u), {}, describe(u=u))
    return "the misclassified rows are written off."


@check
def dc_step(attempt: Attempt) -> str:
    """An LP can have many optima, so judge the model by its value."""
    K, y = _table()
    A = np.outer(y, y) * K
    beta = subgradient(reference.lpsvm(K, y, C).margins)
    alpha, u = pair(attempt(A, y, C, beta.copy()), "alpha.value, u.value")
    if alpha is None or u is None:
        raise AttemptError(_why_unsolved(attempt, K, y))
    if hasattr(alpha, "value") or hasattr(u, "value"):
        raise AttemptError("Return the solved numbers: `alpha.value` and `u.value`.")

    def bound(alpha: Floats, u: Floats) -> float:
        return float(alpha.sum() + C * (hinge(1 - u).sum() + beta @ u))

    def bound_at(optimum: reference.Optimum) -> float:
        return bound(np.abs(optimum.coef), optimum.margins)

    mistakes = {
        "That is the plain LPSVM: add C * (beta @ u).": bound_at(reference.lpsvm(K, y, C)),
        "C multiplies beta @ u too.": bound_at(reference.dc_step(K, y, C, beta / C)),
        "Add beta @ u, rather than subtract it.": bound_at(reference.dc_step(K, y, C, -beta)),
        "C is missing from the objective.": bound_at(reference.dc_step(K, y, 1, beta)),
    }
    reached = bound(numbers("alpha", alpha, y.shape), numbers("u", u, y.shape))
    least = reference.dc_step(K, y, C, beta).objective
    compare("the bound G at your model", reached, least, mistakes, "On a table of 30 rows")
    for rng, half, width in problems(n_each=1):
        y = np.repeat([1.0, -1.0], half)
        X = rng.normal(size=(len(y), width)) + y[:, None]
        beta = rng.choice([0.0, 0.0, 0.0, 0.5, 1.0], len(y))
        _check_step(attempt, rbf(X, X, 0.3), y, rng.uniform(2, 30), beta)
    return "your model minimises the bound."


def _check_step(attempt: Attempt, K: Floats, y: Floats, price: float, beta: Floats) -> None:
    A = np.outer(y, y) * K
    alpha, u = pair(attempt(A.copy(), y.copy(), price, beta.copy()), "alpha.value, u.value")
    alpha = numbers("alpha", alpha, y.shape)
    u = numbers("u", u, y.shape)
    if np.ptp((u - A @ alpha) * y) > 1e-5:
        raise AttemptError("Return alpha first, and then the margins u of that same model.")
    reached = alpha.sum() + price * (hinge(1 - u).sum() + beta @ u)
    least = reference.dc_step(K, y, price, beta).objective
    compare("the bound G at your model", reached, least, {}, describe(y=y, C=price, beta=beta))


def _why_unsolved(attempt: Attempt, K: Floats, y: Floats) -> str:
    """With beta = 0 the step is the LPSVM, which tells the possible causes apart."""
    alpha, u = attempt(np.outer(y, y) * K, y, C, np.zeros(len(y)))
    if alpha is None or u is None:
        return "A value is None, so the LP was not solved. Call `.solve()`, and minimise."
    if not agree(np.sum(alpha) + C * hinge(1 - u).sum(), reference.lpsvm(K, y, C).objective):
        return "Your LP has no minimum. Give it its constraint, c >= 1 - u, and price each c at C."
    return (
        "Your LP has no minimum, because its term in beta is wrong. `beta @ u` is already a sum "
        "over the rows, so add it once, outside `cp.sum`, and multiply it by C."
    )


@check
def descend(attempt: Attempt) -> str:
    K, y = _table()

    def solve(beta: Floats) -> Model:
        optimum = reference.dc_step(K, y, C, beta)
        return np.abs(optimum.coef), optimum.margins

    path = _check_descent(attempt, solve(np.zeros(len(y))), solve, C)
    for rng, n_rows, n_gains in problems(n_each=1):
        price = rng.uniform(0.5, 5)
        solve_by_script = _scripted(rng, n_rows, n_gains - 1, price)
        _check_descent(attempt, solve_by_script(np.zeros(n_rows)), solve_by_script, price)
    return f"F falls through {show(path)}, and stops."


def _scripted(
    rng: np.random.RandomState, n_rows: int, n_gains: int, price: float
) -> Callable[[Floats], Model]:
    """Return steps that gain much, then just enough to go on, and from there on too little."""
    gains = chain([0.0], rng.uniform(0.1, 3, n_gains), [1.3e-6], repeat(0.8e-6))
    heights = (20 + price * n_rows - fall for fall in accumulate(gains))

    def solve(beta: Floats) -> Model:
        u = rng.normal(size=n_rows)
        return np.full(n_rows, (next(heights) - price * ramp(1 - u).sum()) / n_rows), u

    return solve


def _check_descent(
    attempt: Attempt, start: Model, solve: Callable[[Floats], Model], price: float
) -> list[float]:
    """Hand the loop a step of our own, which sees what it is asked."""
    models = [start]

    def step(beta: Any) -> Model:
        beta = numbers("beta", beta, start[1].shape)
        if not agree(beta, subgradient(models[-1][1])):
            raise AttemptError(
                f"Step {len(models)} was given the wrong beta. Work it out afresh each time, "
                "from the latest model's margins."
            )
        if len(models) > 1 and np.diff([_objective(*each, price) for each in models[-2:]]) > -1e-6:
            raise AttemptError("Your loop never stops, though a step gained less than 1e-6.")
        models.append(solve(beta))
        return models[-1]

    answer = returned(in_time("Call `step` inside it.", attempt, step, *start, price))
    if not isinstance(answer, list):
        raise AttemptError("Return a list of pairs (alpha, u), beginning with the start.")
    heights = np.array([_objective(*model, price) for model in models])
    if len(heights) < 2 or heights[-2] - heights[-1] > 1e-6:
        raise AttemptError("Your loop stopped while F was still falling.")
    path = [_objective(*pair(model, "[(alpha, u), ...]"), price) for model in answer]
    if len(path) != len(heights) - 1 or not np.allclose(path, heights[:-1], rtol=0, atol=1e-9):
        raise AttemptError(
            "List the start and each model that lowers F, but not the last step, which gains "
            f"nothing.\nF along the list should be {show(heights[:-1])}, but is {show(path)}."
        )
    return path


def _objective(alpha: Floats, u: Floats, price: float = C) -> float:
    return float(alpha.sum() + price * ramp(1 - u).sum())


def _table() -> tuple[Floats, Floats]:
    """Return the kernel matrix and labels of a table on which a descent takes several steps."""
    y = np.resize([1.0, -1.0], 30)
    X = np.random.RandomState(6).normal(size=(30, 2)) + np.outer(y, [1.0, 0.0])
    y[:4] *= -1
    return rbf(X, X, 0.1), y
