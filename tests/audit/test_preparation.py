import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robustsvm.audit.preparation import as_frame, make_preparer

RNG = np.random.default_rng(0)
N = 200
SIZE = RNG.normal(size=N)


def fitted(**columns):
    frame = as_frame(pd.DataFrame(columns))
    return make_preparer(frame, named=True).fit(frame), frame


def prepared(**columns):
    preparer, frame = fitted(**columns)
    return preparer.transform(frame)


@pytest.mark.parametrize(
    "column",
    [
        pd.array(np.round(SIZE * 5), dtype="Int64"),
        np.round(SIZE * 5).astype(str),
        np.round(SIZE * 5).astype(object),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(SIZE * 5), "D"),
        pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.round(SIZE * 5), "D"),
        pd.to_timedelta(np.round(SIZE * 5), "h"),
    ],
)
def test_numbers_in_any_form_or_unit_give_the_same_feature(column):
    assert_allclose(prepared(x=column), prepared(x=np.round(SIZE * 5)), atol=1e-6)


@pytest.mark.parametrize("wild", [1e6, -1e300, np.inf, np.nan])
def test_one_wild_value_does_not_squash_the_rest(wild):
    features = prepared(x=np.append(wild, SIZE[1:]))
    assert np.isfinite(features).all()
    assert features[1:, 0].std() > 0.8


def test_stray_text_among_numbers_is_named_and_missing():
    with pytest.warns(UserWarning, match=r"Column 'x' holds numbers, so 1 value.*'\?'"):
        features = prepared(x=["?", *map(str, SIZE[1:])])
    assert_allclose(features, prepared(x=np.append(np.nan, SIZE[1:])))


def test_categories_survive_gaps_new_values_and_a_change_of_dtype():
    preparer, _ = fitted(code=pd.Categorical([1, 2, 3, 1] * 10), word=["a", None, 5, "b"] * 10)
    later = pd.DataFrame({"code": [1.0, np.nan, 9.0], "word": ["a", np.nan, "new"]})
    assert_array_equal(
        preparer.transform(later), [[1, 0, 0, 0, 0, 1, 0], [0, 0, 0, 1, 0, 0, 0], [0] * 7]
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"row": RNG.permutation(N)},
        {"customer_id": RNG.integers(10**9, size=N)},
        {"ticket": [f"T-{number}" for number in range(N)]},
    ],
)
def test_an_identifier_is_named_and_ignored(columns):
    with pytest.warns(UserWarning, match=f"Column '{next(iter(columns))}' looks like an id"):
        assert_array_equal(prepared(x=SIZE, **columns), prepared(x=SIZE))


@pytest.mark.filterwarnings("error")
def test_measurements_are_not_taken_for_identifiers():
    paid, age = RNG.integers(10**6, size=N), RNG.integers(18, 90, size=N)
    assert prepared(paid=paid, age=age, x=SIZE, constant=1, empty=np.nan).shape == (N, 3)
