"""Three losses from the literature on wrong labels, as rivals of the ramp."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from robustsvm._utils.typing import Floats
from robustsvm.estimators import reduced
from robustsvm.estimators.base import KernelClassifier
from robustsvm.estimators.training_set import TrainingSet
from robustsvm.solvers.solution import Solution, flat_model

RATE_ROUNDS = 8
FIRST_RATE = 0.1
HIGHEST_RATE = 0.45


def sigmoid(margins: Floats) -> Floats:
    return 1 - np.tanh(margins)


@dataclass(kw_only=True, repr=False, eq=False)
class UnhingedLoss(KernelClassifier):
    """The loss ``1 - margin``, whose minimiser is the sum of the signed rows, whatever ``C`` is.

    That loss has no best offset, so the model takes the one with the fewest training mistakes.
    """

    def _solve(self, data: TrainingSet) -> Solution:
        # Centred labels weigh the classes equally, so that their sizes do not tilt the direction.
        signs = data.y - data.y.mean()
        scores = data.kernel.dot(signs)
        levels, level = np.unique(scores, return_inverse=True)
        cuts = np.concatenate([[-np.inf], (levels[:-1] + levels[1:]) / 2, [np.inf]])
        added_mistakes = np.append(0.0, np.cumsum(np.bincount(level, data.y)))
        intercept = -float(cuts[added_mistakes.argmin()])
        return Solution(signs, intercept, data.y * (scores + intercept), np.nan)


@dataclass(kw_only=True, repr=False, eq=False)
class CorrectedLogistic(KernelClassifier):
    """Logistic regression through a flip rate for each class, which is estimated along with it."""

    def _keeps_weights(self) -> bool:
        return self.kernel == "linear"

    def _solve(self, data: TrainingSet) -> Solution:
        problem = reduced.any_problem(data, self.kernel, data.cost)
        problem.precondition(data.cost)
        model = flat_model(len(problem.shift), data.y, 0.0)
        self.rates_ = np.full(2, FIRST_RATE)
        is_labelled = np.stack([data.y < 0, data.y > 0])
        for _ in range(RATE_ROUNDS):
            loss = partial(corrected_logistic_loss, rates=self.rates_)
            model = problem.minimise(loss, data.cost, model, self.tol, self.max_iter)
            kept, flipped = _ways_to_the_label(model.margins, data.y, self.rates_)
            is_right = kept / (kept + flipped)
            is_truly = np.where(is_labelled, is_right, 1 - is_right)
            n_flipped = (is_truly * ~is_labelled).sum(axis=1)
            self.rates_ = np.clip(n_flipped / (is_truly.sum(axis=1) + 1e-9), 1e-4, HIGHEST_RATE)
        return model


def corrected_logistic_loss(margins: Floats, y: Floats, rates: Floats) -> tuple[Floats, Floats]:
    kept, flipped = _ways_to_the_label(margins, y, rates)
    slope = (1 - rates.sum()) * expit(margins) * expit(-margins)
    return -np.log(kept + flipped), -slope / (kept + flipped)


def _ways_to_the_label(margins: Floats, y: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """Return the chances that a row is of its label's class and stayed, or the other and left."""
    own = (y > 0).astype(np.intp)
    return expit(margins) * (1 - rates[own]), expit(-margins) * rates[1 - own]
