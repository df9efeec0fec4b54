"""How labels go wrong: flip rates from out-of-fold scores. Ours, not the papers'.

The true class has probabilities ``softmax(slope * scores + offsets)``, and a true class k is then
recorded as j with probability ``T[k, j]``. Flips show as a floor: where the scores are surest,
wrong labels do not die out. When classes overlap, that floor is hard to tell from a gentler slope,
and a wrong guess at *unequal* rates moves the boundary. So we fit several accounts of T, from no
flips to a free rate for each pair, and average them by their evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from robustsvm._typing import Floats, Indices, Mask

LEAST_RATE = 0.002  # even "no flips" must be able to rank suspects
MOST_RATE = 0.48  # past a half, the classes would swap names
RATES = np.linspace(0.04, 0.4, 7)
SLOPE_PENALTY = 0.003  # keeps the slope finite on separable data
TEMPERATURE = 2.5  # the softmax is only roughly right, so its likelihood overstates the evidence
AUDIT_TEMPERATURE = 1.5
SHARPNESS_PRIOR = 4.0  # the prior grows as this power of the logits' standard deviation,
SHARP_ENOUGH = 6.0  # up to this one


@dataclass(frozen=True)
class Account:
    slope: float
    offsets: Floats
    transition: Floats
    log_likelihood: float

    def true_class(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + self.offsets, axis=1)

    def posterior(self, scores: Floats, labels: Indices) -> Floats:
        joint = (self.true_class(scores) + 1e-300) * self.transition[:, labels].T
        return joint / joint.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class FlipModel:
    accounts: list[Account]
    weights: Floats  # these place the boundary
    audit_weights: Floats  # these judge the labels

    @property
    def transition(self) -> Floats:
        values = [account.transition for account in self.accounts]
        return np.average(values, axis=0, weights=self.audit_weights)

    def true_class(self, scores: Floats) -> Floats:
        """Return each true class's probability, from the scores alone."""
        values = [account.true_class(scores) for account in self.accounts]
        return np.average(values, axis=0, weights=self.weights)

    def posterior(self, scores: Floats, labels: Indices) -> Floats:
        """Return each true class's probability, from the scores and the given label."""
        values = [account.posterior(scores, labels) for account in self.accounts]
        return np.average(values, axis=0, weights=self.audit_weights)


def fit_flip_model(scores: Floats, labels: Indices, trusted: Mask) -> FlipModel:
    """Average the accounts. No flip may end in a ``trusted`` class: its labels are right."""
    allowed = ~np.eye(len(trusted), dtype=bool) & ~trusted
    accounts: list[Account] = []
    priors = []
    for rates, ties, prior in _hypotheses(len(trusted)):
        if accounts and not np.any(allowed & ((rates > LEAST_RATE) | (ties >= 0))):
            continue  # trust leaves nothing of it but "no flips"
        accounts.append(fit_account(scores, labels, rates * allowed, np.where(allowed, ties, -1)))
        priors.append(prior)
    fit = np.array([account.log_likelihood for account in accounts])
    weights = softmax(fit / TEMPERATURE + priors)

    # Caution suits the boundary, but would leave most wrong labels unflagged. To judge them we
    # temper less, and prefer distinct true classes with flips to blurred ones without.
    spread = np.sqrt(2.0 * scores.var(axis=0).sum())
    sharpness = np.clip([spread * account.slope for account in accounts], 0.1, SHARP_ENOUGH)
    audit_weights = softmax(fit / AUDIT_TEMPERATURE + priors + SHARPNESS_PRIOR * np.log(sharpness))
    kept = np.flatnonzero(np.maximum(weights, audit_weights) > 1e-4)
    return FlipModel([accounts[index] for index in kept], weights[kept], audit_weights[kept])


def _hypotheses(n_classes: int) -> Iterator[tuple[Floats, Indices, float]]:
    """Yield the flip rate of each true class, which entries of T are fitted, and a log-prior.

    Entries with one number share a fitted rate, and -1 marks the others. The prior treats all
    classes alike. Trying a grid of rates, not only the likeliest, hedges when the data say little.
    """
    source, target = np.indices((n_classes, n_classes))
    least, fixed = np.full(source.shape, LEAST_RATE), np.full(source.shape, -1)
    yield least, fixed, 0.0
    shares = RATES * (0.5 - RATES) / np.sum(RATES * (0.5 - RATES))
    for rate, share in zip(RATES, shares, strict=True):
        yield np.full(source.shape, rate), fixed, -np.log(len(RATES))
        for code in range(n_classes):
            yield np.where(source == code, rate, least), fixed, np.log(2.0 * share / n_classes)
    yield least, source, -1.0 - n_classes
    if n_classes > 2:
        yield least, source * n_classes + target, -1.0 - 0.5 * n_classes * (n_classes - 1)


def fit_account(scores: Floats, labels: Indices, rates: Floats, ties: Indices) -> Account:
    """Maximise the likelihood of the given labels. Each row of T is proportional to its odds."""
    n_classes, n_rates, free = scores.shape[1], int(ties.max()) + 1, ties >= 0
    one_hot = np.eye(n_classes)[labels]

    def unpack(theta: Floats) -> tuple[float, Floats, Floats]:
        odds = np.eye(n_classes) + rates / (1.0 - rates) / (n_classes - 1)
        odds[free] += theta[n_classes + 1 :][ties[free]]
        return float(theta[0]), theta[1 : n_classes + 1], odds

    def loss(theta: Floats) -> tuple[float, Floats]:
        slope, offsets, odds = unpack(theta)
        total = odds.sum(axis=1, keepdims=True)
        transition = odds / total
        true = softmax(slope * scores + offsets, axis=1) + 1e-100
        joint = true * transition[:, labels].T
        likelihood = joint.sum(axis=1, keepdims=True)
        on_logits = true - joint / likelihood
        on_transition = -(true / likelihood).T @ one_hot
        on_odds = (on_transition - (on_transition * transition).sum(axis=1, keepdims=True)) / total
        on_slope = np.sum(on_logits * scores) + SLOPE_PENALTY * slope
        on_rates = np.bincount(ties[free], on_odds[free], n_rates)
        gradient = np.concatenate([[on_slope], on_logits.sum(axis=0), on_rates])
        return 0.5 * SLOPE_PENALTY * slope**2 - np.log(likelihood).sum(), gradient.astype(float)

    offsets = np.log(one_hot.mean(axis=0) + 1e-6) - 4.0 * scores.mean(axis=0)
    start = np.concatenate([[4.0], offsets, np.full(n_rates, 0.1 / (n_classes - 1))])
    most_odds = MOST_RATE / (1.0 - MOST_RATE)
    bounds = [(0.0, None), *[(None, None)] * n_classes, *[(0.0, most_odds)] * n_rates]
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    slope, offsets, odds = unpack(result.x)
    return Account(slope, offsets, odds / odds.sum(axis=1, keepdims=True), -result.fun)
