import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from robustsvm.tables.preparation import fit_preparation

RNG = np.random.default_rng(0)
N = 200
SIZE = RNG.normal(size=N)
ROW = pd.Series(range(N))
DATES = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(SIZE * 5), "D")


def fitted(**columns):
    frame = pd.DataFrame(columns)
    return fit_preparation(frame, list(frame)), frame


def prepared(**columns):
    preparer, frame = fitted(**columns)
    return preparer.transform(frame)


@pytest.mark.parametrize(
    "column",
    [
        pd.array(np.round(SIZE * 5), dtype="Int64"),
        np.round(SIZE * 5).astype(str),
        np.round(SIZE * 5).astype(object),
        DATES,
        DATES.tz_localize("UTC"),
        DATES.strftime("%Y-%m-%d"),
        DATES.date,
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


@pytest.mark.parametrize("count", [1, 120])
def test_stray_text_among_numbers_is_named_and_missing(count):
    with pytest.warns(UserWarning, match=rf"Column 'x' holds numbers, so {count} value.*'\?'"):
        features = prepared(x=["?"] * count + list(map(str, SIZE[count:])))
    assert_allclose(features, prepared(x=np.append([np.nan] * count, SIZE[count:])))


def test_words_that_fill_a_column_of_codes_stay_apart():
    features = prepared(x=["low", "high"] * 70 + [str(code % 14) for code in range(60)])
    assert features.shape == (N, 16)


@pytest.mark.parametrize("usual", [0.0, 1.0], ids=["zero", "tiny"])
def test_a_column_that_is_huge_in_few_rows_keeps_their_order_in_any_unit(usual):
    amount = np.append(usual * np.linspace(0, 1, 160), np.linspace(100, 10_000, 40))
    features = prepared(x=amount)[:, 0]
    assert_allclose(prepared(x=amount / 1e6)[:, 0], features)
    assert (np.diff(features[160:]) > 0).all()
    assert features[-1] - features[160] > 1


def test_dates_may_come_back_as_text():
    preparer, frame = fitted(day=DATES)
    assert_allclose(preparer.transform(frame.astype(str)), preparer.transform(frame))


def test_categories_survive_gaps_new_values_and_a_change_of_dtype():
    preparer, _ = fitted(code=pd.Categorical([1, 2, 3, 1] * 10), word=["a", None, 5, "b"] * 10)
    later = pd.DataFrame({"code": [1.0, np.nan, 9.0], "word": ["a", np.nan, "new"]})
    with pytest.warns(UserWarning, match="such as '(9|new)' that fit did not learn"):
        features = preparer.transform(later)
    assert_array_equal(features, [[1, 0, 0, 0, 0, 1, 0], [0, 0, 0, 1, 0, 0, 0], [0] * 7])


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
@pytest.mark.parametrize("n_rows", [20, 50, 300, 5000])
def test_measurements_are_not_taken_for_identifiers(n_rows):
    rng = np.random.default_rng(0)
    columns = {f"up to {most}": rng.integers(most, size=n_rows) for most in [2, 5, 90, 3000, 10**6]}
    columns["rounded"] = 100 * rng.lognormal(5, 1, n_rows).astype(int)
    assert prepared(**columns, constant=1, empty=np.nan, blank=None).shape == (n_rows, 6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", " € {} ", "{}°C", "USD {}", "{}m²"])
def test_a_shared_unit_is_dropped(form):
    numbers = np.round(SIZE * 5, 1)
    assert_allclose(prepared(x=[form.format(n) for n in numbers]), prepared(x=numbers))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_in_one_clear_format_are_read(form):
    preparer, frame = fitted(day=DATES.strftime(form))
    assert_allclose(preparer.transform(frame), prepared(day=DATES))
    assert_allclose(preparer.transform(pd.DataFrame({"day": DATES})), prepared(day=DATES))


@pytest.mark.parametrize(
    ("column", "remedy"),
    [
        ([f"{800 + row**2:,}" for row in range(N)], "separator is ambiguous"),
        ([f"{row % 30} {['kg', 'lb'][row % 2]}" for row in range(N)], "one unit"),
        ([f"{row % 12 + 1:02}/{row % 5 + 1:02}/2020" for row in range(N)], "ambiguous.*format="),
        (DATES.strftime("%d/%m/%y"), "pd.to_datetime"),
        ([f"Jan {2000 + row % 20}" for row in range(N)], "pd.to_datetime"),
        ([DATES[row].strftime(["%d/%m/%Y", "%d %b %Y"][row % 2]) for row in range(N)], "to_datet"),
        ([f"{row % 24}:30" for row in range(N)], "pd.to_datetime"),
    ],
)
def test_what_is_ambiguous_gets_its_column_and_remedy(column, remedy):
    with pytest.warns(UserWarning, match=f"Column 'x' .*{remedy}") as said:
        prepared(x=column, other=SIZE)
    assert len(said) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["s{}", "{0}-{0}9", "201{}Q1", "lot {}"])
def test_codes_are_not_taken_for_amounts_or_dates(form):
    assert prepared(x=[form.format(row % 20 + 20) for row in range(N)]).shape == (N, 20)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["north", "south east"], [" NORTH", "South  East"]),
        (["café", None], ["cafe\u0301", " "]),
        ([True, False], ["TRUE", "false"]),
        ([1.5, -2.0], [" 1.5", "−2"]),
        (["$1.5", "$2"], [1.5, 2.0]),
        (pd.Categorical([1, 2]), ["1", "2"]),
    ],
)
def test_a_batch_that_is_spelt_another_way_gives_the_same_features(before, after):
    preparer, frame = fitted(x=pd.Series(before).repeat(10))
    assert_allclose(preparer.transform(pd.DataFrame({"x": after})), preparer.transform(frame[::10]))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["north", "south"], ["N", "S"]),
        (["yes", "no"], [True, False]),
        ([True, False], ["yes", "no"]),
        ([1.5, 2.5], ["1,5", "2,5"]),
        ([1.5, 2.5], DATES[:2]),
        (["1 kg", "2 kg"], ["1 lb", "2 lb"]),
        (["15%", "20%"], [0.15, 0.2]),
        (DATES[:2], [43831, 43832]),
        (["31/01/2020", "28/02/2020"], ["01/31/2020", "02/28/2020"]),
    ],
)
def test_a_batch_that_cannot_be_read_as_before_is_named(before, after):
    preparer, _ = fitted(x=pd.Series(before).repeat(10))
    with pytest.warns(UserWarning, match="Column 'x'"):
        preparer.transform(pd.DataFrame({"x": after})[:1])


@pytest.mark.filterwarnings("error")
def test_new_values_are_expected_where_rare_ones_were_seen():
    values = np.random.default_rng(0).zipf(1.5, 2 * N).astype(str)
    preparer, _ = fitted(x=pd.Categorical(values[:N]))
    assert_array_equal(preparer.transform(pd.DataFrame({"x": values[N:]})).sum(axis=1), 1)


def test_a_batch_in_another_unit_is_named():
    preparer, frame = fitted(weight=70 + 10 * SIZE)
    with pytest.warns(UserWarning, match="'weight' lies far from .* Check its unit"):
        preparer.transform(1000 * frame)


def test_spellings_of_a_category_are_merged():
    with pytest.warns(UserWarning, match="Column 'x' .*'NORTH' and 'north'"):
        features = prepared(x=["north", "NORTH", "north", "south"] * 10)
    assert_array_equal(features, prepared(x=["north", "north", "north", "south"] * 10))


@pytest.mark.filterwarnings("ignore:.*separator is ambiguous")
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "counter",
    [
        ROW.where(ROW != 5),
        ROW.where(ROW % 7 > 0),
        ROW.where(ROW != 5).astype("Int64"),
        ROW.where(ROW != 5).astype(object),
        ROW.where(ROW != 5, np.inf),
        ROW.where(ROW != 5, 999_999),
        ROW.where(ROW < 100, ROW + 10**6),
        ROW.where(ROW % 12 > 0, ROW - 1),
        (3 + 1000 * ROW).where(ROW != 5),
        (ROW + 900).map("{:,}".format),
        ROW.map("{:05}".format).where(ROW != 5),
        ROW.map("INV 2020/{}".format).where(ROW != 5),
    ],
)
def test_a_row_counter_is_ignored_whatever_befell_it(counter, shuffled):
    counter = counter.sample(frac=1, random_state=0, ignore_index=True) if shuffled else counter
    with pytest.warns(UserWarning, match="'line' looks like an identifier"):
        assert_array_equal(prepared(x=SIZE, line=counter), prepared(x=SIZE))


def test_floats_without_a_gap_are_a_measurement_unless_their_name_says_otherwise():
    with pytest.warns(UserWarning, match="'patient_id' looks like an identifier"):
        assert_array_equal(prepared(x=SIZE, patient_id=1.0 * ROW), prepared(x=SIZE))
    with pytest.warns(UserWarning, match="'year' looks like a row counter.*learnt from"):
        assert prepared(year=1.0 * ROW).shape == (N, 1)


@pytest.mark.filterwarnings("error")
def test_free_text_is_encoded_as_scikit_learn_would():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdef"), 3)) for _ in range(300)]
    notes = [", ".join(rng.choice(words, 5)).capitalize() for _ in range(N)]
    peer = TfidfVectorizer(binary=True, smooth_idf=False, min_df=3)
    assert_allclose(prepared(note=notes), peer.fit_transform(notes).toarray())


def test_scales_are_the_quartiles_and_ranks_that_numpy_gives():
    values = np.append(np.nan, np.exp(3 * SIZE[1:]))
    (column,) = fitted(x=values)[0].columns
    low, median, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    z = (values - median) / ((high - low) / 1.349)
    assert_allclose([column["median"], column["spread"]], [median, (high - low) / 1.349])
    far = np.sort(z[z > 8])
    assert column["high_tail"][1] == pytest.approx(np.array_split(far, len(far) // 5)[0].mean())


@pytest.mark.parametrize("n_far", [1, 3, 5, 11, 40])
@pytest.mark.parametrize("usual", [SIZE, 0 * SIZE], ids=["varied", "flat"])
def test_a_scale_gives_no_unusual_value_away(n_far, usual):
    far = 1e4 * np.exp(np.random.default_rng(0).normal(size=n_far))
    (column,) = fitted(x=np.append(usual, far))[0].columns
    shown = column["median"] + column["spread"] * np.array([1, *column["high_tail"]])
    assert np.abs(shown[:, None] / far - 1).min() > 1e-4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "write",
    [
        "${:,.2f}".format,
        "£{:,.0f}".format,
        "{:,.1f} kg".format,
        lambda value: f"({-value:,.2f})" if value < 0 else f"{value:,.2f}",
        lambda value: f"{value:.2f}".replace(".", ","),
        lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda value: f"{value:,.0f}".replace(",", "\u202f"),
        lambda value: f"{value:,.0f}".replace(",", "'"),
    ],
)
def test_separators_with_one_reading_give_the_numbers(write):
    amounts = np.linspace(-900, 90_000, N).round()
    preparer, frame = fitted(x=[write(amount) for amount in amounts])
    assert_allclose(preparer.transform(frame), prepared(x=amounts))
    assert_allclose(preparer.transform(pd.DataFrame({"x": amounts})), prepared(x=amounts))


def test_batches_join_up(monkeypatch):
    monkeypatch.setattr("robustsvm.tables.preparation.BATCH_ENTRIES", 100)
    preparer, frame = fitted(x=SIZE, word=["a", "b"] * 100)
    parts = list(preparer.batches(frame))
    assert len(parts) > 1
    assert_array_equal(np.vstack(parts), preparer.transform(frame))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [lambda dates: dates, lambda dates: dates.astype(str)])
def test_a_time_zone_that_comes_or_goes_is_named(form):
    naive = form(DATES + pd.Timedelta("1h"))
    zoned = form(DATES.tz_localize("Asia/Tokyo"))
    for before, after, message in [(zoned, naive, "has none now"), (naive, zoned, "has one now")]:
        preparer, _ = fitted(made=before)
        preparer.transform(pd.DataFrame({"made": before}))
        with pytest.warns(UserWarning, match=f"'made' .* time zone .* {message}"):
            preparer.transform(pd.DataFrame({"made": after}))
