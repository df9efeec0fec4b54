"""Keeping BLAS to one thread, although the setting usually belongs to the whole process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Lower the limit unless it is 1 already, so that only the thread that lowered it restores it.

    threadpoolctl ignores every other thread from the moment that one sets a limit until that one
    leaves its ``with`` block.
    """
    limit = ExitStack()
    try:
        with _lock:
            if any(library.num_threads != 1 for library in _blas().lib_controllers):
                limit.enter_context(_blas().limit(limits=1))
        yield
    finally:
        with _lock:
            limit.close()
