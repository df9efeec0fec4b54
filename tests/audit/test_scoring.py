"""The linear scorers, the large tables' short cuts, and the threads that scoring uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from robustsvm import find_label_issues
from robustsvm.audit.scoring import kernel_ridge
from robustsvm.audit.scoring.logistic import fit_logistic
from robustsvm.audit.scoring.trees import score_by_trees


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_logistic_regression_agrees_with_scikit_learns(blobs, form):
    X, y = blobs(150, n_classes=3, gap=1.0)
    weight = np.random.default_rng(0).uniform(0.5, 2.0, 150)
    coef = fit_logistic(form(X), np.eye(3)[y], weight, penalty=20.0, start=np.zeros((4, 3)))
    expected = LogisticRegression(C=1 / 20).fit(X, y, weight).predict_proba(X)
    assert_allclose(softmax(X @ coef[:-1] + coef[-1], axis=1), expected, atol=0.02)


def test_errors_at_a_linear_boundary_are_found_as_well_as_by_logistic_regression():
    leads = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 5))
        measure = X @ [1.0, -0.6, 0.3, 0.0, 0.0]
        given = (measure + rng.normal(0, 0.3, 400) > 0).astype(int)
        wrong = given != (measure > 0)
        plain = cross_val_predict(LogisticRegression(), X, given, method="predict_proba")
        ours = find_label_issues(X, given, random_state=0).sort_index().score
        theirs = 1.0 - plain[np.arange(400), given]
        leads.append(average_precision_score(wrong, ours) - average_precision_score(wrong, theirs))
    assert np.mean(leads) > -0.03


def test_a_large_tables_heat_finds_the_kernel_that_the_full_race_does(monkeypatch):
    X = np.random.default_rng(0).uniform(-1, 1, size=(1000, 2))
    y = np.floor(2 * X).sum(axis=1).astype(int) % 3
    folds = np.arange(1000) % 5
    errors = []
    for large in (False, True):
        monkeypatch.setattr(kernel_ridge, "is_large", lambda *_, large=large: large)
        ensemble = kernel_ridge.fit_ensemble(
            X, np.eye(3)[y], np.ones(1000), folds, n_centres=300, rng=np.random.RandomState(0)
        )
        errors.append(np.mean(ensemble.held_out_scores(X, folds).argmax(axis=1) != y))
    assert len(ensemble.members) == 1
    assert errors[1] < errors[0] + 0.01


def test_the_trees_restore_openmp_and_leave_blas_to_others(blobs, monkeypatch):
    def threads(api):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == api}

    set_by_others = []
    fit = HistGradientBoostingClassifier.fit

    def fit_while_another_thread_restores_blas(*args, **kwargs):
        assert threads("openmp") <= {1}
        ThreadpoolController().select(user_api="blas").limit(limits=2)
        set_by_others.append(threads("blas"))
        return fit(*args, **kwargs)

    monkeypatch.setattr(
        HistGradientBoostingClassifier, "fit", fit_while_another_thread_restores_blas
    )
    X, y = blobs(40)
    with threadpool_limits({"blas": 1, "openmp": 3}):
        score_by_trees(X, np.eye(2)[y], np.ones(40), np.arange(40) % 5, seed=0)
        assert threads("openmp") <= {3}
        assert threads("blas") == set_by_others[-1]
