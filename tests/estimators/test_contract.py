"""What every kernel estimator promises, as scikit-learn's SVC does."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from robustsvm import LPSVC, LossSVC, RampLPSVC, RampSVC, SmoothSVC


@dataclass(frozen=True)
class Sigmoid:
    """Unlike a function, this has the same name in every process that shares the tests."""

    def __call__(self, margins):
        return 1 - np.tanh(margins)


ESTIMATORS = [
    LossSVC(Sigmoid()),
    LPSVC(),
    RampLPSVC(),
    RampLPSVC(search="paper", max_detours=3),
    RampLPSVC(search="detour", max_detours=5),
    RampSVC(),
    SmoothSVC(),
    SmoothSVC(outlier_ratio=0.05),
]
EXACT = RampLPSVC(search="exact", max_detours=5)


def expected_failures(estimator):
    if isinstance(estimator, RampSVC):
        reason = "LIBSVM stops at its tolerance, above the check's 1e-7; SVC fails this too."
    elif isinstance(estimator, LossSVC):
        reason = "L-BFGS stops at its tolerance, above the check's 1e-7."
    elif isinstance(estimator, SmoothSVC) and estimator.kernel != "linear":
        reason = "A repeated row is also a repeated centre, which changes the paper's problem (10)."
    else:
        return {}
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:.*predicts one class", "ignore:The filter stopped")
@parametrize_with_checks(
    # The searches share all that these checks look at, so one of them is enough.
    [
        *(estimator for estimator in ESTIMATORS if getattr(estimator, "search", "dc") == "dc"),
        SmoothSVC(kernel="linear"),
        LossSVC(Sigmoid(), kernel="linear"),
        RampLPSVC(kernel="precomputed"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=[*ESTIMATORS, EXACT], ids=repr)
def model(request):
    return clone(request.param).set_params(C=3, random_state=0)


@pytest.fixture
def data(noisy):
    return noisy("wdbc", 24)


def test_it_works_in_a_pipeline_a_grid_search_and_a_calibrator(model, noisy):
    X, y = noisy("breast", 30, ratio=0)
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__C": [3, 10]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.8
    calibrated = CalibratedClassifierCV(pipeline, cv=2).fit(X, y)
    assert np.mean((calibrated.predict_proba(X)[:, 1] > 0.5) == (y > 0)) > 0.8


def test_the_attributes_give_the_decision(model, data):
    X, y = data
    labels = np.where(y > 0, "yes", "no")
    model.fit(X, labels)
    K = rbf_kernel(X, model.support_vectors_, gamma=1 / (X.shape[1] * X.var()))
    decision = K @ model.dual_coef_[0] + model.intercept_[0]
    assert_allclose(model.decision_function(X), decision)
    assert_array_equal(model.predict(X), np.where(decision > 0, "yes", "no"))
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert isinstance(model.objective_, float)
    assert model.objective_path_[-1] == model.objective_


def test_every_form_of_input_and_kernel_gives_the_same_model(model, data):
    X, y = data
    model.set_params(kernel="poly", gamma=0.2, degree=2, coef0=1.0)
    K = polynomial_kernel(X, degree=2, gamma=0.2, coef0=1)
    expected = clone(model).fit(X, y).decision_function(X)
    for kernel, rows in [
        ("poly", sparse.csc_matrix(X)),
        ("poly", pd.DataFrame(X, index=np.arange(len(X))[::-1])),
        ("precomputed", K),
        (lambda A, B: polynomial_kernel(A, B, degree=2, gamma=0.2, coef0=1), X),
    ]:
        other = clone(model).set_params(kernel=kernel).fit(rows, y)
        assert_allclose(other.decision_function(rows), expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_rows_that_stay_sparse_give_the_model_of_dense_ones(model, kernel, data, monkeypatch):
    X, y = data
    model.set_params(kernel=kernel, gamma=0.5)
    expected = clone(model).fit(X, y).objective_
    monkeypatch.setattr("robustsvm.estimators.training_set.SPARSE_OVERHEAD", 0)
    wide = sparse.csr_matrix(np.pad(X, [(0, 0), (0, 400)]))
    assert model.fit(wide, y).objective_ == pytest.approx(expected, rel=1e-3)


def test_a_polars_frames_columns_must_keep_their_order(model, data, monkeypatch):
    X, y = data
    frame = pl.DataFrame(X)
    # As before scikit-learn 1.9, which finds the names of pandas's frames alone.
    monkeypatch.setattr(
        "sklearn.utils.validation._get_feature_names",
        lambda X: X.columns.to_numpy(object) if isinstance(X, pd.DataFrame) else None,
    )
    assert_array_equal(model.fit(frame, y).predict(frame), clone(model).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.select(frame.columns[::-1]))


def test_a_precomputed_kernel_is_split_both_ways_in_cross_validation(model, data):
    X, y = data
    direct = cross_val_score(clone(model).set_params(gamma=1), X, y, cv=2)
    split = cross_val_score(model.set_params(kernel="precomputed"), rbf_kernel(X, gamma=1), y, cv=2)
    assert_allclose(split, direct)


def test_more_classes_are_fitted_in_pairs(model):
    X, y = (part[::6] for part in load_iris(return_X_y=True))
    model.set_params(C=6).fit(X, y)
    assert model.dual_coef_.shape == (3, len(model.support_))
    assert model.score(X, y) > 0.85  # the lowest objective gives up three of these 25 rows


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_zero_weight_equals_a_dropped_row(model, data, kernel):
    X, y = data
    y = np.append(7, y[1:])  # a class that only a dropped row has
    kept = np.arange(len(y)) % 5 > 0
    model.set_params(kernel=kernel)
    if "n_components" in model.get_params():
        model.set_params(n_components=10)
    X = rbf_kernel(X, gamma=1) if kernel == "precomputed" else X
    narrow = X[:, kept] if kernel == "precomputed" else X
    dropped = clone(model).fit(narrow[kept], y[kept])
    model.fit(X, y, sample_weight=1.0 * kept)
    assert_allclose(model.decision_function(X), dropped.decision_function(narrow))
    assert_array_equal(model.support_, np.flatnonzero(kept)[dropped.support_])
    if hasattr(model, "outlier_mask_"):
        assert_array_equal(model.outlier_mask_[kept], dropped.outlier_mask_)
        assert not model.outlier_mask_[~kept].any()


def test_class_weight_multiplies_sample_weight(model, data):
    X, y = data
    by_row = clone(model).fit(X, y, np.where(y > 0, 6.0, 2.0))
    by_class = model.set_params(class_weight={1: 3}).fit(X, y, np.full(len(y), 2.0))
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X))


def test_balanced_classes_have_equal_total_weight_counting_sample_weight(model, data):
    X, y = data
    weight = np.where(y > 0, 9.0, 1.0) * np.linspace(0.5, 1.5, len(y))
    of_own_class = np.where(y > 0, weight[y > 0].sum(), weight[y < 0].sum())
    by_hand = clone(model).fit(X, y, weight * (weight.sum() / 2) / of_own_class)
    model.set_params(class_weight="balanced").fit(X, y, weight)
    assert model.objective_ == pytest.approx(by_hand.objective_, rel=1e-4)


def test_the_seed_fixes_the_result_and_the_callers_arrays_never_change(model, data):
    X, y = data
    weight = np.ones(len(y))
    for array in (X, y, weight):
        array.flags.writeable = False
    model.set_params(class_weight="balanced")
    if "n_components" in model.get_params():
        model.set_params(n_components=10)
    first, second = (clone(model).fit(X, y, weight) for _ in range(2))
    assert_array_equal(first.decision_function(X), second.decision_function(X))


@pytest.mark.parametrize("estimator", [LPSVC(), RampLPSVC(), SmoothSVC(n_components=20)], ids=repr)
def test_a_fitted_model_keeps_neither_the_training_set_nor_a_solver(estimator, noisy):
    X, y = noisy("wdbc", 500)
    assert len(pickle.dumps(clone(estimator).fit(X, y))) < X.nbytes / 8


def test_only_verbose_prints(model, data, capfd):
    model.fit(*data)
    assert capfd.readouterr() == ("", "")
    model.set_params(verbose=1).fit(*data)
    assert type(model).__name__ in capfd.readouterr().out
