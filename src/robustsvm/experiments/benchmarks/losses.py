"""Five bounded losses through LossSVC, from two kinds of start, beside a tuned convex one.

The tables, the rows and the tuning are those of the map's linear half.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from robustsvm import LossSVC
from robustsvm._utils.typing import Floats, Indices
from robustsvm.experiments.benchmarks.kernel import spoil
from robustsvm.experiments.map.controls import DropFarRows
from robustsvm.experiments.map.gains import paired_gains
from robustsvm.experiments.map.rivals import COSTS, tuned
from robustsvm.experiments.map.splits import REAL_TABLES, USUAL_DISTANCE, USUAL_ROWS, Split, load
from robustsvm.experiments.map.trial import try_methods
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.store import Row

BOUNDED = {
    "mean absolute error": lambda u: 2 * expit(-u),
    "generalised cross-entropy": lambda u: (1 - expit(u) ** 0.7) / 0.7,
    "forward correction": lambda u: -np.log(0.1 + 0.8 * expit(u)),
    "correntropy": lambda u: 1 - np.exp(-((1 - u) ** 2) / 2),
    "truncated pinball": lambda u: np.clip(1 - u, 0, 2) + 0.2 * np.clip(u - 1, 0, 1),
}
STARTS = ("hinge", "robust")


def methods() -> dict[str, Any]:
    def search(loss: Any, init: str) -> Any:
        return tuned(LossSVC(loss, kernel="linear", init=init, tol=1e-5), {"C": COSTS["linear"]})

    convex = search(lambda u: np.logaddexp(0, -u), "hinge")
    searches = {"logistic": convex, "logistic, far rows dropped": DropFarRows(convex)}
    for (name, loss), init in product(BOUNDED.items(), STARTS):
        searches[f"{name}, {init}"] = search(loss, init)
    return {name: make_pipeline(RobustScaler(), each) for name, each in searches.items()}


def compute(table: tuple[Floats, Indices], **task: Any) -> list[Row]:
    return try_methods(methods(), Split(**task), table, spoil)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    return paired_gains(rows, "logistic", by="kind")["gain"].unstack("kind").round(1)


TASKS = [
    Split(dataset, "linear", USUAL_ROWS, kind, 0.15, USUAL_DISTANCE.get(kind, 1), seed)._asdict()
    for seed, dataset, kind in product(range(2), REAL_TABLES, ["symmetric", "boundary", "distant"])
]
EXPERIMENT = Experiment("losses", TASKS, {}, compute, load, summarise)
