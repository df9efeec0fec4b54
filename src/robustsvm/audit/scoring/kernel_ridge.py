"""Out-of-fold class scores from an ensemble of kernel ridge regressions.

Random flips change a class's probability only by an affine map. A least-squares fit to the noisy
labels therefore aims at the same ranking as one to clean labels, and its squared error on held-out
noisy labels is least for the same model. So wrong labels add variance to the tuning, but no bias.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.utils.parallel import Parallel, delayed

from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.audit.scoring.folds import is_large, sample_evenly
from robustsvm.audit.scoring.relevance import relevance
from robustsvm.kernels import blocks, rbf
from robustsvm.solvers.solution import Report, silent

WIDTHS = (0.03, 0.12, 0.5, 2.0, 8.0)  # gamma, times the features' total variance
RIDGES = np.logspace(-3, 2, 11)
TEMPERATURE = 5.0  # a model with this much less log-likelihood gets e times less weight
MOST_CENTRES = 1500
RACE_FROM = 1000  # with more rows than this, a fold or two can tell the poor kernels,
SURVIVORS = (6, 4, 4, 4, 4)  # and only so many go on after each fold,
SURVIVING_RIDGES = 4  # each with so many ridges
HEAT_CENTRES = 250

Kernel = tuple[Floats, float]  # the emphasis and gamma


@dataclass(frozen=True)
class Ridge:
    """One kernel's fits to one fold's training rows; the last axis of ``coef`` runs over RIDGES."""

    emphasis: Floats  # multiplies the features
    gamma: float
    table: Floats  # shared by all members, whose copies of their centres would outweigh it
    centres: Indices
    coef: Floats  # (centres, classes, ridges)
    intercept: Floats  # (classes, ridges)

    def scores(self, X: Floats, mix: Floats) -> Floats:
        """Combine the ridges by the weights in ``mix``."""
        coef = self.coef @ mix
        Z = self.table[self.centres] * self.emphasis
        parts = [
            rbf(X[rows] * self.emphasis, Z, self.gamma) @ coef for rows in blocks(len(X), len(Z))
        ]
        return np.concatenate(parts) + self.intercept @ mix


@dataclass(frozen=True)
class Ensemble:
    members: list[list[Ridge]]  # by kernel, then by fold
    weights: Floats  # (kernels, ridges)
    positions: Indices  # of the members' kernels among the candidates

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
        emphases = []
        gammas = []
        for ridges in self.members:
            emphases.append(np.mean([ridge.emphasis for ridge in ridges], axis=0))
            gammas.append(np.median([ridge.gamma for ridge in ridges]))
        return shares @ np.array(emphases), float(np.exp(shares @ np.log(gammas)))

    def _scores(self, X: Floats, fold: int) -> Floats:
        used = np.flatnonzero(self.weights.any(axis=1))
        return np.sum([self.members[k][fold].scores(X, self.weights[k]) for k in used], axis=0)


def count_centres(n_rows: int, n_classes: int) -> int:
    """Give many classes more centres, and more again once the rows are enough to pay for them."""
    for_rows = np.clip(0.4 * n_rows, 250, 600)
    for_classes = min(45 * n_classes, 800)
    for_both = min(80 * n_classes, n_rows / 5, MOST_CENTRES)
    return int(min(n_rows, max(for_rows, for_classes, for_both)))


def fit_ensemble(
    X: Floats,
    targets: Floats,
    weight: Floats,
    folds: Indices,
    *,
    n_centres: int,
    rng: np.random.RandomState,
    shortlist: Indices | None = None,
    n_jobs: int | None = None,
    report: Report = silent,
) -> Ensemble:
    """Fit the kernels without each fold, and weigh the models by their held-out squared error.

    On a large table only a ``shortlist`` is fitted to the first fold, and its best kernel goes on
    alone. Unless an earlier fit supplies that list, a heat with few centres picks it.
    """
    labels = targets.argmax(axis=1)
    error = np.zeros((2 * len(WIDTHS), len(RIDGES)))  # infinite once a model is out of the race
    members: list[list[Ridge]] = [[] for _ in error]

    def fit_fold(fold: int, entrants: Indices, size: int) -> list[tuple[Ridge, Floats]]:
        train = np.flatnonzero(folds != fold)
        centres = train[sample_evenly(labels[train], size, rng)]
        candidates = _candidate_kernels(X[train], targets[train], weight[train])
        fit = partial(_fit_ridge, X, targets, weight, held=folds == fold, centres=centres)
        return Parallel(n_jobs, prefer="threads")(
            delayed(fit)(kernel=candidates[each], tried=np.isfinite(error[each]))
            for each in entrants
        )

    large = is_large(*targets.shape)
    kernels = np.arange(len(error))
    if large and shortlist is not None:
        kernels = shortlist
    elif large:
        kernels = _finalists([errors.min() for _, errors in fit_fold(0, kernels, HEAT_CENTRES)])
    for fold in range(folds.max() + 1):
        fits = fit_fold(fold, kernels, n_centres)
        for kernel, (ridge, errors) in zip(kernels, fits, strict=True):
            members[kernel].append(ridge)
            error[kernel] += errors
        if large or len(X) > RACE_FROM:
            ranking = np.argsort(error[kernels].min(axis=1))
            kernels = kernels[ranking[: 1 if large else SURVIVORS[fold]]]
            np.put_along_axis(error, np.argsort(error)[:, SURVIVING_RIDGES:], np.inf, axis=1)
        report(f"scored fold {fold + 1} of {folds.max() + 1} by kernels")
    weights = softmax(-0.5 * len(X) * np.log(error[kernels] + 1e-3) / TEMPERATURE)
    weights[weights < 0.01 * weights.max()] = 0.0
    return Ensemble([members[kernel] for kernel in kernels], weights / weights.sum(), kernels)


def _finalists(errors: list[float]) -> Indices:
    """Return the heat's winner, and the next narrower kernel, which more centres may favour."""
    best = int(np.argmin(errors))
    is_narrowest = (best + 1) % len(WIDTHS) == 0
    return np.array([best] if is_narrowest else [best, best + 1])


def _candidate_kernels(X: Floats, targets: Floats, weight: Floats) -> list[Kernel]:
    """Return every width, on plain and then on weighted features."""
    variances = X.var(axis=0)
    candidates = []
    for emphasis in (np.ones(X.shape[1]), relevance(X, targets, weight)):
        variance = max(float(variances @ emphasis**2), 1e-12)
        candidates += [(emphasis, width / variance) for width in WIDTHS]
    return candidates


def _fit_ridge(
    X: Floats,
    targets: Floats,
    weight: Floats,
    *,
    held: Mask,
    centres: Indices,
    kernel: Kernel,
    tried: Mask,
) -> tuple[Ridge, Floats]:
    """Solve for the ridges that are ``tried``, and also return every ridge's held-out error.

    Each fit minimises ``sum_i weight_i |K(x_i, Z) a + b - target_i|^2 + ridge a' K(Z, Z) a`` over
    the rows that are not ``held``, with Z the centres.
    """
    emphasis, gamma = kernel
    train = np.flatnonzero(~held)
    Z = X[centres] * emphasis
    inner = rbf(Z, Z, gamma)
    mean_target = np.average(targets[train], axis=0, weights=weight[train])
    guess = inner.mean(axis=0)  # near the columns' means, so that centring cancels little
    gram = np.zeros_like(inner)
    total = np.zeros(len(Z))
    moment = np.zeros((len(Z), targets.shape[1]))
    for part in blocks(len(train), max(256, X.shape[1] // 8)):
        rows = train[part]
        root = np.sqrt(weight[rows])
        block = (rbf(X[rows] * emphasis, Z, gamma) - guess) * root[:, None]
        gram += block.T @ block
        total += root @ block
        moment += block.T @ ((targets[rows] - mean_target) * root[:, None])
    mean = total / weight[train].sum()
    rounding = 1e-13 * np.trace(gram)
    gram -= np.outer(total, mean)

    coef = np.zeros((*moment.shape, len(RIDGES)))
    for index in np.flatnonzero(tried):
        system = gram + RIDGES[index] * inner
        system[np.diag_indices(len(Z))] += rounding + 1e-7 * RIDGES[index]
        factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        coef[:, :, index] = linalg.cho_solve(factor, moment, check_finite=False)
    intercept = mean_target[:, None] - np.tensordot(guess + mean, coef, 1)
    ridge = Ridge(emphasis, gamma, table=X, centres=centres, coef=coef, intercept=intercept)

    error = np.where(tried, 0.0, np.inf)
    tested = np.flatnonzero(held)
    for part in blocks(len(tested), 128):
        rows = tested[part]
        block = rbf(X[rows] * emphasis, Z, gamma)
        predicted = np.tensordot(block, coef[:, :, tried], 1) + intercept[:, tried]
        misses = np.clip(predicted, 0.0, 1.0) - targets[rows][:, :, None]
        error[tried] += weight[rows] @ np.sum(misses**2, axis=1)
    return ridge, error
