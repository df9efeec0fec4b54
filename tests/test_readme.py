"""Each measured figure in the README is computed again here, from the stored results."""

import re
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from robustsvm.experiments import RESULTS
from robustsvm.experiments.advice.predictions import verdicts

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
FINDINGS = " ".join(README.split("## What the book found")[1].split("\n## ")[0].split())
ACCURACY = "test_accuracy_pct"


def stored(name):
    return pd.read_csv(RESULTS / f"{name}.csv")


def interval(gains, digits=1):
    """Write the mean of one gain for each table, and half of its 95% interval."""
    reach = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
    return f"{gains.mean():z.{digits}f} ± {reach:.{digits}f}".replace("-", "−")


def by_table(rows, metric=ACCURACY, column="method"):
    return rows.pivot_table(metric, "dataset", column)


def the_papers():
    ours = by_table(stored("table3").query("outlier_ratio == 0.1"))
    printed = stored("printed_table3").query("outlier_ratio == 0.1 and metric == @ACCURACY")
    found, claimed = (
        table["ramp-LPSVM-alg1"] - table["LPSVM"] for table in (ours, by_table(printed, "value"))
    )
    shortfall = (claimed - found).dropna()
    yield from map(interval, [found, shortfall, shortfall.drop(["Breast", "Monk1"])])


def unseen(setting, *kinds):
    rows = pd.concat([stored("advice"), stored("advice_controls")])
    rows = rows[rows.setting == setting]
    return rows[rows.kind.isin(kinds)] if kinds else rows


def the_predictions():
    held = verdicts(stored("advice")).verdict == "holds"
    yield f"{held.sum()} of {len(held)} predictions held"


def far_rows():
    scores = by_table(unseen("linear", "distant", "clump", "units", "code"))
    yield interval(scores["ramp, cap 2"] - scores["hinge"])


def size_and_speed():
    sizes = by_table(unseen("small model"), "support_vectors")
    yield f"{stats.gmean(sizes['SVC'] / sizes['RampLPSVC']):.0f} times fewer"
    times = unseen("large").pivot_table("time_s", ["dataset", "seed"], "method")
    yield f"{stats.gmean(times['SVC'] / times['ramp, 300 centres']):.0f} times faster"


def one_sided_flips():
    rows = unseen("doubtful", "larger class")
    precision = by_table(rows, "average_precision_pct")
    best = precision.filter(regex="^cleanlab").mean().idxmax()
    yield interval(precision["RobustSVC"] - precision[best])
    scores = by_table(rows)
    for rival in ("SVC", "balanced SVC"):
        yield interval(scores["RobustSVC"] - scores[rival])


TOPICS = [the_predictions, the_papers, far_rows, size_and_speed, one_sided_flips]


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.__name__)
def test_the_readme_quotes_the_stored_results(topic):
    assert [figure for figure in topic() if figure not in FINDINGS] == []


def test_it_quotes_no_figure_that_is_not_checked():
    rest = FINDINGS
    for topic in TOPICS:
        for figure in topic():
            rest = rest.replace(figure, "")
    assert re.findall(r"\d\.\d+|±|\d times (?:faster|smaller|fewer)", rest) == []
