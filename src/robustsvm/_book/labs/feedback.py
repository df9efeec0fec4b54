"""Compare a student's answer with the right one, and with those of the usual mistakes."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import count
from textwrap import fill
from traceback import extract_tb
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustsvm._utils.typing import Floats

MOST_LINES = 20_000
SHAPES = [(1, 1), (2, 3), (4, 2), (7, 5), (9, 1), (12, 4), (25, 3)]  # rows and columns
ON_ARRAYS = (
    "Python's own min, max and `if` take one number at a time. For an array, use np.minimum, "
    "np.maximum or np.where."
)

Attempt = Callable[..., Any]


class AttemptError(Exception):
    """What is wrong with an attempt."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of a traceback, which would lead into the check.
        return [fill(line, 79) for line in f"Not yet. {self}".splitlines()]


def check(examine: Callable[[Attempt], str]) -> Callable[[Attempt], None]:
    """Make a check from a function that either raises `AttemptError` or returns its praise."""

    @wraps(examine)
    def run(attempt: Attempt) -> None:
        try:
            praise = examine(attempt)
        except AttemptError:
            raise
        except Exception as error:
            raise AttemptError(_describe(error, attempt)) from error
        print(f"Right: {praise}")

    return run


def _describe(error: Exception, attempt: Attempt) -> str:
    """Give the error and the student's own line, without the check's part of the traceback."""
    source = getattr(getattr(attempt, "__code__", None), "co_filename", None)
    lines = [frame.line for frame in extract_tb(error.__traceback__) if frame.filename == source]
    hint = "Your function must work for arrays of any size."
    if "truth value of an array" in str(error):
        hint = ON_ARRAYS
    elif not isinstance(error, ValueError | IndexError):
        hint = "Your function stopped with an error."
    where = f"\nThe line was: {lines[-1]}" if lines and lines[-1] else ""
    return f"{hint}\n{type(error).__name__}: {error}{where}"


def problems(n_each: int = 3) -> Iterator[tuple[np.random.RandomState, int, int]]:
    """Yield a seeded stream and a shape for each problem, the smallest first."""
    rng = np.random.RandomState(0)
    for n_rows, n_columns in SHAPES:
        for _ in range(n_each):
            yield rng, n_rows, n_columns


def describe(**arguments: ArrayLike) -> str:
    """Begin a sentence with the arguments of a problem, or with the shapes of the large ones."""
    parts = [
        f"{name} = {show(value)}" if np.size(value) <= 8 else f"{name} of shape {np.shape(value)}"
        for name, value in arguments.items()
    ]
    return f"For {', '.join(parts)}"


def returned(answer: Any) -> Any:
    """Return the answer, unless the function still has its gap."""
    if answer is None or answer is ...:
        raise AttemptError(
            "Your function returns nothing. Replace the ... with your code, end with `return`, "
            "and run that cell again."
        )
    return answer


def pair(answer: Any, names: str) -> tuple[Any, Any]:
    """Return the two parts of an answer, which ``names`` describes."""
    if not isinstance(returned(answer), tuple | list) or len(answer) != 2:
        raise AttemptError(f"Return two things: `return {names}`.")
    return answer[0], answer[1]


def numbers(name: str, answer: Any, shape: tuple[int, ...]) -> Floats:
    """Return the answer as an array of finite numbers of that shape."""
    try:
        values = np.asarray(returned(answer), dtype=float)
    except (TypeError, ValueError):
        kind = type(answer).__name__
        raise AttemptError(f"{name} should hold numbers, but yours is a {kind}.") from None
    if values.shape != shape:
        wanted = f"have the shape {shape}" if shape else "be one number"
        raise AttemptError(f"{name} should {wanted}, but yours has the shape {values.shape}.")
    if shape and not isinstance(answer, np.ndarray):
        kind = type(answer).__name__
        raise AttemptError(f"{name} should be a NumPy array, but yours is a {kind}.")
    if not np.isfinite(values).all():
        raise AttemptError(f"{name} holds NaN or infinity. Is there a division by zero?")
    return values


def truth_values(name: str, answer: Any) -> None:
    if answer.dtype != bool:
        raise AttemptError(f"{name} should hold True and False, not numbers: use `.astype(bool)`.")


def in_time(hint: str, attempt: Callable[..., Any], *arguments: Any) -> Any:
    """Call the attempt, and stop it with this hint once it has run too many of its own lines."""
    n_lines = count()
    code = getattr(attempt, "__code__", None)

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code is not code:
            return None
        if next(n_lines) > MOST_LINES:
            raise AttemptError(f"Your loop never stops. {hint}")
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        return attempt(*arguments)
    finally:
        sys.settrace(before)


def compare(
    name: str, answer: Any, right: ArrayLike, mistakes: Mapping[str, ArrayLike], case: str
) -> None:
    """Refuse a wrong answer. ``mistakes`` maps a hint to the answer that earns it."""
    values = numbers(name, answer, np.shape(right))
    if agree(values, right):
        return
    hints = [hint for hint, wrong in mistakes.items() if agree(values, wrong)]
    facts = f"{case}, {name} should be {show(right)}, but yours is {show(values)}."
    raise AttemptError("\n".join([*hints[:1], facts]))


def agree(first: ArrayLike, second: ArrayLike) -> bool:
    return np.allclose(first, second, rtol=1e-5, atol=1e-6)


def show(values: ArrayLike) -> str:
    return str((np.round(np.asarray(values, dtype=float), 3) + 0.0).tolist())
