"""Does hill detouring's walk beat plain restarts, which only perturb a minimum and descend?

The budgets and ``time_s`` are processor time. SciPy's ``milp`` reads only the wall clock, so its
limit is stretched by as much as other processes slowed the searches before it.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Mask
from robustsvm.datasets import Table, load_table
from robustsvm.experiments.papers.certificates import DATASETS, draw_problem
from robustsvm.experiments.papers.shipping import Shipping, facility_location, transport
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.store import Row
from robustsvm.kernels import rbf
from robustsvm.solvers import HingeLP, dc_programming
from robustsvm.solvers.ramp.concave_form import ConcaveForm
from robustsvm.solvers.ramp.global_search import search, stopwatch
from robustsvm.solvers.ramp.hill_detour import PAPER_STEPS

OUTSIDE = {  # each name ends in the number of variables
    "transport-200": partial(transport, 10, 20),
    "transport-500": partial(transport, 20, 25),
    "facilities-800": partial(facility_location, 20, 40),
}
# Each method with a walk, and its control, which has the same time and no walk.
CONTROLS = {"walk": "brief restarts", "walk and restarts": "restarts"}

Begin = Callable[[], tuple[Any, Any]]  # makes a problem afresh, and descends to a first minimum


class RampForm(ConcaveForm):
    """The ramp-LPSVM, with the neighbours that restarts need."""

    def neighbours(self, piece: Mask) -> Iterator[Mask]:
        """Switch one row that is not safely classified, those nearest the boundary first."""
        _, terms = self.parts(self.minimise(piece))
        unsafe = np.flatnonzero(terms > -1.0 - 1e-6)
        for row in unsafe[np.argsort(np.abs(terms[unsafe]), kind="stable")]:
            yield piece ^ (np.arange(len(piece)) == row)


def run_searches(begin: Begin, seed: int, seconds: float) -> list[Row]:
    def run(method: str, max_detours: int, budget: float | None) -> Row:
        started = time.process_time()
        share_spent = None if budget is None else stopwatch(budget, time.process_time)
        rng = stream(seed, "restarts")
        best = search(*begin(), share_spent, rng, max_detours=max_detours, epsilon=1e-6)
        return _row(method, best.objective, started)

    descent = run("descent", 0, None)
    walk = run("walk", PAPER_STEPS, None)
    return [
        descent,
        walk,
        run("brief restarts", 0, walk["time_s"]),
        run("walk and restarts", PAPER_STEPS, seconds),
        run("restarts", 0, seconds),
    ]


def run_on_shipping(shipping: Shipping, seed: int, seconds: float, long: float) -> list[Row]:
    def begin() -> tuple[Any, Any]:
        problem = shipping.problem()
        return problem, problem.descend()

    wall, processor = time.monotonic(), time.process_time()
    rows = run_searches(begin, seed, seconds)
    for method, budget in (("MILP", seconds), ("long MILP", long)):
        slowdown = (time.monotonic() - wall) / (time.process_time() - processor)
        started = time.process_time()
        objective, bound = shipping.solve_milp(budget * slowdown)
        rows.append(_row(method, objective, started) | {"lower_bound": round(bound, 6)})
    return rows


def compute(
    table: Table | None,
    dataset: str,
    seed: int,
    seconds: float,
    long_milp_seconds: float,
    n_rows: int,
    ratio: float,
    C: float,
    gamma: float,
) -> list[Row]:
    """Run every method on one problem."""
    if table is None:
        return run_on_shipping(OUTSIDE[dataset](seed), seed, seconds, long_milp_seconds)
    X, y = draw_problem(table, seed, n_rows, ratio)

    def begin() -> tuple[Any, Any]:
        lp = HingeLP(rbf(X, X, gamma), y, C)
        return RampForm(lp), dc_programming(lp)

    return [row | {"checksum": table.checksum} for row in run_searches(begin, seed, seconds)]


def _row(method: str, objective: float, started: float) -> Row:
    seconds = max(round(time.process_time() - started, 3), 0.001)  # some clocks tick slowly
    return {"method": method, "objective": round(objective, 6), "time_s": seconds}


def by_problem(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a line for each problem, under its kind, and a column for each method."""
    rows = rows.assign(kind=rows.dataset.where(rows.dataset.isin(list(OUTSIDE)), "ramp"))
    return rows.pivot_table(column, ["kind", "dataset", "seed"], "method", sort=False)


def gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Return how far each method ends above the best of them all, in per cent."""
    objectives = by_problem(rows, "objective")
    return 100 * (objectives.div(objectives.min(axis=1), axis=0) - 1)


def mean_and_margin(values: pd.Series) -> str:
    """Return the mean, and the half-width of Student's 95% interval."""
    if values.isna().all():
        return ""
    margin = stats.t.ppf(0.975, values.count() - 1) * values.sem()
    return f"{round(values.mean(), 1) + 0.0:.1f} ± {margin:.1f}"


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """The gaps, and then what the walk gains over each control, on the same problems."""
    table = gaps(rows)
    for method, control in CONTROLS.items():
        table[f"gain over {control}"] = table[control] - table[method]
    return table.groupby("kind", sort=False).agg(mean_and_margin).T


EXPERIMENT = Experiment(
    name="detour",
    tasks=[
        *({"dataset": dataset, "seed": seed} for dataset in DATASETS for seed in range(3)),
        *({"dataset": kind, "seed": seed} for kind in OUTSIDE for seed in range(6)),
    ],
    settings={
        "seconds": 3.0,
        "long_milp_seconds": 30.0,
        "n_rows": 150,
        "ratio": 0.15,
        "C": 10.0,
        "gamma": 1.0,
    },
    compute=compute,
    load=lambda dataset: None if dataset in OUTSIDE else load_table(dataset.lower()),
    summarise=summarise,
    timed=True,
)
