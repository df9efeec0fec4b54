"""Checks for the lab on a step of hill detouring. Their hints use the paper's octagon."""

import numpy as np

from robustsvm._book.labs.feedback import (
    Attempt,
    AttemptError,
    agree,
    check,
    compare,
    describe,
    pair,
    problems,
    show,
    truth_values,
)
from robustsvm._book.octagon import Octagon
from robustsvm._utils.typing import Floats, Mask
from robustsvm.losses import hinge
from robustsvm.solvers.ramp import hill_detour

OCTAGON = Octagon()
LEVEL = -4.5 - 1e-6
ON_A_KINK = (
    "This walk starts on a kink, where a term is zero, so its sign in `here` says nothing. "
    "A term turns if its sign in `there` disagrees with M."
)


@check
def piece(attempt: Attempt) -> str:
    M = _terms_on(2, 3, 5)
    a, b = _coefficients()
    answers = pair(attempt(*_coefficients(), M.copy()), "gradient, constant")
    for name, answer, terms in zip(("the gradient", "the constant"), answers, (a, b), strict=True):
        switched_on = M @ terms[1:]
        mistakes = {
            "Subtract the terms in M, rather than add them.": terms[0] + switched_on,
            "The term t_0, in row 0, belongs to every piece.": -switched_on,
            "Use the terms that are in M, not the others.": terms[0] - ~M @ terms[1:],
            "M[0] switches the term in row 1, since row 0 is t_0.": terms[0] - M @ terms[:-1],
        }
        compare(name, answer, terms[0] - switched_on, mistakes, "With terms 2, 3 and 5 on")
    for rng, n_terms, n_dimensions in problems():
        a = rng.normal(size=(n_terms + 1, n_dimensions))
        b = rng.normal(size=n_terms + 1)
        M = rng.random(n_terms) < 0.5
        gradient, constant = pair(attempt(a.copy(), b.copy(), M.copy()), "gradient, constant")
        signs = np.append(1.0, -1.0 * M)
        compare("the gradient", gradient, signs @ a, {}, describe(a=a, M=M))
        compare("the constant", constant, signs @ b, {}, describe(b=b, M=M))
    return "that is the piece."


@check
def closest_pair(attempt: Attempt) -> str:
    _check_pair(attempt, _terms_on(2, 3, 5))  # its plane misses the octagon
    _check_pair(attempt, _terms_on(1, 4))  # its plane cuts the octagon
    for rng, n_vertices, n_dimensions in problems():
        vertices = rng.normal(size=(n_vertices, n_dimensions))
        gradient = rng.normal(size=n_dimensions)
        constant = rng.normal()
        feasible = min(vertices, key=gradient.dot)
        excess = rng.normal(0.5, 1.0)
        level = gradient @ feasible + constant - excess
        target = feasible - hinge(excess) * np.sign(gradient) / np.linalg.norm(gradient, 1)
        answer = attempt(gradient.copy(), constant, vertices.copy(), level)
        their_target, their_feasible = pair(answer, "target, feasible")
        case = describe(gradient=gradient, constant=constant, vertices=vertices, level=level)
        compare("feasible", their_feasible, feasible, {}, case)
        compare("target", their_target, target, {}, case)
    return "one DC step has solved the paper's LP."


def _check_pair(attempt: Attempt, M: Mask) -> None:
    vertices = OCTAGON.vertices
    gradient = OCTAGON.gradient(M)
    constant = OCTAGON.b0 - M @ OCTAGON.h
    target, feasible = hill_detour.closest_pair(OCTAGON, M, LEVEL)
    answer = attempt(gradient.copy(), constant, vertices.copy(), LEVEL)
    their_target, their_feasible = pair(answer, "target, feasible")
    case = f"For the gradient {show(gradient)}, the constant {show(constant)} and the level -4.5"

    highest = vertices[np.argmax(vertices @ gradient)]
    mistakes = {
        "Take the vertex at which the piece is least, not greatest.": highest,
        "Return the target first, and the vertex second.": target,
    }
    compare("feasible", their_feasible, feasible, mistakes, case)

    excess = gradient @ feasible + constant - LEVEL
    move = np.sign(gradient) / np.abs(gradient).sum()
    mistakes = {
        "If the vertex is below the level, s is 0, not negative.": feasible - excess * move,
        "Move against the gradient's signs: downhill.": feasible + excess * move,
        "The value v includes the constant.": feasible - (excess - constant) * move,
        "Move along the gradient's signs, not along the gradient.": (
            feasible - excess * gradient / np.abs(gradient).sum()
        ),
        "Divide by the 1-norm of the gradient, not by its length.": (
            feasible - excess * np.sign(gradient) / np.linalg.norm(gradient)
        ),
    }
    compare("target", their_target, target, mistakes, case)


@check
def advance(attempt: Attempt) -> str:
    # Several kinks lie on the first way. The second starts on a kink, and the third meets none.
    _check_advance(attempt, np.array([-0.4, 3.4]), np.array([-3.0, 1.0]), _terms_on(4, 6))
    _check_advance(attempt, np.array([0.2, 3.4]), np.array([3.0, 3.0]), _terms_on(2, 4, 6))
    _check_advance(attempt, np.array([3.0, 1.0]), np.array([3.0, 2.0]), _terms_on(2, 3, 6))
    # A walk arrives at kinks, where rounding leaves a term a little to either side of zero.
    on_kink = _terms_on(2, 4, 6)
    for rounding in (0.0, -1e-12, 1e-12):
        for target in ([-3.0, 3.0], [3.0, 3.0]):
            _check_advance(attempt, np.array([0.2 + rounding, 3.4]), np.array(target), on_kink)
    for rng, n_terms, n_dimensions in problems():
        a = rng.normal(size=(n_terms + 1, n_dimensions))
        b = rng.normal(size=n_terms + 1)
        xi, target = rng.normal(size=(2, n_dimensions))
        _check_advance(attempt, xi, target, a[1:] @ xi + b[1:] > 0, (a, b))
    # The target lies exactly on two kinks, so neither term turns.
    on_kinks = (np.array([[0.0], [1.0], [-1.0]]), np.zeros(3))
    _check_advance(attempt, np.ones(1), np.zeros(1), np.array([True, False]), on_kinks)
    return "the walker stops at the first kink."


def _check_advance(
    attempt: Attempt, xi: Floats, target: Floats, M: Mask, hill: tuple[Floats, Floats] | None = None
) -> None:
    a, b = hill or _coefficients()
    here = a[1:] @ xi + b[1:]
    there = a[1:] @ target + b[1:]
    turning = np.flatnonzero(((there > 0) != M) & (there != 0))
    shares = here[turning] / (here - there)[turning]
    next_M = M.copy()
    next_M[turning[np.argsort(shares)[:1]]] ^= True

    given_M = M.copy()
    answer = attempt(a.copy(), b.copy(), xi.copy(), target.copy(), given_M)
    point, their_M = pair(answer, "point, M")
    if not np.array_equal(given_M, M):
        raise AttemptError("You changed the caller's M. Work on `M.copy()`.")
    terms = (np.flatnonzero(M) + 1).tolist()
    case = f"From {show(xi)} towards {show(target)}, with the terms {terms} on"

    way = target - xi
    share = shares.min(initial=1)
    mistakes = {
        "You walked past a kink, and so left the level set.": target,
        "Stop at the first kink, not the last.": xi + shares.max(initial=0) * way,
        "You did not move. Count only the terms whose sign at the target disagrees with M.": xi,
    }
    if len(turning) == 0:
        mistakes = {"With no kink on the way, go to the target.": xi}
    is_on_kink = np.abs(here).min() < 1e-9
    if is_on_kink and np.shape(point) == xi.shape and not agree(point, xi + share * way):
        raise AttemptError(f"{ON_A_KINK}\n{case}, the point should be {show(xi + share * way)}.")
    compare("the point", point, xi + share * way, mistakes, case)

    mistakes = {
        "Switch the term that is zero at the kink.": M,
        "Switch only the first term that turns.": there > 0,
    }
    compare("M", their_M, next_M, mistakes, case)
    truth_values("M", their_M)


def _coefficients() -> tuple[Floats, Floats]:
    return np.vstack([OCTAGON.c, OCTAGON.G]), np.append(OCTAGON.b0, OCTAGON.h)


def _terms_on(*numbers: int) -> Mask:
    return np.isin(np.arange(1, 7), numbers)
