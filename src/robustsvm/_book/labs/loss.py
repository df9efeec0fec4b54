"""Checks for the lab on a loss of one's own."""

import numpy as np
from scipy.special import expit

from robustsvm._book.labs.feedback import Attempt, check, compare, describe, problems
from robustsvm._utils.typing import Floats


@check
def squared_error(attempt: Attempt) -> str:
    for rng, n_rows, _ in problems():
        u = rng.normal(size=n_rows).round(2)
        u[0] = -abs(u[0])  # a loss near zero would print as zero
        steepness = round(rng.uniform(0.3, 4), 1)
        other = expit(-steepness * u)
        mistakes = {
            "Square the other label's probability, not this label's.": (1 - other) ** 2,
            "The square is missing.": other,
            "Subtract from 1 first, and then square.": 1 - (1 - other) ** 2,
            "The steepness multiplies the margin, inside `expit`.": expit(-u) ** 2,
        }
        case = describe(u=u, steepness=steepness)
        compare("the losses", attempt(u.copy(), steepness), other**2, mistakes, case)
    return "no row pays more than 1."


@check
def price_of_wrong_sign(attempt: Attempt) -> str:
    for rng, n_scores, _ in problems():
        scores = np.append(rng.normal(0, 2, n_scores).round(1), rng.choice([0.0, -0.5]))
        p = round(rng.uniform(0.55, 0.95), 2)
        for name, loss in LOSSES.items():
            risks = np.array([np.dot([p, 1 - p], loss(np.array([t, -t]))) for t in scores])
            swapped = np.array([np.dot([1 - p, p], loss(np.array([t, -t]))) for t in scores])
            negative = min(risks[scores < 0], default=np.inf)
            wrong = min(risks[scores <= 0])
            mistakes = {
                "A score of exactly 0 counts as wrong too: use <=.": negative - min(risks),
                "Subtract the least risk of all.": wrong,
                "The label is +1 with the probability p, and its margin is the score.": (
                    min(swapped[scores <= 0]) - min(swapped)
                ),
                "Subtract the other way round.": min(risks) - wrong,
            }
            case = f"{describe(p=p, scores=scores)} and the loss {name}"
            answer = attempt(loss, p, scores.copy())
            compare("the price", answer, wrong - min(risks), mistakes, case)
    return "that is what the wrong sign costs."


@check
def objective(attempt: Attempt) -> str:
    for rng, n_rows, width in problems():
        X = rng.normal(size=(n_rows, width)).round(1)
        y = rng.choice([-1.0, 1.0], n_rows)
        w = rng.normal(size=width).round(1)
        b, C = rng.uniform(0.5, 3, 2).round(1)
        penalty = np.sum(w**2) / 2
        for name, loss in LOSSES.items():
            margins = y * (X @ w + b)
            losses = loss(margins)
            mistakes = {
                "The penalty is half of the squared length of w.": 2 * penalty + C * losses.sum(),
                "The label multiplies the offset too.": penalty + C * loss(y * (X @ w) + b).sum(),
                "Sum the losses, rather than average them.": penalty + C * losses.mean(),
                "Square the length of w.": np.linalg.norm(w) / 2 + C * losses.sum(),
                "The loss takes the margin, not 1 less it.": penalty + C * loss(1 - margins).sum(),
                "C multiplies the losses.": penalty + losses.sum(),
            }
            case = f"{describe(w=w, b=b, X=X, y=y, C=C)} and the loss {name}"
            answer = attempt(w.copy(), b, X.copy(), y.copy(), loss, C)
            compare("the objective", answer, penalty + C * losses.sum(), mistakes, case)
    return "that is what LossSVC minimises."


def _squared(u: Floats) -> Floats:
    return (1 - u) ** 2


def _sigmoid(u: Floats) -> Floats:
    return 1 - np.tanh(u)


LOSSES = {"(1 - u) ** 2": _squared, "1 - tanh(u)": _sigmoid}
