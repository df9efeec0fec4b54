import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from robustsvm import RobustSVC
from robustsvm.tables.labelled import prepare_table

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=200), "site": RNG.choice(["north", "south"], 200)})
Y = pd.Series(np.where(X["size"] > 0, "yes", "no"), name="label")
SHUFFLED = Y.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("rows", "y"),
    [
        (X, SHUFFLED),
        (X, SHUFFLED.to_frame()),
        (X.drop(index=5), Y.drop(index=6)),
        (X.drop(index=199), SHUFFLED.drop(index=6)),
    ],
)
def test_misaligned_indexes_are_refused(rows, y):
    with pytest.raises(ValueError, match=r"different orders.*align.*to_numpy"):
        prepare_table(rows, y)
    rows, y = rows.align(y, join="inner", axis=0)
    assert_array_equal(prepare_table(rows, y).labels, rows["size"] > 0)


def test_an_index_that_was_reset_is_not_misaligned():
    rows = X.loc[SHUFFLED.index[:150]]
    assert prepare_table(rows, SHUFFLED[:150].reset_index(drop=True)).given.index.equals(rows.index)


def test_a_repeated_index_is_named():
    with pytest.warns(UserWarning, match="index repeats"):
        prepare_table(X.set_axis(X.index // 2), Y.to_numpy())


def test_the_label_itself_is_left_out():
    with pytest.warns(UserWarning, match="'label' is the label itself"):
        table = prepare_table(X.assign(label=Y), Y)
    assert_array_equal(table.features, prepare_table(X, Y).features)


@pytest.mark.parametrize("others", [[None], ["?"], ["BB", "Bb"]])
def test_categories_that_differ_in_case_and_in_label_stay_apart(others):
    genotype = pd.Series(["AA", "Aa", "aa"] * 60 + (others * 20)[:20])
    y = (genotype == "aa") ^ (genotype.index % 10 == 0)
    with pytest.warns(UserWarning, match="'genotype' has spellings .* kept apart"):
        (column,) = prepare_table(genotype.to_frame("genotype"), y).preparation.columns
    assert {"AA", "Aa", "aa"} <= set(column["levels"])


def test_a_column_of_many_values_can_decide_the_label():
    shop = np.arange(400) % 80
    table, y = X.sample(400, replace=True, random_state=0, ignore_index=True), shop % 3 == 0
    table["shop"] = [f"s{number}" for number in shop]
    assert RobustSVC(random_state=0).fit(table, y).score(table, y) > 0.95


def test_values_too_rare_to_keep_are_named_only_if_they_matter():
    table = X.assign(shop=[f"s{row // 2}" for row in range(200)])
    prepare_table(table, Y)
    with pytest.warns(UserWarning, match="'shop' bears on the label, but 100% of the rows"):
        prepare_table(table, np.arange(200) // 2 % 2)


def test_a_polars_frame_keeps_its_names_and_types():
    pl = pytest.importorskip("polars")
    table = X.assign(
        code=pd.Categorical(RNG.choice(["1", "2", "7"], 200)),
        day=pd.date_range("2020-01-01", periods=200).date,
        insured=[True, False, None, True] * 50,
        customer_id=range(200),
    )
    polar = pl.DataFrame(table.to_dict("list"), schema_overrides={"code": pl.Categorical})
    with pytest.warns(UserWarning, match="'customer_id' looks like an identifier"):
        ours, theirs = prepare_table(table, Y), prepare_table(polar, pl.Series(Y.tolist()))
    assert_allclose(theirs.features, ours.features)
    assert_allclose(ours.preparation.transform(polar), ours.features)
    with pytest.raises(ValueError, match="in the same order"):
        ours.preparation.transform(polar[:, ::-1])


def test_a_narrow_sparse_matrix_is_an_ordinary_table():
    rows = sparse.random_array((200, 20), density=0.3, rng=0)
    dense = prepare_table(rows.toarray(), Y)
    assert_array_equal(prepare_table(rows, Y).features, dense.features)
    assert_array_equal(dense.preparation.transform(rows), dense.features)


def test_a_wide_sparse_matrix_is_never_made_dense(monkeypatch):
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", "0.2")  # dense, it would take 0.32
    rare = sparse.random_array((200, 200_000), density=1e-4, rng=0)
    rows = sparse.hstack([rare, 50.0 * X[["size"]].clip(lower=0).to_numpy()]).tocsr()
    table = prepare_table(rows, Y)
    assert table.linear_features.shape == (200, len(set(rows.indices)))
    assert table.features.shape == (200, 1000)
    assert_allclose(table.features[:, -1], 50 * X["size"].clip(lower=0) / 128)
    assert_array_equal(table.preparation.transform(rows[:1].toarray()), table.features[:1])


def test_the_memory_limit_counts_prepared_features(monkeypatch):
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", "0.001")
    numbers = np.random.default_rng(0).integers(20, size=(200, 30))
    prepare_table(numbers, Y)
    with pytest.raises(ValueError, match=r"200 rows of \d\d\d features.*ROBUSTSVM_MEMORY_GB"):
        prepare_table(pd.DataFrame(numbers).astype("category"), Y)
