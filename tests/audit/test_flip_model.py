import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from robustsvm.audit.flip_model import fit_flip_model


def draw(probabilities, rng):
    return (probabilities.cumsum(axis=1) < rng.random((len(probabilities), 1))).sum(axis=1)


@pytest.mark.parametrize(
    "transition",
    [
        [[1.0, 0.0], [0.0, 1.0]],
        [[0.8, 0.2], [0.2, 0.8]],
        [[1.0, 0.0], [0.3, 0.7]],
        [[0.92, 0.08], [0.25, 0.75]],
        [[0.7, 0.3, 0.0], [0.0, 0.8, 0.2], [0.0, 0.0, 1.0]],
    ],
)
def test_known_rates_and_bayes_posteriors_are_recovered(transition):
    transition, rng = np.array(transition), np.random.default_rng(0)
    scores = rng.normal(size=(5000, len(transition)))
    true = softmax(6.0 * scores, axis=1)
    labels = draw(transition[draw(true, rng)], rng)
    model = fit_flip_model(scores, labels, np.zeros(len(transition), dtype=bool))
    assert_allclose(model.transition, transition, atol=0.03)
    joint = true * transition[:, labels].T
    bayes = joint / joint.sum(axis=1, keepdims=True)
    assert np.abs(model.posterior(scores, labels) - bayes).mean() < 0.015
