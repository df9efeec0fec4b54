"""More than two classes, fitted in pairs."""

import pickle
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from robustsvm import LPSVC, RampLPSVC, RampSVC, SmoothSVC, load_model, reference, save_model
from robustsvm.estimators import pairs
from robustsvm.solvers.ramp import exact

each_model = pytest.mark.parametrize("Model", [LPSVC, RampLPSVC, RampSVC, SmoothSVC])


@pytest.mark.parametrize("Model", [LPSVC, RampLPSVC, RampSVC])
def test_each_row_of_the_attributes_is_the_model_of_its_pair(Model, blobs):
    X, y = blobs(81, n_classes=4, gap=2)
    model = Model(gamma=0.3).fit(X, y)
    K = rbf_kernel(X, model.support_vectors_, gamma=0.3)
    scores = K @ model.dual_coef_.T + model.intercept_
    votes = np.zeros((81, 4))
    for column, (first, second) in enumerate(combinations(range(4), 2)):
        rows = np.isin(y, [first, second])
        alone = Model(gamma=0.3).fit(X[rows], y[rows])
        assert model.objective_[column] == pytest.approx(alone.objective_, rel=1e-5)
        assert_array_equal(scores[:, column] > 0, alone.predict(X) == second)
        votes[np.arange(81), alone.predict(X)] += 1
    assert_array_equal(model.decision_function(X).round(), votes)


def test_a_smooth_pair_uses_the_centres_of_every_class(blobs):
    X, y = blobs(45, n_classes=3, gap=2)
    model = SmoothSVC(gamma=0.3, tol=1e-7).fit(X, y)
    K = rbf_kernel(X[y < 2], X, gamma=0.3)
    expected = reference.smooth_svm(K, 2.0 * y[y < 2] - 1, 1.0).objective
    assert model.objective_[0] == pytest.approx(expected, rel=1e-5)


def test_the_scores_break_a_tie_of_votes():
    in_a_circle = np.array([[-1.0, 0.2, -3.0]])  # 0 beats 1, 2 beats 0, and 1 beats 2 by far
    assert pairs.vote(in_a_circle, 3).round().tolist() == [[1, 1, 1]]
    assert pairs.vote(in_a_circle, 3).argmax() == 1
    assert pairs.vote(np.zeros((1, 3)), 3).tolist() == [[1, 1, 1]]


@each_model
def test_the_names_of_ordered_grades_do_not_matter(Model):
    rng = np.random.default_rng(0)
    y = np.arange(150) % 5
    X = scale(np.c_[y + rng.normal(0, 0.15, 150), rng.normal(size=150)])
    forward = Model(C=5, kernel="linear").fit(X, y).predict(X)
    assert_array_equal(forward, 4 - Model(C=5, kernel="linear").fit(X, 4 - y).predict(X))
    assert np.mean(forward == y) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("Model", [LPSVC, RampLPSVC, RampSVC])
def test_no_class_is_lost_among_many_small_close_ones(Model):
    X, y = make_blobs(200, centers=25, cluster_std=0.3, random_state=0)
    X = scale(X)
    model = Model().fit(X, y)
    assert set(model.predict(X)) == set(y)
    assert model.score(X, y) > SVC().fit(X, y).score(X, y) - 0.03


@each_model
def test_a_class_that_is_never_predicted_is_named(Model, blobs):
    X, y = blobs(60)
    names = np.array(["ash", "elm"])[y]
    with pytest.warns(UserWarning, match="never predicts the class 'oak',"):
        Model().fit(np.vstack([X, X, X[:12:2]]), [*names, *names, *["oak"] * 6])


@pytest.mark.parametrize("model", [RampSVC(), SmoothSVC(), SmoothSVC(kernel="linear")], ids=repr)
def test_sparse_coefficients_predict_and_save_as_dense_ones_do(model, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "SHARED_COEFFICIENTS", 0)
    X = np.kron(np.eye(20), np.ones((3, 2))) * np.random.default_rng(0).uniform(1, 2, (60, 40))
    y = np.repeat(np.arange(20), 3)
    model.fit(X, y)
    coef = model.coef_ if model.kernel == "linear" else model.dual_coef_
    columns = X if model.kernel == "linear" else rbf_kernel(X, X[model.support_], model.gamma_)
    expected = pairs.vote(columns @ coef.T + model.intercept_, 20)
    assert len(pickle.dumps(model._coef)) < coef.nbytes / 4
    save_model(model, tmp_path / "model.json")
    for each in (model, load_model(tmp_path / "model.json")):
        assert_allclose(each.decision_function(X), expected, atol=1e-9)


def test_a_filter_flags_about_its_ratio_however_many_the_classes():
    X, y = (part[:200] for part in load_digits(return_X_y=True))
    assert 0 < SmoothSVC(outlier_ratio=0.05).fit(X, y).outlier_mask_.mean() <= 0.1


def test_too_few_centres_for_the_classes_are_named_as_the_cause(blobs):
    with pytest.warns(UserWarning, match=r"never predicts .* Raise n_components \(now 2\)"):
        LPSVC(n_components=2, gamma=0.5, random_state=0).fit(*blobs(120, n_classes=8))


def test_a_pair_that_was_fitted_again_records_its_C():
    X = np.array([0, 0.01, 0.02, 0.3, 0.31, 0.32, 9, 9.01, 9.02])[:, None]
    model = LPSVC(gamma=0.2).fit(X, np.repeat([0, 1, 2], 3))
    assert model.C_.tolist() == [40, 4, 4]
    again = LPSVC(gamma=0.2, C=40).fit(X[:6], np.repeat([0, 1], 3))
    assert model.objective_[0] == pytest.approx(again.objective_)


def test_the_pairs_share_one_time_limit_and_one_warning(noisy, monkeypatch):
    clock = [0.0]
    limits = []

    def use_half_and_stop(highs):
        limits.append(highs.getOptions().time_limit)
        clock[0] += limits[-1] / 2
        highs.setOptionValue("time_limit", 0.0)
        highs.run()

    monkeypatch.setattr(exact, "run_highs", use_half_and_stop)
    monkeypatch.setattr(exact, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    X, _ = noisy("pima", 60)
    model = RampLPSVC(C=30, search="exact", time_limit=12, max_detours=0)
    with pytest.warns(ConvergenceWarning, match="3 of 3 pairs.*time_limit=12 ") as said:
        model.fit(X, np.arange(60) % 3)
    assert limits == [4, 5, 7.5]
    assert len(said) == 1


@pytest.mark.skipif(sklearn.__version__.startswith("1.7."), reason="it has no temperature scaling")
def test_the_recipe_for_probabilities_keeps_every_prediction():
    X, y = make_blobs(240, centers=8, cluster_std=2, random_state=0)
    calibrated = CalibratedClassifierCV(RampSVC(), method="temperature", ensemble=False).fit(X, y)
    assert_array_equal(calibrated.predict_proba(X).argmax(axis=1), RampSVC().fit(X, y).predict(X))
    sureness = calibrated.predict_proba(X).max(axis=1).mean()
    assert sureness == pytest.approx(calibrated.score(X, y), abs=0.15)
