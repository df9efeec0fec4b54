"""Out-of-fold class scores from an ensemble of kernel ridge regressions. Ours, not the papers'.

Random flips change a class's probability only by an affine map. A least-squares fit to the noisy
labels therefore aims at the same ranking as one to clean labels, and its squared error on held-out
noisy labels is least for the same model. So wrong labels add variance to the tuning, but no bias.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.utils.parallel import Parallel, delayed

from robustsvm._typing import Floats, Indices, Mask
from robustsvm.audit.sampling import sample_evenly
from robustsvm.kernels import blocks, rbf
from robustsvm.solvers.solution import Report, silent

WIDTHS = (0.03, 0.12, 0.5, 2.0, 8.0)  # gamma, times the features' total variance
RIDGES = np.logspace(-3, 2, 11)
TEMPERATURE = 5.0  # a model with this much less log-likelihood gets e times less weight


@dataclass(frozen=True)
class Ridge:
    """One kernel's fits to one fold's training rows; the last axis of ``coef`` runs over RIDGES."""

    emphasis: Floats  # multiplies the features
    gamma: float
    centres: Floats
    coef: Floats  # (centres, classes, ridges)
    intercept: Floats  # (classes, ridges)

    def scores(self, X: Floats, mix: Floats) -> Floats:
        """Combine the ridges by ``mix``, a vector or a matrix."""
        coef, intercept = self.coef @ mix, self.intercept @ mix
        parts = [
            np.tensordot(rbf(X[rows] * self.emphasis, self.centres, self.gamma), coef, 1)
            for rows in blocks(len(X), len(self.centres))
        ]
        return np.concatenate(parts) + intercept


@dataclass(frozen=True)
class Ensemble:
    members: list[list[Ridge]]  # by kernel, then by fold
    weights: Floats  # (kernels, ridges)

    def held_out_scores(self, X: Floats, folds: Indices) -> Floats:
        """Score each row by the models that were trained without its fold."""
        parts = [self._scores(X[folds == fold], fold) for fold in range(len(self.members[0]))]
        return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]

    def scores(self, X: Floats) -> Floats:
        """Average over the folds' models. A refit to all rows would be on another scale."""
        return np.mean([self._scores(X, fold) for fold in range(len(self.members[0]))], axis=0)

    def typical_kernel(self) -> tuple[Floats, float]:
        """Return the weighted mean of the members' emphasis, and the geometric one of gamma."""
        shares = self.weights.sum(axis=1)
        emphasis = np.mean([[ridge.emphasis for ridge in row] for row in self.members], axis=1)
        gammas = np.median([[ridge.gamma for ridge in row] for row in self.members], axis=1)
        return shares @ emphasis, float(np.exp(shares @ np.log(gammas)))

    def _scores(self, X: Floats, fold: int) -> Floats:
        used = np.flatnonzero(self.weights.any(axis=1))
        return np.sum([self.members[k][fold].scores(X, self.weights[k]) for k in used], axis=0)


def fit_ensemble(
    X: Floats,
    labels: Indices,
    folds: Indices,
    rng: np.random.RandomState,
    n_jobs: int | None = None,
    report: Report = silent,
) -> Ensemble:
    """Fit every kernel without each fold, and weigh the models by their held-out squared error."""
    targets = np.eye(labels.max() + 1)[labels]
    n_centres = int(np.clip(0.4 * len(X), 250, 600))
    plans = []
    for fold in range(folds.max() + 1):
        train = np.flatnonzero(folds != fold)
        centres = train[sample_evenly(labels[train], n_centres, rng)]
        for emphasis in (np.ones(X.shape[1]), relevance(X[train], targets[train])):
            variance = max(float(X[train].var(axis=0) @ emphasis**2), 1e-12)
            plans += [(folds == fold, centres, emphasis, width / variance) for width in WIDTHS]

    n_kernels, ridges, errors = 2 * len(WIDTHS), [], []
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
    for ridge, error in parallel(delayed(_fit_ridge)(X, targets, *plan) for plan in plans):
        ridges.append(ridge)
        errors.append(error)
        if len(ridges) % n_kernels == 0:
            report(f"scored fold {len(ridges) // n_kernels} of {folds.max() + 1}")
    error = np.reshape(errors, (-1, n_kernels, len(RIDGES))).sum(axis=0)
    weights = softmax(-0.5 * len(X) * np.log(error + 1e-3) / TEMPERATURE)
    weights[weights < 0.01 * weights.max()] = 0.0
    return Ensemble([ridges[k::n_kernels] for k in range(n_kernels)], weights / weights.sum())


def relevance(X: Floats, targets: Floats) -> Floats:
    """Weigh each feature by how much of the labels it explains alone, over quantile bins."""
    residual = targets - targets.mean(axis=0)
    variance = max(float(np.sum(residual**2)) / len(X), 1e-12)
    explained = np.empty(X.shape[1])
    for index, column in enumerate(X.T):
        edges = np.quantile(column, [0.2, 0.4, 0.6, 0.8])
        # Both sides, so that a value which fills a quantile gets a bin to itself.
        bins = np.searchsorted(edges, column, "left") + np.searchsorted(edges, column, "right")
        counts = np.bincount(bins)
        between = sum(np.bincount(bins, part) ** 2 for part in residual.T) / np.maximum(counts, 1)
        by_chance = np.count_nonzero(counts) - 1
        explained[index] = max(np.sum(between) / variance - by_chance, 0.0) + 1.0
    return (explained / explained.mean()) ** 0.35


def _fit_ridge(
    X: Floats, targets: Floats, held: Mask, centres: Indices, emphasis: Floats, gamma: float
) -> tuple[Ridge, Floats]:
    """Solve for every ridge at once, by one eigendecomposition. Also return the held-out errors."""
    train, Z = np.flatnonzero(~held), X[centres] * emphasis
    inner, mean_target = rbf(Z, Z, gamma), targets[train].mean(axis=0)
    guess = inner.mean(axis=0)  # near the columns' means, so that centring cancels little
    gram, total = np.zeros_like(inner), np.zeros(len(Z))
    moment = np.zeros((len(Z), targets.shape[1]))
    for part in blocks(len(train), 128):
        block = rbf(X[train[part]] * emphasis, Z, gamma) - guess
        gram += block.T @ block
        total += block.sum(axis=0)
        moment += block.T @ (targets[train[part]] - mean_target)
    gram -= np.outer(total, total) / len(train)
    values, vectors = linalg.eigh(gram, inner + 1e-7 * np.eye(len(Z)), check_finite=False)
    shrunk = (vectors.T @ moment)[:, :, None] / (np.maximum(values, 0.0)[:, None, None] + RIDGES)
    coef = np.tensordot(vectors, shrunk, 1)
    intercept = mean_target[:, None] - np.tensordot(guess + total / len(train), coef, 1)
    ridge = Ridge(emphasis, gamma, Z, coef, intercept)
    predicted = np.clip(ridge.scores(X[held], np.eye(len(RIDGES))), 0.0, 1.0)
    return ridge, np.sum((predicted - targets[held][:, :, None]) ** 2, axis=(0, 1))
