"""More than two classes: the papers' models under random flips, and ours under look-alike ones.

Nothing is tuned. Each table trains on up to two thirds of its rows, and is tested on true labels.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import average_precision_score, pairwise_distances
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from robustsvm import LPSVC, RampLPSVC, RampSVC, RobustSVC, SmoothSVC
from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.datasets import flip_labels
from robustsvm.experiments.benchmarks import peers
from robustsvm.experiments.benchmarks.tables import MANY_CLASSES, many_class_table
from robustsvm.experiments.benchmarks.timing import timed
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.scoring import convergence_warnings, percent
from robustsvm.experiments.store import Row

MOST_ROWS = {"none": 400, "symmetric": 400, "look-alike": 1000}
RATIO = 0.2


def compute(table: tuple[Floats, Indices], dataset: str, flips: str, seed: int) -> list[Row]:
    X, y = table
    kept = np.bincount(y)[y] >= 10  # the peers' folds need a few rows of each class
    n_rows = min(MOST_ROWS[flips], 2 * int(kept.sum()) // 3)
    X, X_test, truth, y_test = train_test_split(
        X[kept], y[kept], train_size=n_rows, stratify=y[kept], random_state=seed
    )
    scaler = StandardScaler().fit(X)
    X = scaler.transform(X)
    y, wrong = flip_labels(truth, RATIO * (flips != "none"), random_state=seed)
    models: dict[str, Any] = {"SVC": SVC()}
    if flips == "look-alike":
        y = np.where(wrong, look_alikes(X, truth)[truth], truth)
        models = {"SVC": SVC(C=3), "RobustSVC": RobustSVC(random_state=seed)}
    else:
        models |= {kind.__name__: kind() for kind in (RampSVC, LPSVC, RampLPSVC, SmoothSVC)}

    rows = {}
    with convergence_warnings():
        for name, model in models.items():
            seconds = timed(partial(model.fit, X, y), repeat_for=0.05)
            predicted = model.predict(scaler.transform(X_test))
            rows[name] = {
                "test_accuracy_pct": percent(np.mean(predicted == y_test)),
                "classes_missed": len(set(y_test) - set(y_test[predicted == y_test])),
                "time_s": round(seconds, 4),
            }
        if flips == "look-alike":
            robust = models["RobustSVC"]
            rows["RobustSVC"]["flip_rate"] = round(pd.Series(robust.flip_rates_).mean(), 4)
            rows["RobustSVC"] |= _ranking(robust.label_issues_.sort_index().score, wrong)
            codes = np.unique(y, return_inverse=True)[1]
            calibrated = CalibratedClassifierCV(SVC(C=3), cv=3, ensemble=False)
            judges = {"SVC": calibrated, "logistic": peers.tuned("logistic", X, codes, seed)}
            for name, judge in judges.items():
                issues = peers.run_cleanlab(judge, X, codes, seed)
                rows[f"cleanlab-{name}"] = _ranking(issues.score, wrong)
    return [{"method": name, **row} for name, row in rows.items()]


def look_alikes(X: Floats, y: Indices) -> pd.Series:
    """Return, for each class, the other one whose mean is nearest."""
    means = pd.DataFrame(X).groupby(y).mean()
    distances = pairwise_distances(means) + np.diag(np.full(len(means), np.inf))
    return pd.Series(means.index[distances.argmin(axis=1)], means.index)


def _ranking(scores: pd.Series, wrong: Mask) -> Row:
    return {"average_precision": round(average_precision_score(wrong, scores), 4)}


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    measures = rows.filter(["test_accuracy_pct", "flip_rate", "average_precision", "time_s"])
    return measures.groupby([rows["flips"], rows["method"]], sort=False).mean().round(3)


TASKS = [
    {"dataset": dataset, "flips": flips, "seed": seed}
    for dataset, flips, seed in product(MANY_CLASSES, MOST_ROWS, range(3))
]
EXPERIMENT = Experiment("classes", TASKS, {}, compute, many_class_table, summarise)
