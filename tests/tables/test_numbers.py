import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robustsvm import RobustSVC, load_model, save_model
from robustsvm.tables.preparation import fit_preparation
from robustsvm.tables.quantities import read_quantities

AMOUNTS = np.random.default_rng(0).lognormal(6.9, 0.5, 300).round()


def german(form, values):
    return [form.format(value).translate(str.maketrans(",.", ".,")) for value in values]


def fitted(cells):
    return fit_preparation(pd.DataFrame({"x": cells}), ["x"])


def read(preparation, cells):
    frame = pd.DataFrame({"x": cells})
    return read_quantities(frame, preparation.columns, np.array([0]), ["x"])[:, 0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (german("{:,.0f} €", AMOUNTS), AMOUNTS),
        (german("EUR {:,.0f}", -AMOUNTS), -AMOUNTS),
        (german("${:,.0f}", AMOUNTS), AMOUNTS),
        (german("{:,.0f}", AMOUNTS), AMOUNTS),
        ([f"{value:,.0f} kg" for value in AMOUNTS], AMOUNTS),
        (["950 €", "1.550 €", "2.000 €"] * 9, [950, 1550, 2000] * 9),
        (["950", "1.550", "2.000"] * 9, [950, 1550, 2000] * 9),
        (["950 €"] * 20_000 + ["1.550 €"], [950] * 20_000 + [1550]),
        (["1.550 kg", "2.125 kg"] * 9, [1.55, 2.125] * 9),
    ],
)
def test_an_ambiguous_separator_gets_its_likelier_reading_and_is_named(cells, values):
    with pytest.warns(UserWarning, match="'x' .* separator is ambiguous. That one is read as"):
        preparation = fitted(cells)
    assert_array_equal(read(preparation, cells), values)


def test_one_stray_decimal_does_not_turn_thousands_into_decimals():
    cells = [*german("{:,.0f} €", AMOUNTS), "12.5 €"]
    with pytest.warns(UserWarning, match="'x' .* (ambiguous|departs from the form)"):
        assert_array_equal(read(fitted(cells), cells), [*AMOUNTS, 12.5])


@pytest.mark.parametrize("form", ["{:.3f}", "{:g}", "{:.3f} kg"])
@pytest.mark.filterwarnings("error")
def test_three_decimals_stay_decimals(form):
    cells = [form.format(value) for value in [*AMOUNTS / 1000, 2]]
    assert_allclose(read(fitted(cells), cells), [*AMOUNTS / 1000, 2])


@pytest.mark.parametrize(
    "seen", [AMOUNTS, AMOUNTS + 0.5, AMOUNTS.astype(str), german("{:,.2f}", AMOUNTS)]
)
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,550.25", 1550.25),
        ("1.550,25", 1550.25),
        ("1 550", 1550),
        ("1'550.5", 1550.5),
        ("15,5", 15.5),
        ("15.5", 15.5),
        ("(950)", -950),
        ("1.5e3", 1500),
        ("1.200.000", 1.2e6),
        ("$1,550.25", 1550.25),
        ("950 kg", 950),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'x' departs from the form")
def test_a_single_new_row_is_read_in_any_form(seen, cell, value):
    assert read(fitted(seen), [cell]) == value


@pytest.mark.parametrize(
    ("seen", "cell", "value"),
    [
        (["950 €", "80 €"], "1.550 €", 1550),
        (["$950", "$80"], "$1,550", 1550),
        ([950, 80], "1.550", 1550),
        ([1.5, 2.5], "2,5", 2.5),
        ([1.5, 2.5], "2 lb", 2),
    ],
)
def test_a_form_that_fit_never_saw_is_read_and_named(seen, cell, value):
    with pytest.warns(UserWarning, match=f"'x' departs from the form .* read as {value}"):
        assert read(fitted(seen), [cell]) == value


@pytest.mark.parametrize("seen", [[0, 1], [1.5, 950]])
@pytest.mark.filterwarnings("error")
def test_a_point_stays_a_decimal_mark_where_thousands_are_unlikely(seen):
    assert read(fitted(seen), ["1.000"]) == 1


def test_a_model_from_before_version_0_5_reads_only_the_form_that_it_saw():
    preparation = fitted(["950 €", "80 €"])
    column = {key: value for key, value in preparation.columns[0].items() if key != "whole"}
    with pytest.warns(UserWarning, match="count as missing"):
        values = read(replace(preparation, columns=[column]), ["1.550 €", "1 550 €"])
    assert_array_equal(values, [1.55, np.nan])


@pytest.mark.filterwarnings("ignore:Column '(price|fee)'")
def test_a_stored_model_reads_each_row_as_the_fitted_one_reads_the_clean_table(tmp_path):
    codes = np.random.default_rng(0).integers(20, size=(300, 3))
    X = pd.DataFrame({"price": german("{:,.0f} €", AMOUNTS), "fee": AMOUNTS[::-1]})
    X["codes"] = [";".join(f"E11.{code}" for code in row) for row in codes]
    model = RobustSVC(random_state=0).fit(X, (AMOUNTS > 1000) | (codes < 2).any(axis=1))
    expected = model.decision_function(X.assign(price=AMOUNTS)[:10])
    written = X.assign(fee=german("{:,.0f}", X.fee))
    save_model(model, tmp_path / "model.json")
    for copy in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_allclose(
            [copy.decision_function(written[i : i + 1])[0] for i in range(10)], expected
        )
