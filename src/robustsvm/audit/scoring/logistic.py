"""Out-of-fold class scores from logistic regression, which finds a sharp linear boundary."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils.extmath import row_norms

from robustsvm._utils.typing import Floats, Indices, Matrix

# For rows of unit length. They are not tuned: where the labels follow a rule, the held-out error
# asks for a penalty weak enough to learn the rule's mistakes too, which then go unnoticed.
PENALTIES = (3.0, 0.3)


def score_logistically(X: Matrix, targets: Floats, weight: Floats, folds: Indices) -> list[Floats]:
    """Return the held-out logits at each penalty, shrunk to about the spread of probabilities."""
    X = X / np.sqrt(max(float(row_norms(X, squared=True).mean()), 1e-12))
    logits = np.empty((len(PENALTIES), *targets.shape))
    for fold in np.unique(folds):
        held = folds == fold
        coef = np.zeros((X.shape[1] + 1, targets.shape[1]))
        for index, penalty in enumerate(PENALTIES):
            coef = fit_logistic(X[~held], targets[~held], weight[~held], penalty, start=coef)
            logits[index, held] = X[held] @ coef[:-1] + coef[-1]
    return [each / max(2.0 * each.std(), 1.0) for each in logits]


def fit_logistic(
    X: Matrix, targets: Floats, weight: Floats, penalty: float, start: Floats
) -> Floats:
    """Minimise the weighted cross-entropy plus ``penalty |W|^2 / 2``. The last row is the offsets.

    scikit-learn's version would lose a class that a fold lacks, and warn of a rough fit that the
    held-out error is about to judge.
    """
    by_class = np.ascontiguousarray(targets.T) * weight  # sums over classes are faster this way

    def objective(point: Floats) -> tuple[float, Floats]:
        coef = point.reshape(start.shape)
        logs = log_softmax(np.ascontiguousarray((X @ coef[:-1] + coef[-1]).T), axis=0)
        slopes = np.exp(logs) * weight - by_class
        loss = penalty * np.sum(coef[:-1] ** 2) / 2 - np.vdot(by_class, logs)
        gradient = np.vstack([X.T @ slopes.T + penalty * coef[:-1], slopes.sum(axis=1)])
        return loss, gradient.ravel()

    options = {"ftol": 1e-4, "maxiter": 50, "maxcor": 5}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
