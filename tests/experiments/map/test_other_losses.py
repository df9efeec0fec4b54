import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import SVC

from robustsvm import RampSVC
from robustsvm.experiments.map.other_losses import CorrectedLogistic, UnhingedLoss


@pytest.fixture
def table():
    """A logistic model with the weights (4, -2), and 30% of its positive labels flipped."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    truth = rng.random(len(X)) < expit(X @ [4, -2])
    return X, (truth & (rng.random(len(X)) > 0.3)).astype(int)


def test_the_corrected_logistic_recovers_the_rates_and_the_weights(table):
    model = CorrectedLogistic(kernel="linear", C=100).fit(*table)
    assert model.rates_ == pytest.approx([0, 0.3], abs=0.03)
    assert model.coef_[0] == pytest.approx([4, -2], rel=0.2)


def test_the_unhinged_model_joins_the_means_and_takes_the_best_offset(table):
    X, y = (part[:200] for part in table)
    model = UnhingedLoss(kernel="linear").fit(X, y)
    between = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert model.coef_[0] / model.coef_[0, 0] == pytest.approx(between / between[0])
    scores = X @ between
    assert model.score(X, y) == max(np.mean((scores > cut) == y) for cut in scores)


def test_a_ramp_whose_cap_no_row_reaches_is_the_hinge(table):
    X, y = (part[:200] for part in table)
    ours = RampSVC(kernel="linear", C=2, cap=1e15, init="hinge", tol=1e-5).fit(X, y)
    peer = SVC(kernel="linear", C=2, tol=1e-5).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-3)
