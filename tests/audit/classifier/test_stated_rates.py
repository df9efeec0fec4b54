"""flip_rates_ holds a number only where the data show one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from robustsvm import RobustSVC
from robustsvm.datasets import flip_labels


def misjudged(n_rows):
    """A measure is compared with a limit, and the labeller reads the measure with an error."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(n_rows, 3))
    measure = X @ [1.0, 0.5, 0.0]
    return X, measure + rng.normal(0.1, 0.25, n_rows) > 0.3, measure > 0.3


def test_errors_at_the_boundary_leave_the_rates_unknown():
    X, given, _ = misjudged(600)
    assert np.isnan(RobustSVC(random_state=0).fit(X, given).flip_rates_).all()


def test_checking_every_row_settles_them():
    X, given, truth = misjudged(300)
    model = RobustSVC(random_state=0).fit(X, given, checked=pd.Series(truth))
    assert_allclose(model.flip_rates_, pd.Series(given != truth).groupby(truth).mean(), atol=1e-6)


@pytest.mark.parametrize("distance", [0.0, 0.7])
def test_classes_that_coincide_are_told_from_a_pair_that_flips(distance):
    rng = np.random.default_rng(1)
    truth = np.arange(600) % 4
    means = np.array([[0, 0, 0], [distance, 0, 0], [0, 6, 0], [0, 0, 6]])
    is_flipped = (truth >= 2) & (np.arange(600) // 4 % 5 == 0)
    given = np.where(is_flipped, truth ^ 1, truth)
    model = RobustSVC(random_state=0).fit(means[truth] + rng.normal(size=(600, 3)), given)
    assert_allclose(model.flip_rates_, [np.nan, np.nan, 0.2, 0.2], atol=0.04)
    flagged = model.label_issues_.sort_index().is_issue
    assert flagged[truth < 2].mean() < 0.05
    assert flagged[is_flipped].mean() > 0.95


@pytest.mark.parametrize("rate", [0.0, 0.2])
def test_distinct_classes_have_their_rates_stated(blobs, rate):
    X, truth = blobs(600, n_classes=3, gap=7)
    given, _ = flip_labels(truth, rate, random_state=0)
    assert_allclose(RobustSVC(random_state=0).fit(X, given).flip_rates_, rate, atol=0.07)
