from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from robustsvm.experiments.map.figure import plot_map
from robustsvm.experiments.map.gains import paired_gains

LEADS = {"none": {"hinge": 0, "mine": -2, "$a_$": 0}, "distant": {"hinge": 0, "mine": 9, "$a_$": 4}}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    records = []
    for dataset, seed, kind in product("abcd", range(3), LEADS):
        level = rng.uniform(60, 90)
        split = {"dataset": dataset, "kernel": "linear", "rows": 200, "kind": kind, "seed": seed}
        split |= {"ratio": 0.0, "distance": 1} if kind == "none" else {"ratio": 0.15, "distance": 3}
        for method, lead in LEADS[kind].items():
            score = level + lead + rng.normal(scale=0.01)
            records.append(split | {"method": method, "test_accuracy_pct": score})
    return pd.DataFrame(records)


@pytest.mark.parametrize(("tables", "unit"), [("abcd", "dataset"), ("a", "seed")])
def test_the_interval_is_that_of_a_paired_t_test(rows, tables, unit):
    rows = rows[rows.dataset.isin(list(tables))]
    means = rows.pivot_table("test_accuracy_pct", unit, "method")
    interval = stats.ttest_rel(means["mine"], means["hinge"]).confidence_interval()
    expected = [means["mine"].mean(), (means["mine"] - means["hinge"]).mean(), *interval]
    shuffled = rows.sample(frac=1, random_state=0)
    n_each = 3 * len(tables)  # it wins every spoiled split, and loses every clean one
    found = paired_gains(shuffled, by=[]).loc["mine"].tolist()
    assert found == pytest.approx([*expected, n_each, n_each])


def test_a_method_is_compared_only_on_the_splits_that_it_ran(rows):
    rows = rows[(rows.method != "mine") | (rows.seed == 0)]
    gains = paired_gains(rows, "$a_$", by="kind").gain
    assert gains["distant", "mine"] == pytest.approx(5, abs=0.05)


def test_one_split_has_no_interval(rows):
    gains = paired_gains(rows.query("dataset == 'a' and seed == 0"))
    assert gains[["low", "high"]].isna().all(axis=None)


def test_mistakes_are_named(rows):
    with pytest.raises(ValueError, match=r"'ramp'.*'hinge', 'mine'"):
        paired_gains(rows, "ramp")
    with pytest.raises(ValueError, match=r"lacks the columns \['table'"):
        paired_gains(rows, by="table")
    with pytest.raises(ValueError, match="several rows for one split"):
        paired_gains(pd.concat([rows, rows]))
    with pytest.raises(ValueError, match=r"'ramp'.*'hinge', 'mine'"):
        plot_map(rows, methods=["ramp"])


def test_the_map_shows_gains_stars_and_worst_shortfalls(rows):
    ax = plot_map(rows)
    ax.figure.canvas.draw()  # fails if a name is read as mathematics
    plt.close(ax.figure)
    grid = np.reshape([text.get_text() for text in ax.texts], (3, 3))
    assert grid[:, 1].tolist() == ["−2.0*", "+9.0*", "2.0"]
    assert grid[:, 2].tolist() == ["+0.0", "+4.0*", "5.0"]
    assert grid[2, 0] == "9.0"
    lines = [label.get_text() for label in ax.get_yticklabels()]
    assert lines == ["none", "distant ×3, 15%", "worst shortfall"]


def test_a_methods_worst_shortfall_does_not_depend_on_who_is_drawn(rows):
    ax = plot_map(rows, methods=["$a_$"], caption=False)
    plt.close(ax.figure)
    assert [text.get_text() for text in ax.texts[-2:]] == ["9.0", "5.0"]
    assert ax.get_xlabel() == ""


def test_the_caption_says_when_a_line_lacks_a_table(rows):
    ax = plot_map(rows.query("dataset != 'a' or kind == 'none'"))
    plt.close(ax.figure)
    assert "d, though some lines lack" in " ".join(ax.get_xlabel().split())


def test_the_map_leaves_out_a_cell_that_one_method_lacks(rows):
    ax = plot_map(rows[(rows.method != "mine") | (rows.kind == "distant")])
    plt.close(ax.figure)
    assert ax.get_yticklabels()[0].get_text() == "distant ×3, 15%"


def test_the_map_explains_itself_and_long_names_do_not_overprint(rows):
    ax = plot_map(rows.replace({"mine": "HistGradientBoostingClassifier", "$a_$": 20 * "w"}))
    ax.figure.canvas.draw()
    plt.close(ax.figure)
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert not any(one.overlaps(other) for one, other in pairwise(boxes))
    caption = " ".join(ax.get_xlabel().split())
    assert "Tables: a, b, c, d. Kernel of the book's methods: linear." in caption
    assert "test accuracy (%) of “hinge”" in caption
    assert ax.xaxis.label.get_window_extent().x0 > 0
