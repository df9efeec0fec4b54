"""A fit leaves the process as it found it."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from robustsvm import LossSVC, RampSVC
from robustsvm.estimators import ramp_svc
from robustsvm.solvers.qp import kernel_space

# In a new process, since a limit that a test had set would itself take control of BLAS.
OVERLAPPING_FITS = """
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from threadpoolctl import threadpool_info, threadpool_limits

from robustsvm import RampLPSVC, RampSVC
from robustsvm._utils.threads import one_blas_thread

def blas():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

def hold(entered, released):
    with one_blas_thread():
        entered.set()
        released.wait()

def own_limit():
    with threadpool_limits(1):
        return set(blas())

before = blas()
with ThreadPoolExecutor(2) as pool:
    for order in ([0, 1], [1, 0]):
        running = []
        for _ in order:
            entered, released = Event(), Event()
            running.append((pool.submit(hold, entered, released), released))
            entered.wait()
        for position in order:
            future, released = running[position]
            released.set()
            future.result()
        assert blas() == before, "the limit stayed"
    for model in (RampSVC(), RampLPSVC()):
        model.fit([[0], [1], [2], [3]], [0, 0, 1, 1])
        assert pool.submit(own_limit).result() <= {1}, "another thread cannot set a limit"
assert blas() == before
"""


def test_overlapping_fits_restore_blas_and_leave_other_threads_in_control():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", OVERLAPPING_FITS], env=environment, check=True)


@pytest.mark.parametrize(
    ("options", "solver"),
    [({"kernel": "linear"}, "coarse_to_fine"), ({"n_components": 20}, "smoothed_ramp")],
)
def test_the_solver_has_one_blas_thread_whatever_the_caller_has(
    options, solver, noisy, monkeypatch
):
    solve = getattr(ramp_svc, solver)
    seen = set()

    def note_threads(*arguments):
        seen.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return solve(*arguments)

    monkeypatch.setattr(ramp_svc, solver, note_threads)
    with threadpool_limits(2):
        RampSVC(**options).fit(*noisy())
    assert seen == {1}


@pytest.mark.parametrize("model", [RampSVC(), LossSVC(lambda u: np.exp(-u))], ids=["ramp", "loss"])
def test_a_fit_moves_neither_numpys_stream_nor_a_warning_filter(model, noisy, monkeypatch):
    monkeypatch.setattr(kernel_space, "RUN_WORK", 30_000)  # so that LIBSVM is cut short
    X, y = noisy()
    _, _, position, *_ = np.random.get_state()  # noqa: NPY002
    filters = list(warnings.filters)
    model.fit(X, y)
    assert np.random.get_state()[2] == position  # noqa: NPY002
    assert warnings.filters == filters
