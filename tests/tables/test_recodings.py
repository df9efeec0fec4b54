import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from robustsvm.tables.labelled import prepare_table

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
ROW = np.arange(600)
PRODUCT = RNG.integers(12, size=600)
TRUE = pd.Series(PRODUCT % 3)
NOISY = TRUE.where(ROW % 10 > 0, (TRUE + 1) % 3)
NOISE = RNG.normal(size=(600, 3))


def companions(shift):
    return pd.DataFrame(NOISE + shift * np.eye(3)[TRUE], columns=list("abc"))


def edited(labels, n_rows):
    return labels.where(n_rows <= ROW, (labels + 2) % 3)


def assert_kept(X, y):
    with pytest.warns(UserWarning, match="'outcome' gives the label away.* kept. Drop it if"):
        assert len(prepare_table(X, y).preparation.columns) == X.shape[1]


@pytest.mark.parametrize(
    "copy",
    [
        NOISY,
        edited(NOISY, 9),
        0.5 * edited(NOISY, 9),
        edited(NOISY, 9).map({0: "low", 1: "fair", 2: "high"}),
        NOISY.where(ROW != 0, TRUE),
        NOISY.map(str) + " in shop " + (ROW % 9).astype(str),
        NOISY.where(NOISY > 0),
        NOISY.where(ROW % 3 > 0),
        NOISY.map({0: "low", 1: "fair", 2: "high"}).where(ROW % 3 > 0),
    ],
)
def test_a_copy_is_ignored_if_the_other_columns_carry_the_signal(copy):
    with pytest.warns(UserWarning, match="'outcome' gives the label away.* ignored.* use it alone"):
        table = prepare_table(companions(3).assign(outcome=copy), NOISY)
    assert_array_equal(table.features, prepare_table(companions(3), NOISY).features)


def test_gaps_can_give_the_label_away_and_the_others_need_not_be_linear():
    X = companions(0)
    y = (X.a * X.b > 0).to_numpy()
    with pytest.warns(UserWarning, match="'outcome' gives the label away.* ignored"):
        table = prepare_table(X.assign(outcome=X.c.where(y)), y)
    assert_array_equal(table.features, prepare_table(X, y).features)


def test_a_loose_copy_is_kept_and_named():
    assert_kept(companions(3).assign(outcome=edited(NOISY, 40)), NOISY)


@pytest.mark.parametrize("rule", [PRODUCT, [f"p{each}" for each in PRODUCT], TRUE])
@pytest.mark.parametrize(("shift", "n_wrong"), [(0, 0), (1, 0), (0.4, 4), (3, 4), (3, 40)])
def test_a_rule_is_kept_beside_weak_columns_or_those_that_bear_it_out(rule, shift, n_wrong):
    assert_kept(companions(shift).assign(outcome=rule), edited(TRUE, n_wrong))


def test_a_rule_is_kept_when_it_is_alone():
    assert_kept(pd.DataFrame({"outcome": PRODUCT}), TRUE)


def test_a_copy_beside_the_rule_is_the_one_to_go():
    y = edited(TRUE, 9)
    with pytest.warns(UserWarning, match="gives the label away") as said:
        table = prepare_table(companions(0.4).assign(rule=PRODUCT, copy=y), y)
    assert len(said) == 2
    assert [column["position"] for column in table.preparation.columns] == [0, 1, 2, 3]


def test_a_column_that_is_merely_strong_is_not_named():
    table = prepare_table(companions(3).assign(outcome=edited(TRUE, 90)), TRUE)
    assert len(table.preparation.columns) == 4
