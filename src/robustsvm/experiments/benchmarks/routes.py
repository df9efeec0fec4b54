"""What each of RampSVC's routes is worth, what its edges cost, and how many classes fare.

A fifth of the labels are flipped. A task fits its variants to the same rows, on one thread.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder, scale
from sklearn.svm import SVC

from robustsvm import LossSVC, RampSVC, RobustSVC
from robustsvm._utils.random import stream
from robustsvm._utils.typing import Floats, Indices, Matrix
from robustsvm.datasets import flip_labels
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.experiments.benchmarks.tables import large_table, many_class_table
from robustsvm.experiments.benchmarks.timing import timed
from robustsvm.experiments.map.other_losses import sigmoid
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.scoring import convergence_warnings, percent
from robustsvm.experiments.store import Row

CLUSTERS = {"Clusters 10": 10, "Clusters 26": 26, "Clusters 40": 40}
TEST_ROWS = 2000


class ByWholeTable(RampSVC):
    def _route(self, pair: TrainingSet) -> str:
        return "libsvm"


class ByWorkingSets(RampSVC):
    def _route(self, pair: TrainingSet) -> str:
        return "working-sets"


def load(dataset: str) -> tuple[Floats, Indices]:
    rng = stream(0, dataset)
    if dataset in CLUSTERS:
        return _clusters(CLUSTERS[dataset], rng)
    if dataset == "One-hot":
        X = OneHotEncoder(sparse_output=False).fit_transform(rng.randint(7, size=(4500, 44)))
        scores = X @ rng.normal(size=X.shape[1])
        return X, np.where(scores > np.median(scores), 1, -1)
    X, y = many_class_table(dataset) if dataset == "Landsat" else large_table(dataset)
    order = rng.permutation(len(y))
    return scale(X)[order], y[order]


def _clusters(n_classes: int, rng: np.random.RandomState) -> tuple[Floats, Indices]:
    """Give each class eight clusters in seven dimensions, and bend those into sixteen features."""
    n_rows = 12_000 + TEST_ROWS
    y = rng.randint(n_classes, size=n_rows)
    means = rng.normal(0, 0.8, (n_classes, 1, 7)) + rng.normal(0, 0.75, (n_classes, 8, 7))
    points = means[y, rng.randint(8, size=n_rows)] + rng.normal(0, 0.3, (n_rows, 7))
    bent = np.tanh(points @ rng.normal(0, 1 / 3, (7, 16)))
    return scale(bent + rng.normal(0, 0.05, bent.shape)), y


def variants(question: str, X: Floats) -> dict[str, tuple[Any, Matrix]]:
    """Return each variant's model and rows. The first is the one that the others are set beside."""
    exact = RampSVC(cap=2)
    reduced: dict[str, Any] = {"n_components": 300, "random_state": 0}
    centres = RampSVC(cap=2, **reduced)
    linear = RampSVC(kernel="linear")
    return {
        "libsvm": {"with": (exact, X), "without": (ByWorkingSets(cap=2, init="hinge"), X)},
        "working-sets": {"with": (RampSVC(), X), "without": (ByWholeTable(), X)},
        "linear": {"with": (linear, X), "without": (ByWholeTable(kernel="linear"), X)},
        "lbfgs": {"with": (centres, X), "without": (exact, X)},
        "any loss": {"ramp": (centres, X), "sigmoid": (LossSVC(sigmoid, C=5, **reduced), X)},
        "one more row": {"before": (exact, X[:-1]), "after": (exact, X)},
        "sparse": {"before": (linear, X), "after": (linear, sparse.csr_array(X))},
        "classes": {
            "SVC": (SVC(C=3), X),
            "RampSVC": (exact, X),
            "300 centres": (centres, X),
            "RobustSVC": (RobustSVC(random_state=0), X),
        },
    }[question]


def compute(table: tuple[Floats, Indices], question: str, dataset: str, rows: int) -> list[Row]:
    X, y = table
    noisy, _ = flip_labels(y[:rows], 0.2, random_state=0)
    results = []
    for name, (model, features) in variants(question, X[:rows]).items():
        with convergence_warnings():
            fit = partial(model.fit, features, noisy[: features.shape[0]])
            seconds = timed(fit, repeat_for=0.4)
        accuracy = percent(model.score(X[-TEST_ROWS:], y[-TEST_ROWS:]))
        results.append({"variant": name, "fit_s": round(seconds, 4), "test_accuracy_pct": accuracy})
    return results


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.set_index(["question", "dataset", "rows", "variant"]).round(2)


CASES = {
    "libsvm": [("Grid", 300), ("Chess", 300), ("Puma", 300)],
    "working-sets": [("Grid", 5000), ("Chess", 5000), ("Power", 5000)],
    "linear": [("Grid", 1500), ("Chess", 1500), ("Computer", 1000)],
    "lbfgs": [("Grid", 5000), ("Chess", 5000), ("Power", 5000)],
    "any loss": [("Grid", 8000), ("Chess", 20_000), ("Power", 7000)],
    # Where the route changes, and where the kernel matrix ceases to be held.
    "one more row": [(name, rows) for name in ("Grid", "Power", "Puma") for rows in (2001, 2049)],
    "sparse": [("One-hot", 2500)],
    "classes": [
        ("Landsat", 4400),
        ("Clusters 10", 8000),
        ("Clusters 26", 12_000),
        ("Clusters 40", 5000),
    ],
}
TASKS = [
    {"question": question, "dataset": dataset, "rows": rows}
    for question, cases in CASES.items()
    for dataset, rows in cases
]
EXPERIMENT = Experiment("routes", TASKS, {}, compute, load, summarise, timed=True)
