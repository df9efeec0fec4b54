import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.svm import SVC

from robustsvm.datasets import load_table
from robustsvm.datasets.contamination import KINDS
from robustsvm.experiments import RESULTS, benchmark, paired_gains
from robustsvm.experiments.map.rivals import book_methods

SLICE = {"tables": ["Pima"], "kinds": ["distant"], "distances": [3], "progress": False}
IRIS = load_iris(return_X_y=True, as_frame=True)


def own(rows, name):
    return rows[rows.method == name].drop(columns=["method", "time_s"]).reset_index(drop=True)


def test_the_hinges_settings_as_the_book_gives_them_return_the_stored_rows():
    def nearest_the_middle(results):
        scores = results["mean_test_score"]
        return next(n for n, score in enumerate(scores) if score > max(scores) - 0.0101)

    grid = {"C": [0.3, 0.04, 2, 0.005, 15, 300]}
    search = GridSearchCV(SVC(kernel="linear", tol=1e-2), grid, cv=3, refit=nearest_the_middle)
    options = {"tables": ["Pima", "Vehicle"], "kinds": ["none", "code"], "seeds": [0, 4]}
    rows = benchmark({"mine": search}, **options, scaler="standard", progress=False)
    assert len(own(rows, "mine")) == 8
    pd.testing.assert_frame_equal(own(rows, "mine"), own(rows, "hinge"), check_dtype=False)


@pytest.mark.parametrize(("grid", "on_edge"), [([1e-5, 1e-4, 1], True), ([1e-5, 1, 1e4], False)])
def test_a_best_point_on_the_grids_edge_is_marked(grid, on_edge):
    search = {"mine": GridSearchCV(SVC(), {"C": grid}, cv=3)}
    rows = benchmark(search, tables=["Pima"], kinds=["none"], seeds=[0], stored=False)
    assert rows.on_edge.tolist() == [on_edge]


def test_every_rival_takes_many_classes():
    options = {"kinds": ["symmetric"], "ratios": [0.1], "seeds": [0], "progress": False}
    rows = benchmark({"mine": SVC()}, tables={"iris": IRIS}, rivals=True, **options)
    assert len(rows) == 17
    assert set(rows.query("test_accuracy_pct < 75").method) <= {"unhinged loss"}
    assert rows.test_accuracy_pct.min() > 67  # which a model that lost a class cannot reach


def test_the_rows_have_the_stored_columns_and_every_stored_method():
    stored = pd.read_csv(RESULTS / "contamination.csv")
    rows = benchmark({"mine": LogisticRegression()}, **SLICE)
    assert list(rows) == list(stored)
    assert rows.groupby("method").size().to_dict() == dict.fromkeys([*stored.method, "mine"], 5)


def test_a_method_with_a_stored_name_takes_its_place():
    rows = own(benchmark({"ranks": DummyClassifier()}, **SLICE), "ranks")
    assert len(rows) == 5
    assert rows.test_accuracy_pct.equals(rows.majority_accuracy_pct)


def test_a_changed_method_gets_new_rows():
    first = benchmark({"mine": LogisticRegression()}, **SLICE)
    second = benchmark({"mine": DummyClassifier()}, **SLICE)
    constant = own(second, "mine")
    assert constant.test_accuracy_pct.equals(constant.majority_accuracy_pct)
    assert not own(first, "mine").test_accuracy_pct.equals(constant.test_accuracy_pct)


def test_a_random_method_gets_the_splits_seed_in_any_process():
    forest = {"mine": ExtraTreesClassifier(3)}
    alone = benchmark(forest, **SLICE, stored=False)
    spread = benchmark(forest, **SLICE, stored=False, n_jobs=2)
    pd.testing.assert_frame_equal(own(alone, "mine"), own(spread, "mine"))
    assert forest["mine"].random_state is None


def test_a_shuffling_splitter_gets_the_splits_seed():
    folds = ShuffleSplit(1, test_size=10)
    search = {"mine": GridSearchCV(SVC(), {"C": [0.01, 0.1, 1, 10, 100]}, cv=folds)}
    first, second = (benchmark(search, **SLICE, stored=False) for _ in range(2))
    pd.testing.assert_frame_equal(own(first, "mine"), own(second, "mine"))
    assert folds.random_state is None


def test_a_method_that_did_not_converge_is_named():
    with pytest.warns(ConvergenceWarning, match="'short' did not converge on 5 of 5") as said:
        benchmark({"short": SVC(max_iter=2), "whole": SVC()}, **SLICE)
    assert len(said) == 1


def test_a_map_table_given_as_ones_own_gives_the_rivals_stored_rows():
    pima = load_table("pima")
    options = SLICE | {"tables": {"Pima": (pima.X, pima.y)}, "sizes": [200], "seeds": [1]}
    fresh = benchmark({"mine": SVC()}, **options, rivals=["hinge"])
    stored = benchmark({"mine": SVC()}, **SLICE, ratios=[0.15], seeds=[1])
    pd.testing.assert_frame_equal(own(fresh, "hinge"), own(stored, "hinge"), check_dtype=False)


def test_many_classes_take_every_kind_that_suits_them():
    X, y = IRIS
    tables = {"iris": (X, y.map({0: "a", 1: "b", 2: "c"}))}
    rows = benchmark({"mine": SVC()}, tables=tables, seeds=[0], progress=False).set_index("kind")
    assert set(rows.index) == {"none", *KINDS} - {"safest", "harmful"}
    assert rows.test_accuracy_pct["none"] > 90
    assert rows.majority_accuracy_pct.between(30, 36).all()


def test_a_newcomer_gets_the_scaler_that_the_books_methods_have():
    search = book_methods("rbf", 8)["robust scaler"][-1]
    options = {"tables": ["Pima"], "kinds": ["code"], "seeds": [0], "progress": False}
    rows = benchmark({"mine": search}, kernel="rbf", **options)
    pd.testing.assert_frame_equal(own(rows, "mine"), own(rows, "robust scaler"), check_dtype=False)


@pytest.mark.parametrize(
    ("sizes", "left_out"),
    [
        ([270, 30], {"smaller class"}),
        ([30] * 10, {"smaller class", "larger class", "cluster", "safest", "harmful"}),
    ],
)
def test_a_kind_that_would_empty_a_class_is_left_out(sizes, left_out):
    table = make_blobs(sizes, random_state=0)
    rows = benchmark({"mine": DummyClassifier()}, tables={"t": table}, seeds=[0], progress=False)
    assert set(rows.kind) == {"none", *KINDS} - left_out


def test_generators_serve_every_table():
    rows = benchmark(
        {"mine": DummyClassifier()},
        tables={"one": IRIS, "two": IRIS},
        kinds=iter(["none", "symmetric"]),
        seeds=(seed for seed in range(2)),
        progress=False,
    )
    assert rows.dataset.value_counts().tolist() == [4, 4]


def test_progress_is_shown(capsys):
    rows = benchmark({"mine": DummyClassifier()}, **SLICE | {"progress": True})
    assert "5/5" in capsys.readouterr().err
    assert "mine" in paired_gains(rows).index.get_level_values("method")


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ({"mine": SVC()}, {"tables": ["Iris"]}, r"no dataset \['Iris'\].*'Breast'"),
        ({"mine": SVC()}, {"kinds": ["far"]}, r"no kind \['far'\].*'distant'"),
        ({"mine": SVC()}, {"kernel": "poly"}, r"no kernel \['poly'\].*'rbf'"),
        ({"mine": SVC}, {}, "must be a scikit-learn estimator"),
        (SVC(), {}, "must name at least one"),
        ({"mine": LinearRegression()}, {}, "one label that it was trained on"),
        ({"mine": SVC()}, {"tables": [pd.DataFrame([[1.0]])]}, "as a dictionary"),
        ({"mine": SVC()}, {"tables": {"t": pd.DataFrame([[1.0]])}}, r"'t' must be a pair"),
        ({"mine": SVC()}, {"tables": {"t": ([["a"], ["b"]], [0, 1])}}, "'t' needs numbers"),
        ({"mine": SVC()}, {"tables": {"t": IRIS}, "kinds": ["safest"]}, "kind for the table 't'"),
        ({"mine": SVC()}, {"tables": {"t": (IRIS[0], IRIS[1][::-1])}}, "different orders"),
        ({"mine": SVC()}, {"scaler": None}, "scaler must be one of"),
        ({"mine": SVC()}, {"rivals": ["ramp"]}, "rivals must be among"),
    ],
)
def test_a_mistake_is_named(methods, options, message):
    with pytest.raises(ValueError, match=message):
        benchmark(methods, **SLICE | options)
