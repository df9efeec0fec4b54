"""What keeps a fit from taking over the machine: the memory limit and Ctrl-C."""

import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import wraps
from typing import ParamSpec, TypeVar

from highspy import Highs

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_MEMORY_GB = 3.0


def check_memory(
    n_floats: float, what: str, advice: str = "Set n_components, to 300 for example"
) -> None:
    """Refuse work whose arrays would pass the limit, before any of them is allocated."""
    setting = os.environ.get("ROBUSTSVM_MEMORY_GB", DEFAULT_MEMORY_GB)
    try:
        limit = float(setting)
    except ValueError:
        raise ValueError(f"ROBUSTSVM_MEMORY_GB must be a number, got {setting!r}.") from None
    needed = 8e-9 * n_floats
    if needed > limit:
        raise ValueError(
            f"{what} needs about {needed:,.1f} GB of memory, and the limit is {limit:g} GB. "
            f"{advice}, or raise the limit with the environment variable ROBUSTSVM_MEMORY_GB."
        )


def all_or_nothing(fit: Callable[P, T]) -> Callable[P, T]:
    """Leave an estimator as it was if its ``fit`` fails or is interrupted, never half refitted."""

    @wraps(fit)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        estimator = arguments[0]
        before = dict(estimator.__dict__)
        try:
            return fit(*arguments, **options)
        except BaseException:
            estimator.__dict__ = before
            raise

    return guarded


def run_highs(highs: Highs) -> None:
    """Solve a model, and stop it on Ctrl-C."""
    highs.HandleUserInterrupt = True
    try:
        # HiGHS aborts the process if Python exits under it, so the exit must wait for the stop.
        interruptible(highs.run, daemon=False)
    except BaseException:
        highs.cancelSolve()
        raise
    highs.HandleUserInterrupt = False


def interruptible(
    call: Callable[[], T], *, slow: bool = True, timeout: float = math.inf, daemon: bool = True
) -> T:
    """Run compiled code that ignores signals, and still answer Ctrl-C at once.

    The call runs in a thread, which an interrupt or the ``timeout`` abandons, so it must end by
    itself. A call that is not ``slow`` is made directly.
    """
    if not slow:
        return call()
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=daemon).start()
    deadline = time.monotonic() + timeout
    while not outcome.done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"no answer within {timeout:g} seconds")
        wait([outcome], timeout=0.1)
    return outcome.result()
