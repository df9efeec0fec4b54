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

NOT_REPEATS = {
    f"check_sample_weight_equivalence_on_{form}_data": "Repeating rows changes the random folds."
    for form in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore:Class .* has only", "ignore:RobustSVC predicts one class")
@parametrize_with_checks([RobustSVC()], expected_failed_checks=lambda _: NOT_REPEATS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_one_sided_flips_are_measured_and_undone(blobs):
    (X, y), (X_test, y_test) = blobs(500, gap=3), blobs(4000, gap=3, seed=1)
    noisy, _ = flip_labels(y, 0.175, among=y == 0, random_state=0)
    model, svc = RobustSVC(random_state=0).fit(X, noisy), SVC().fit(X, noisy)
    assert model.flip_rates_[0] == pytest.approx(0.35, abs=0.06)
    assert not model.flip_rates_[1] > 0.06  # the overlap may leave it unknown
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
    y, flipped = flip_labels(truth, 0.15, random_state=0)
    model = RobustSVC(random_state=0).fit(X, y)
    assert_array_equal(model.label_issues_.is_issue.sort_index(), flipped)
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


def test_checked_rows_teach_the_classifier_a_blind_spot(blobs):
    (X, truth), (X_test, y_test) = blobs(300), blobs(2000, seed=1)
    y, spot = np.where(X[:, 1] > 0.7, 0, truth), (X_test[:, 1] > 0.9) & (y_test == 1)
    sample = pd.Series(truth)[:60]  # it holds four errors, which only steer the next batch
    batch = find_label_issues(X, y, checked=sample, random_state=0).index[:15]
    checked = pd.concat([sample, pd.Series(truth)[batch]])
    before, after = (RobustSVC(random_state=0).fit(X, y, checked=c) for c in (None, checked))
    assert before.predict(X_test[spot]).mean() < 0.2
    assert after.predict(X_test[spot]).mean() > 0.7
    assert_frame_equal(
        after.label_issues_, find_label_issues(X, y, checked=checked, random_state=0)
    )


def test_weights_silence_rows_and_move_the_boundary(blobs):
    (X, truth), (X_test, y_test) = blobs(200, gap=3), blobs(1000, gap=3, seed=1)
    sound = np.arange(200) < 80
    y = np.where(sound, truth, 1 - truth)
    for weight in (1.0 * sound, 0.01 + sound):
        model = RobustSVC(random_state=0).fit(X, y, sample_weight=weight)
        assert model.score(X_test, y_test) > 0.88
    assert model.label_issues_.sort_index().is_issue[~sound].mean() > 0.3
    shares = [
        RobustSVC(random_state=0).fit(X, truth, sample_weight=weight).predict(X_test).mean()
        for weight in (1 + 9 * truth, 10 - 9 * truth)
    ]
    assert shares[0] > shares[1] + 0.08


def test_weights_in_the_place_of_groups_are_named(blobs):
    with pytest.warns(UserWarning, match="looks like weights"):
        RobustSVC(random_state=0).fit(*blobs(40), np.linspace(0.5, 2.0, 40))


@pytest.mark.parametrize(
    ("power", "class_weight", "cause"),
    [(1, None, "do not predict"), (0.4, None, "balanced"), (0.01, {0: 1, 1: 0}, "outweighs")],
)
def test_predicting_one_class_is_explained(power, class_weight, cause):
    y = (np.arange(600) % 8 == 0).astype(int)
    X = np.random.default_rng(0).uniform(size=(600, 1)) ** np.where(y, power, 1)[:, None]
    with pytest.warns(UserWarning, match=f"predicts one class, 0.*{cause}"):
        model = RobustSVC(class_weight=class_weight, random_state=0).fit(X, y)
    assert not model.predict(X).any()


def test_a_new_batch_of_any_size_is_checked(blobs):
    (X, y), (X_new, truth) = blobs(150), blobs(60, seed=1)
    names, (noisy, flipped) = np.array(["no", "yes"]), flip_labels(truth, 0.2, random_state=0)
    model = RobustSVC(random_state=0).fit(X, names[flip_labels(y, 0.1, random_state=0)[0]])
    batch = pd.DataFrame(X_new, index=range(500, 560))
    issues = model.check_labels(batch, names[noisy])
    assert list(issues) == list(model.label_issues_)
    assert np.mean(issues.is_issue.sort_index() == flipped) > 0.95
    assert_allclose(model.check_labels(batch[:1], names[noisy[:1]]).score, issues.score[500])
    model.set_params(trusted_class="no")
    assert not model.check_labels(batch, names[noisy]).query("given_label == 'no'").score.any()
    with pytest.raises(ValueError, match="'maybe', which is not among"):
        model.check_labels(batch[:1], ["maybe"])


def test_class_weight_leaves_a_new_batchs_suspects_alone():
    rng = np.random.default_rng(0)
    truth = (rng.random(1200) < 0.1).astype(int)
    X = rng.normal(size=(1200, 2)) + 2.0 * truth[:, None]
    y, _ = flip_labels(truth, 0.04, random_state=0)
    tops = []
    for class_weight in (None, "balanced"):
        model = RobustSVC(class_weight=class_weight, random_state=0).fit(X[:500], y[:500])
        tops.append(model.check_labels(X[500:], y[500:]).index[:30])
    assert tops[0].isin(tops[1]).mean() > 0.8


def test_answers_about_the_top_suspects_keep_the_flip_rates_right(blobs):
    X, truth = blobs(400, gap=4)
    y, flipped = flip_labels(truth, 0.2, random_state=0)
    top = RobustSVC(random_state=0).fit(X, y).label_issues_.index[:40]
    model = RobustSVC(random_state=0).fit(X, y, checked=pd.Series(truth)[top])
    assert_allclose(model.flip_rates_, pd.Series(flipped).groupby(truth).mean(), atol=0.08)
    assert model.score(*blobs(2000, gap=4, seed=1)) > 0.96  # the best possible is 0.977
