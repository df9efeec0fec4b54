import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.metrics import recall_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from robustsvm import RobustSVC, find_label_issues
from robustsvm.datasets import flip_labels


@pytest.mark.filterwarnings("ignore:Class .* has only")
@parametrize_with_checks([RobustSVC()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_one_sided_flips_are_measured_and_undone(blobs):
    (X, y), (X_test, y_test) = blobs(500, gap=3), blobs(4000, gap=3, seed=1)
    noisy, _ = flip_labels(y, 0.175, among=y == 0, random_state=0)
    model, svc = RobustSVC(random_state=0).fit(X, noisy), SVC().fit(X, noisy)
    assert_allclose(model.flip_rates_, [0.35, 0.0], atol=0.06)
    assert model.score(X_test, y_test) > max(0.92, svc.score(X_test, y_test))
    assert len(model.support_) < len(svc.support_) / 4


def test_probabilities_are_near_the_true_ones(blobs):
    (X, y), (X_test, _) = blobs(600, gap=2), blobs(2000, gap=2, seed=1)
    probabilities = RobustSVC(random_state=0).fit(X, y).predict_proba(X_test)
    assert np.abs(probabilities[:, 1] - expit(2 * (X_test[:, 0] - 1))).mean() < 0.05


def test_a_rare_clean_class_is_neither_flagged_nor_forgotten():
    rng = np.random.default_rng(0)
    y = (np.arange(3500) % 33 == 0).astype(int)
    X = rng.normal(size=(3500, 4)) + 3.5 * np.outer(y, [1, 0, 0, 0])
    plain, balanced = (
        RobustSVC(class_weight=weight, random_state=0).fit(X[:500], y[:500])
        for weight in (None, "balanced")
    )
    assert plain.label_issues_.query("given_label == 1").is_issue.mean() < 0.25
    recalls = [recall_score(y[500:], model.predict(X[500:])) for model in (plain, balanced)]
    assert 0.6 < recalls[0] < recalls[1]
    assert_array_equal(balanced.predict(X), balanced.predict_proba(X).argmax(axis=1))


def test_a_table_of_few_distinct_rows_is_learned():
    X = pd.DataFrame(np.random.default_rng(0).choice(["no", "yes"], (300, 2)))
    truth = (X[0] != X[1]).to_numpy()
    with pytest.warns(UserWarning, match="only 4 distinct row"):
        model = RobustSVC(random_state=0).fit(X, flip_labels(truth, 0.15, random_state=0)[0])
    assert_array_equal(model.predict(X), truth)
    with pytest.raises(ValueError, match="in the same order"):
        model.predict(X[[1, 0]])


def test_a_messy_table_goes_in_as_it_is(blobs, capsys):
    X, codes = blobs(150, n_classes=3)
    table = pd.DataFrame(
        {
            "size": np.where(np.arange(150) % 15 == 0, np.nan, X[:, 0]),
            7: np.append(1e12, X[1:, 1]),
            "colour": np.array(["red", "green", None])[codes],
            "insured": pd.array([True, False, None] * 50),
        },
        index=pd.MultiIndex.from_arrays([["a", "b"] * 75, np.arange(150) // 4]),
    )
    y, before = np.array(["low", "mid", "top"])[codes], table.copy()
    with config_context(transform_output="pandas"):
        model = RobustSVC(random_state=0, verbose=1).fit(table, y)
    assert "support vectors" in capsys.readouterr().out
    assert_frame_equal(table, before)
    assert_frame_equal(model.label_issues_, find_label_issues(table, y, random_state=0))
    assert model.score(table, y) > 0.97
    copy = pickle.loads(pickle.dumps(model))
    assert_allclose(copy.predict_proba(table[:1]), model.predict_proba(table)[:1])
    with pytest.raises(ValueError, match="colour"):
        model.predict(table.drop(columns="colour"))
