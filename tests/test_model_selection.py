import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC

from robustsvm import SmoothSVC
from robustsvm._uniform_design import LEVELS, gamma_range_for, nested_design
from robustsvm.datasets import load_table
from robustsvm.model_selection import UniformDesignSearchCV


@pytest.mark.parametrize("size", LEVELS)
def test_a_design_uses_each_level_once_and_contains_its_centre(size):
    assert sorted(LEVELS[size]) == list(range(1, size + 1))
    assert LEVELS[size][size // 2] == size // 2 + 1


def test_the_second_stage_is_half_as_wide_around_the_winner():
    stages = []

    def evaluate(points):
        stages.append(np.log10(points))
        return [np.nan, *stages[-1][1:, 0]]  # the largest C wins, and a failed fit does not

    nested_design(evaluate, (1e-2, 1e4), (1e-4, 1e2))
    assert [len(stage) for stage in stages] == [13, 8]
    assert_allclose(stages[0][-1], [4, -0.5])
    assert_allclose([stages[1].min(axis=0), stages[1].max(axis=0)], [[2.5, -2], [5.5, 1]])


@pytest.mark.parametrize(("design", "n_points"), [("13-9", 21), ("9-5", 13)])
def test_it_scores_its_points_as_grid_search_does(noisy, design, n_points):
    X, y = noisy()
    options = {"cv": 3, "scoring": "balanced_accuracy"}
    search = UniformDesignSearchCV(SVC(), design=design, **options).fit(X, y)
    points = [{k: [v] for k, v in point.items()} for point in search.cv_results_["params"]]
    grid = GridSearchCV(SVC(), points, **options).fit(X, y)
    assert len(pd.DataFrame(search.cv_results_)) == n_points
    assert_allclose(search.cv_results_["mean_test_score"], grid.cv_results_["mean_test_score"])
    assert search.best_params_ == grid.best_params_
    assert_allclose(search.decision_function(X), grid.decision_function(X))
    assert is_classifier(clone(search))


def test_a_pipeline_takes_its_gamma_range_from_the_transformed_rows(noisy):
    X, y = noisy()
    frame = pd.DataFrame(1e4 * X).rename(columns=str).assign(ward=np.resize(["a", "b"], len(X)))
    prepare = make_column_transformer((OneHotEncoder(), ["ward"]), remainder=StandardScaler())
    pipeline = make_pipeline(prepare, SmoothSVC(n_components=10, random_state=0))
    search = UniformDesignSearchCV(pipeline, design="9-5", cv=2).fit(frame, y)
    assert search.gamma_range_ == gamma_range_for(prepare.fit_transform(frame))
    assert search.C_range_ == (1, 1e6)
    assert set(search.best_params_) == {"smoothsvc__C", "smoothsvc__gamma"}
    assert search.score(frame, y) > 0.8


def test_groups_several_metrics_jobs_and_given_ranges(noisy):
    X, y = noisy()
    search = UniformDesignSearchCV(
        SVC(),
        design="9-5",
        C_range=(1, 1),
        gamma_range=(0.1, 10),
        cv=GroupKFold(2),
        scoring=["accuracy", "roc_auc"],
        refit="roc_auc",
        n_jobs=2,
    ).fit(X, y, groups=np.arange(len(y)) % 4)
    results = pd.DataFrame(search.cv_results_)
    first, second = results[results.stage == 1], results[results.stage == 2]
    assert_allclose(np.sort(first.param_gamma), np.geomspace(0.1, 10, 9))
    winner = first.param_gamma[first.mean_test_roc_auc.round(12).idxmax()]
    assert np.exp(np.log(second.param_gamma).mean()) == pytest.approx(winner)


def test_both_stages_see_the_same_folds_even_without_a_seed(noisy):
    search = UniformDesignSearchCV(
        SVC(), design="9-5", cv=KFold(2, shuffle=True), scoring=lambda model, X, y: X.sum()
    ).fit(*noisy())
    assert np.ptp(search.cv_results_["split0_test_score"]) == 0


def test_the_gamma_range_survives_near_duplicates_and_contains_scale():
    X = scale(load_table("image").X)
    for rows in (X, np.vstack([X[:50], X[:50] + 1e-5]), np.repeat(X[:2], 20, axis=0)):
        low, high = gamma_range_for(rows)
        usual = 1 / (rows.shape[1] * rows.var())
        assert usual / 1e4 < low < usual < high < usual * 1e4


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (LogisticRegression(), {}, "one parameter gamma"),
        (SVC(), {"design": "7-3"}, "design"),
        (SVC(), {"C_range": (10, 1)}, "C_range"),
        (SVC(), {"gamma_range": (0, 1)}, "gamma_range"),
        (SVC(), {"gamma_range": 1}, "gamma_range"),
    ],
)
def test_bad_arguments_are_named(noisy, estimator, options, message):
    with pytest.raises(ValueError, match=message):
        UniformDesignSearchCV(estimator, **options).fit(*noisy())
