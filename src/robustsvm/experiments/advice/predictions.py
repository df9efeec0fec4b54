"""Each piece of advice as a prediction, written down before any was tested.

A prediction compares a method with the cheapest rival, in one setting of `trials`. Its gain is a
mean over the tables, with Student's 95% interval.

- One of a lead *holds* if the gain reaches its ``bar`` and the interval lies above zero.
- One that a method is as good has a ``bar`` below zero, and *holds* if the interval lies above it.
- Either *fails* if the whole interval lies below the bar. Otherwise it is *undecided*.

Times and sizes are compared as ratios, on a logarithmic scale, where zero is a ratio of 1.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from robustsvm.experiments.map.gains import paired_gains

ACCURACY = "test_accuracy_pct"
RATIOS = ("time_s", "support_vectors")  # of which less is better
AS_GOOD = -1.5  # points of accuracy
LITTLE_OVERLAP = 90.0  # the accuracy of a tuned SVC on true labels
FEWEST_TABLES = 3


class Prediction(NamedTuple):
    setting: str
    method: str
    rival: str
    bar: float
    metric: str = ACCURACY
    kinds: tuple[str, ...] = ()  # of bad row; none means all that the setting has
    needs_little_overlap: bool = False


FAR = ("distant", "clump", "units", "code")
RAMP = "ramp, cap 2"
DROP = "drop, tuned radius"
CENTRES = "ramp, 300 centres"

PREDICTIONS = [
    # A linear model of a small table, some of whose rows lie far out.
    Prediction("linear", RAMP, "hinge", 3.0, kinds=FAR),
    Prediction("linear", DROP, RAMP, AS_GOOD, kinds=FAR),
    Prediction("linear", "mend far cells", RAMP, AS_GOOD, kinds=("units", "code")),
    Prediction("linear", "forest", RAMP, 1.0, kinds=FAR),
    # The bad rows lie nearer, and all push the boundary one way.
    Prediction("linear", RAMP, DROP, 1.0, kinds=("mimic",)),
    Prediction("linear", RAMP, "drop far from class", 1.0, kinds=("mimic",)),
    # The table is clean, or its labels are flipped at random.
    Prediction("linear", RAMP, "hinge", AS_GOOD, kinds=("none",)),
    Prediction("linear", "hinge", RAMP, AS_GOOD, kinds=("symmetric",)),
    # A Gaussian kernel on a small table.
    Prediction("gaussian", "robust scaler", "hinge", 1.0, kinds=FAR),
    Prediction("gaussian", "robust scaler", RAMP, AS_GOOD, kinds=("symmetric",)),
    # Thousands of rows, a fifth of the labels flipped, and nothing tuned.
    Prediction("large", CENTRES, "SVC", 5.0, metric="time_s"),
    Prediction("large", CENTRES, "SVC", AS_GOOD),
    Prediction("large", CENTRES, "hinge, 300 centres", 1.2, metric="time_s"),
    Prediction("large", CENTRES, "hinge, 300 centres", 1.0),
    Prediction("large", "boosting", CENTRES, 1.0),
    Prediction("large", "forest", CENTRES, 1.0),
    # The same, with both tuned, where the classes hardly overlap.
    Prediction("tuned", RAMP, "hinge", 1.0, needs_little_overlap=True),
    # The model must be small.
    Prediction("small model", "RampLPSVC", "SVC", 5.0, metric="support_vectors"),
    Prediction("small model", "RampLPSVC", "SVC", AS_GOOD),
    Prediction("small model", "RampLPSVC", "ridge, as many centres", 1.0),
    # Doubtful labels, and no time to tune.
    Prediction("doubtful", "RobustSVC", "SVC", 2.0, kinds=("larger class",)),
    Prediction("doubtful", "RobustSVC", "SVC", AS_GOOD, kinds=("symmetric",)),
    Prediction("doubtful", "RobustSVC", "forest", 1.0),
    Prediction("doubtful", "RobustSVC", "cleanlab", 2.0, metric="average_precision_pct"),
]


def judge(rows: pd.DataFrame, prediction: Prediction) -> dict[str, float | str]:
    """Return the gain, its interval, the tables won and lost, and the verdict."""
    rows = rows[rows["setting"] == prediction.setting]
    if prediction.kinds:
        rows = rows[rows["kind"].isin(prediction.kinds)]
    if prediction.needs_little_overlap:
        best_case = rows[rows["method"] == "hinge, true labels"].groupby("dataset")[ACCURACY].mean()
        rows = rows[rows["dataset"].map(best_case) >= LITTLE_OVERLAP]
    n_tables = rows["dataset"].nunique()
    if n_tables < FEWEST_TABLES:
        return {"tables": n_tables, "verdict": "undecided"}

    is_ratio = prediction.metric in RATIOS
    rows = rows[rows["method"].isin([prediction.method, prediction.rival])]
    values = rows[prediction.metric]
    rows = rows.assign(value=-np.log(values) if is_ratio else values)
    gain = paired_gains(rows, prediction.rival, by=[], metric="value").loc[prediction.method]
    by_table = paired_gains(rows, prediction.rival, by="dataset", metric="value")["gain"]
    leads = by_table.xs(prediction.method, level="method")
    bar = np.log(prediction.bar) if is_ratio else prediction.bar
    figures = gain[["gain", "low", "high"]]
    return {
        "tables": n_tables,
        **(np.exp(figures) if is_ratio else figures),
        "won": int((leads > 0).sum()),
        "lost": int((leads < 0).sum()),
        "verdict": _verdict(gain["gain"], gain["low"], gain["high"], bar),
    }


def _verdict(gain: float, low: float, high: float, bar: float) -> str:
    if gain >= bar and low > min(bar, 0.0):
        return "holds"
    return "fails" if high < bar else "undecided"


def verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame([each._asdict() | judge(rows, each) for each in PREDICTIONS])
