import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from robustsvm.audit.classifier.sparse_fit import distil, fit_soft_labels, pick_centres
from robustsvm.kernels import rbf


def ring(X):
    inside = expit(4.0 - 3.0 * np.sum(X**2, axis=1))
    return np.column_stack([1.0 - inside, inside])


def sectors(X):
    return softmax(X @ [[1.5, -1.5, 0.0], [-0.8, -0.8, 1.6]], axis=1)


@pytest.mark.parametrize("teacher", [ring, sectors])
def test_a_few_centres_copy_the_teacher_on_new_rows(teacher):
    rng = np.random.RandomState(0)
    X, X_new = rng.uniform(-2, 2, size=(2, 600, 2))
    model = distil(X, teacher(X), np.ones(600), 1.0, rng)
    scores = rbf(X_new, X[model.centres], model.gamma) @ model.coef[:, :-1].T + model.coef[:, -1]
    copied = np.clip((1.0 + scores) / 2, 0.0, 1.0)
    assert np.abs(copied - teacher(X_new)[:, -len(model.coef) :]).mean() < 0.025
    assert len(model.centres) <= 32


def test_equal_rows_get_the_weighted_mean_of_their_probabilities():
    X = np.repeat([[0.0], [3.0]], 50, axis=0)
    positive = np.concatenate([np.tile([0.2, 0.6], 25), np.tile([0.9, 0.5], 25)])
    probabilities = np.column_stack([1.0 - positive, positive])
    model = distil(X, probabilities, np.tile([3.0, 1.0], 50), 1.0, np.random.RandomState(0))
    assert_allclose((1.0 + model.scores[[0, -1], 0]) / 2, [0.3, 0.8], atol=1e-3)


def test_the_centres_that_made_the_logits_are_picked_first():
    X = np.linspace(0, 20, 41)[:, None]
    kernel = rbf(X, X, 1.0)
    positive = expit(kernel[:, [7, 30]] @ [1.0, -0.6])
    picked = pick_centres(kernel, np.column_stack([1.0 - positive, positive]), np.ones(41))
    assert [next(picked), next(picked)] == [7, 30]


def test_the_soft_labels_reach_cvxpys_optimum():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 6))
    targets = expit(3 * design[:, :2])
    weight = rng.uniform(0.5, 2, 80)
    found = fit_soft_labels(design, targets, weight, most_steps=100)
    for coef, p in zip(found.T, targets.T, strict=True):
        z = cp.Variable(6)
        loss = (weight * p) @ cp.pos(1 - design @ z) ** 2
        loss += (weight * (1 - p)) @ cp.pos(1 + design @ z) ** 2
        cp.Problem(cp.Minimize(cp.sum_squares(z) / 1000 + loss)).solve()
        assert_allclose(coef, z.value, atol=5e-3)
