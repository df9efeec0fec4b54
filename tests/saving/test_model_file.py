"""Never regenerate a file in ``stored/format-1``: users hold files like them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from sklearn.svm import SVC

from robustsvm import (
    LPSVC,
    LossSVC,
    RampLPSVC,
    RampSVC,
    RobustSVC,
    SmoothSVC,
    load_model,
    save_model,
)
from robustsvm.kernels import rbf
from robustsvm.model_selection import UniformDesignSearchCV

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def saved(blobs, path):
    save_model(SmoothSVC(n_components=4, random_state=0).fit(*blobs(30)), path)
    return path


def assert_survives(model, X, path):
    save_model(model, path)
    text = path.read_text()
    loaded = load_model(str(path))
    json.loads(text, parse_constant=pytest.fail)
    assert type(loaded) is type(model)
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-12)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    save_model(loaded, path)
    assert path.read_text() == text
    return loaded


@pytest.mark.parametrize("kind", [LPSVC, RampLPSVC, RampSVC, SmoothSVC])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed"])
@pytest.mark.parametrize(("form", "n_classes"), [(np.array, 3), (sparse.csr_array, 2)])
def test_a_loaded_model_predicts_the_same(blobs, path, kind, kernel, form, n_classes):
    X, y = blobs(30, n_classes)
    X = form(rbf(X, X, 0.1) if kernel == "precomputed" else X / 5)
    model = kind(C=10, kernel=kernel, degree=2, coef0=1.0).fit(X, y)
    assert assert_survives(model, X, path).get_params() == model.get_params()


@pytest.mark.parametrize("names", [[False, True], [2**60, 2**60 + 1], [1.0, 2.0], ["1", "né"]])
def test_labels_and_their_weights_keep_their_type(blobs, path, names):
    X, y = blobs(30)
    X = pd.DataFrame(X, columns=list("abc"))
    y = np.array(names)[y]
    model = LPSVC(C=np.float32(2), class_weight={y[0]: 2}, random_state=np.random.RandomState(0))
    loaded = assert_survives(model.fit(X, y), X, path)
    assert_allclose(clone(loaded).fit(X, y).decision_function(X), model.decision_function(X))
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(X[list("cba")])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_model_without_support_vectors_survives(blobs, path, form):
    X, y = blobs(31)
    with pytest.warns(UserWarning, match="one class"):
        model = LPSVC(C=1e-6).fit(form(X), y)
    assert_survives(model, form(X), path)


def test_a_raw_table_survives_and_leaves_no_rare_text(blobs, path):
    X, y = blobs(90, n_classes=3)
    table = pd.DataFrame(
        {
            "price": [None, *(f"${value:.2f}" for value in X[1:, 0])],
            "day": pd.date_range("2020-01-01", periods=90).strftime("%d/%m/%Y"),
            "email": [f"secret{row // 2}@example.com" for row in range(90)],
            "note": [f"seen by secret{row} at {'abcd'[row % 4]} ward" for row in range(90)],
        },
        index=[f"secret-index-{row}" for row in range(90)],
    )
    model = RobustSVC(trusted_class=np.array([0]), random_state=0).fit(table, y)
    loaded = assert_survives(model, table, path)
    assert_allclose(loaded.predict_proba(table), model.predict_proba(table), atol=1e-12)
    assert_array_equal(loaded.flip_rates_, model.flip_rates_)
    assert "secret" not in path.read_text()
    assert b"example.com" not in pickle.dumps(model)
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict(table), model.predict(table))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scaler", "form"),
    [
        (StandardScaler(), np.array),
        (StandardScaler(), pd.DataFrame),
        (StandardScaler().set_output(transform="pandas"), pd.DataFrame),
        (StandardScaler().set_output(transform="pandas"), np.array),
        (StandardScaler(with_mean=False), sparse.csr_array),
        (StandardScaler(with_std=False), np.array),
        (MinMaxScaler(), np.float32),
        (MinMaxScaler((-1, 2), clip=True), pd.DataFrame),
    ],
)
def test_a_pipeline_survives_with_its_scaler(blobs, path, scaler, form):
    X, y = blobs(40)
    X = X * [1, 3, 0.1] + 50
    pipeline = Pipeline([("first", scaler), ("second", RampLPSVC(C=10, gamma=0.3))])
    if form is pd.DataFrame:
        X = pd.DataFrame(X, columns=list("abc"))
    pipeline.fit(form(X[:20]), y[:20])
    loaded = assert_survives(pipeline, form(X), path)
    assert list(loaded.named_steps) == ["first", "second"]
    assert loaded[0].get_params() == scaler.get_params()
    if form is pd.DataFrame:
        with pytest.raises(ValueError, match="feature names"):
            loaded.predict(X[list("cba")])


@pytest.mark.parametrize(
    "model",
    [
        UniformDesignSearchCV(make_pipeline(StandardScaler(), SmoothSVC()), design="9-5", cv=2),
        make_pipeline(MinMaxScaler(), GridSearchCV(LPSVC(), {"C": [5, 10]}, cv=2)),
        GridSearchCV(make_pipeline(MinMaxScaler(), LPSVC()), {"minmaxscaler": ["passthrough"]}),
    ],
    ids=["around", "inside", "passthrough"],
)
def test_a_search_is_saved_as_its_winner(blobs, path, model):
    X, y = blobs(30)
    save_model(model.fit(100 * X, y), path)
    assert_allclose(load_model(path).decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("kind", [LPSVC, RampLPSVC, RampSVC, SmoothSVC])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_linear_models_file_holds_its_weights_and_no_row(kind, form, blobs, path):
    X, y = blobs(60, n_classes=3, gap=2)
    model = kind(kernel="linear").fit(form(X), y)
    loaded = assert_survives(model, X, path)
    assert_allclose(json.loads(path.read_text())["coef"], model.coef_)
    assert not any(repr(cell) in path.read_text() for cell in X.ravel().tolist())
    assert_allclose(loaded.coef_, model.coef_)
    assert_allclose(loaded.fit(X, y).decision_function(X), model.decision_function(X))


def test_no_time_limit_survives(blobs, path):
    X, y = blobs(10)
    model = RampLPSVC(C=10, search="exact", time_limit=np.inf).fit(X, y)
    assert assert_survives(model, X, path).time_limit == np.inf


@pytest.mark.parametrize("release", sorted(STORED.parent.glob("*.pickle")), ids=lambda p: p.stem)
def test_each_released_pickle_can_be_saved(release, path, unpickle):
    for model, X, decisions in unpickle(release):
        save_model(model, path)
        assert_allclose(load_model(path).decision_function(X), decisions, rtol=1e-7, atol=1e-9)


def test_what_cannot_be_saved_is_named_and_the_old_file_is_kept(blobs, saved):
    X, y = blobs(30)
    before = saved.read_text()
    broken = LPSVC().fit(X, y)
    broken.intercept_[0] = np.nan
    days = np.datetime64("2020-01-01", "ns") + y
    for model, error, message in [
        (LPSVC(), NotFittedError, "not fitted"),
        (LossSVC(lambda u: np.exp(-u)).fit(X, y), TypeError, "loss is a function"),
        (LPSVC(kernel=rbf).fit(X, y), ValueError, "callable kernel"),
        (make_pipeline(StandardScaler(), LPSVC()), NotFittedError, "not fitted"),
        (make_pipeline(RobustScaler(), LPSVC()).fit(X, y), TypeError, "not RobustScaler"),
        (make_pipeline(StandardScaler(), SVC()).fit(X, y), TypeError, "not a SVC"),
        (UniformDesignSearchCV(LPSVC()), TypeError, "a fitted search"),
        (broken, ValueError, "not saved.*intercept must hold finite"),
        (LPSVC().fit(X, days), TypeError, "dates as labels"),
    ]:
        with pytest.raises(error, match=message):
            save_model(model, saved)
    assert saved.read_text() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not JSON"),
        (lambda data: data[:-40], "not JSON"),
        (lambda data: pickle.dumps(data), "not JSON"),
        (lambda data: b"[1, 2]", "not a model"),
        (lambda data: data.replace(b"0.", b"1."), "checksum"),
        (lambda data: data.replace(b'"gamma"', b'"gama"'), "checksum"),
        (lambda data: data.replace(b'version": 4', b'version": 99'), "version 99.*Upgrade"),
    ],
)
def test_a_damaged_or_later_file_is_named(saved, spoil, message):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(ValueError, match=f"model.json .*{message}"):
        load_model(saved)


@pytest.mark.parametrize("name", ["LPSVC", "RampLPSVC", "RampSVC", "RobustSVC", "SmoothSVC"])
def test_stored_files_decide_as_they_did(name):
    case = json.loads((STORED / "expected.json").read_text())[name]
    model = load_model(STORED / f"{name}.json")
    X = pd.DataFrame(case["rows"])
    assert type(model).__name__ == name
    assert_allclose(model.decision_function(X), case["decisions"], rtol=1e-9, atol=1e-12)
    assert model.predict(X).tolist() == case["labels"]
    if name == "RobustSVC":
        assert_allclose(model.predict_proba(X), case["probabilities"], rtol=1e-9)


@pytest.mark.parametrize("name", ["MinMaxScaler", "RobustSVC", "StandardScaler"])
def test_stored_files_of_version_2_decide_as_they_did(name):
    folder = STORED.with_name("format-2")
    case = json.loads((folder / "expected.json").read_text())[name]
    decisions = load_model(folder / f"{name}.json").decision_function(pd.DataFrame(case["rows"]))
    assert_allclose(decisions, case["decisions"], rtol=1e-9, atol=1e-12)


def test_a_file_may_be_laid_out_afresh(blobs, saved):
    X, _ = blobs(30)
    expected = load_model(saved).decision_function(X)
    text = json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True)
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_array_equal(load_model(saved).decision_function(X), expected)


@pytest.mark.parametrize("order", [[0], [0, 1], [1, 0]])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_normalizer_is_saved_in_its_place(order, output, blobs, tmp_path):
    X, y = blobs(60)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    steps = [Normalizer("l1"), StandardScaler()]
    model = make_pipeline(*[steps[position] for position in order], RampSVC())
    save_model(model.set_output(transform=output).fit(X, y), tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert_allclose(loaded.decision_function(X), model.decision_function(X))
