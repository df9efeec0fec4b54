"""From a model's scores, near -1 and +1, to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from robustsvm._utils.typing import Floats


def logits_from(scores: Floats, link: Floats) -> Floats:
    """Map every class's score by one increasing cubic, so that the top class stays on top."""
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    return link[0] * scores + link[1] * scores**3


def fit_link(scores: Floats, probabilities: Floats, weight: Floats) -> Floats:
    """Choose the cubic whose softmax is nearest to ``probabilities`` in cross-entropy."""
    powers = np.stack([logits_from(scores, unit).T for unit in np.eye(2)])
    share = weight / weight.sum()
    wanted = probabilities.T * share

    def loss_and_gradient(link: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(link, powers, 1), axis=0)
        return -float(np.sum(wanted * logs)), np.tensordot(powers, np.exp(logs) * share - wanted)

    return minimize(loss_and_gradient, [1.0, 0.5], jac=True, bounds=[(0.1, 10.0), (0.0, 10.0)]).x
