"""Each measured figure in the README is computed again here, from the stored results."""

import re
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from robustsvm.experiments import RESULTS
from robustsvm.experiments.benchmarks import scale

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


def the_map():
    far = stored("contamination").query(
        "kernel == 'linear' and ratio == 0.15 and distance != 3"
        " and kind in ['distant', 'clump', 'units', 'code']"
    )
    scores = by_table(far)
    for method in ("ramp, cap 2", "drop, tuned radius"):
        yield interval(scores[method] - scores["hinge"])

    trap = stored("contamination").query("dataset == 'Long-Servedio' and kind == 'symmetric'")
    draws = trap.pivot_table(ACCURACY, "seed", "method")
    yield interval(draws["ramp, cap 2"] - draws["hinge"])


def the_papers():
    ours = by_table(stored("table3").query("outlier_ratio == 0.1"))
    printed = stored("printed_table3").query("outlier_ratio == 0.1 and metric == @ACCURACY")
    found, claimed = (
        table["ramp-LPSVM-alg1"] - table["LPSVM"] for table in (ours, by_table(printed, "value"))
    )
    shortfall = (claimed - found).dropna()
    yield from map(interval, [found, shortfall, shortfall.drop(["Breast", "Monk1"])])


def speed():
    large = stored("scale").query("kernel == 'rbf' and ratio == 0.2")
    largest = large[large.rows == large.dataset.map(scale.REAL)]
    cases = largest.pivot(index="dataset", columns="model")
    model = "RampSVC, 300 centres"
    yield interval(cases[ACCURACY][model] - cases[ACCURACY]["SVC"])
    yield f"{stats.gmean(cases.fit_s['SVC'] / cases.fit_s[model]):.0f} times faster"


TOPICS = [the_map, the_papers, speed]


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.__name__)
def test_the_readme_quotes_the_stored_results(topic):
    assert [figure for figure in topic() if figure not in FINDINGS] == []


def test_it_quotes_no_figure_that_is_not_checked():
    rest = FINDINGS
    for topic in TOPICS:
        for figure in topic():
            rest = rest.replace(figure, "")
    assert re.findall(r"\d\.\d+|±|\d times (?:faster|smaller)", rest) == []
