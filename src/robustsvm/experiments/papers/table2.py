"""Table 2 of the ramp paper: successive local optima, against an evolutionary search and bounds.

``objective`` is ``objective_ / C`` at ``gamma = 1``, on features in [0, 1], with the loss summed.
``C = 10`` is the printed mu = 0.1, and ``C = 100`` is mu = 0.01, which fits the printed values.
``time_s`` is processor time from the start of the fit.
"""

from itertools import product
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from sklearn.preprocessing import minmax_scale

from robustsvm import RampLPSVC
from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats, Mask
from robustsvm.datasets import Table, load_table
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.scoring import convergence_warnings
from robustsvm.experiments.store import Row
from robustsvm.kernels import rbf
from robustsvm.losses import ramp
from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.ramp.concave_form import ConcaveForm
from robustsvm.solvers.ramp.dc import constant_start, descend, scored
from robustsvm.solvers.ramp.hill_detour import walk_and_descend
from robustsvm.solvers.ramp.long_detour import detour_search
from robustsvm.solvers.solution import Solution

DATASETS = ("Spect", "Monk1", "Monk2", "Monk3")
SEARCHES = [
    ("paper", "constant"),
    ("paper", "hinge"),
    ("detour", "hinge"),
    ("long-detour", "hinge"),
]
LONG_DETOUR = 1000  # its max_detours
EVOLUTIONS: dict[str, dict[str, Any]] = {  # the last two did best of twenty tried on Monk1
    "best-0.3": {"strategy": "best1bin", "mutation": (0.3, 0.8), "recombination": 0.3},
    "rand-0.9": {"strategy": "rand1bin", "mutation": (0.3, 0.6), "recombination": 0.9},
    "rand-0.97": {"strategy": "rand1bin", "mutation": (0.3, 0.6), "recombination": 0.97},
}
EVOLUTION_SEEDS = 3
EVOLUTION_SECONDS = 1.5
POPULATION = 100

Trace = list[tuple[float, float]]  # (objective, seconds)


class TimedLP(HingeLP):
    """Keeps the ramp objective of every model that it returns, and the time."""

    def __init__(self, K: Floats, y: Floats, C: float) -> None:
        self.started = process_time()
        self.trace: Trace = []
        super().__init__(K, y, C)

    def solve(self, *args: Any, **kwargs: Any) -> Solution:
        model = super().solve(*args, **kwargs)
        objective = scored(model, self.cost).objective
        self.trace.append((objective, process_time() - self.started))
        return model

    def first_reached(self, optimum: float, otherwise: float) -> float:
        """Return the time of the first model that matched this objective."""
        for objective, seconds in self.trace:
            if objective <= optimum * (1 + self.tol):
                return seconds
        return otherwise


def successive_optima(
    K: Floats, y: Floats, C: float, init: str, search: str
) -> tuple[Trace, float]:
    """Return each local optimum with the time it was first matched, and the search's whole time."""
    lp = TimedLP(K, y, C)
    start = lp.solve() if init == "hinge" else constant_start(lp)
    first = descend(lp, start)
    if search == "paper":
        best = walk_and_descend(ConcaveForm(lp), first)
    else:
        budget = LONG_DETOUR if search == "long-detour" else None
        best = detour_search(lp, first, stream(0, "detour"), budget)
    ended = process_time() - lp.started
    optima = best.path[len(first.path) - 1 :]  # from the end of the first descent onwards
    trace = [(optimum, lp.first_reached(optimum, otherwise=ended)) for optimum in optima]
    return trace, ended


def evolve(
    K: Floats, y: Floats, C: float, seconds: float, seed: int = 0, setting: str = "best-0.3"
) -> float:
    """Return the best objective that SciPy's differential evolution finds in ``seconds``.

    Its population starts sparse, like the optima; a uniform one never beats the constant.
    """
    m = len(y)
    rng = stream(seed, "evolution")
    to_margins = np.column_stack([K * y, np.ones(m)]) * y[:, None]  # from (alpha, b)
    population = rng.uniform(0, 3, (POPULATION, m + 1))
    population *= rng.random(population.shape) < 0.2
    population[:, -1] = rng.uniform(-1, 1, POPULATION)
    deadline = process_time() + seconds

    def objective(points: Floats) -> Floats:
        # Genes below zero mean alpha = 0, so that sparse models fill a part of the search box.
        alpha = np.maximum(points[:-1], 0.0)
        margins = to_margins @ np.vstack([alpha, points[-1]])
        return alpha.sum(axis=0) + C * ramp(1 - margins).sum(axis=0)

    result = differential_evolution(
        objective,
        [(-C, C)] * (m + 1),
        init=population,
        maxiter=10**9,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        callback=lambda intermediate_result: process_time() > deadline,
        seed=rng,
        **EVOLUTIONS[setting],
    )
    return float(result.fun)


def partition_bound(K: Floats, y: Floats, C: float, n_partitions: int = 30, seed: int = 0) -> float:
    """Bound every model's objective from below, by the pigeonhole principle.

    If a model misclassifies exactly k rows, it pays ``k C`` for them, and one of any k + 1 disjoint
    parts has none. On that part the ramp is the hinge, so the rest of the objective is at least the
    least hinge optimum among the parts. Any partition will do, so we keep the best of several.
    """
    rng = stream(seed, "partitions")
    lp = HingeLP(K, y)

    def hinge_optimum(in_part: Mask) -> float:
        if np.ptp(y[in_part]) == 0:
            return 0.0
        return lp.solve(cost=C * in_part.astype(float)).objective

    def least_of_a_partition(n_parts: int) -> float:
        """Deal each class's rows out in a random order, and solve every part."""
        order = np.lexsort([rng.random(len(y)), y])
        part_of = np.empty(len(y), dtype=int)
        part_of[order] = np.arange(len(y)) % n_parts
        return min(hinge_optimum(part_of == part) for part in range(n_parts))

    bound = np.inf
    k = 0
    while k * C < bound:
        rest = 0.0
        n_tries = n_partitions if k else 1  # there is one partition into one part
        for _ in range(n_tries):
            rest = max(rest, least_of_a_partition(k + 1))
            if k * C + rest >= bound:
                break
        bound = min(bound, k * C + rest)
        k += 1
    return bound


def compute(table: Table, dataset: str, C: float, gamma: float, time_limit: float) -> list[Row]:
    """Run every search on one table."""
    X = minmax_scale(table.X)
    y = table.y.astype(float)
    K = rbf(X, X, gamma)
    rows: list[Row] = []

    def record(method: str, stage: str, objective: float, seconds: float, seed: int = 0) -> None:
        rows.append(
            {
                "method": method,
                "stage": stage,
                "objective": round(objective / C, 6),
                "time_s": round(seconds, 3),
                "seed": seed,
                "checksum": table.checksum,
            }
        )

    for search, init in SEARCHES:
        method = f"{search}-from-{init}"
        trace, seconds = successive_optima(K, y, C, init=init, search=search)
        for number, (objective, found_at) in enumerate(trace, start=1):
            record(method, f"f{number}", objective, found_at)
        record(method, "end", trace[-1][0], seconds)
    for setting, seed in product(EVOLUTIONS, range(EVOLUTION_SEEDS)):
        evolved = evolve(K, y, C, seconds=EVOLUTION_SECONDS, seed=seed, setting=setting)
        record(f"DE-{setting}", "GA", evolved, seconds=EVOLUTION_SECONDS, seed=seed)

    started = process_time()
    bound = partition_bound(K, y, C)
    record("partition", "lower_bound", bound, process_time() - started)

    started = process_time()
    exact = RampLPSVC(C=C, gamma=gamma, init="hinge", search="exact", time_limit=time_limit)
    with convergence_warnings():
        exact.fit(X, y)
    seconds = process_time() - started
    record("exact", "end", exact.objective_, seconds)
    record("exact", "lower_bound", exact.lower_bound_, seconds)
    return rows


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows.stage.isin(["f1", "end", "GA", "lower_bound"])]
    index = [column for column in ("C", "method", "stage") if column in rows]  # 0.1.0 has no C
    return rows.pivot_table("objective", index, "dataset", "min", sort=False).round(3)


EXPERIMENT = Experiment(
    name="table2",
    tasks=[{"dataset": dataset, "C": C} for C, dataset in product((10.0, 100.0), DATASETS)],
    settings={"gamma": 1.0, "time_limit": 90.0},
    compute=compute,
    load=lambda dataset: load_table(dataset.lower()),
    summarise=summarise,
    timed=True,
)
