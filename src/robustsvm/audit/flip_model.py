"""How labels go wrong: flip rates from out-of-fold scores. In neither paper.

The true class has probabilities ``softmax(slope * scores + offsets)``, and a true class k is then
recorded as j with probability ``T[k, j]``: the class-conditional noise of Natarajan et al. (2013),
who take T as known. Flips show as a floor: where the scores are surest, wrong labels do not die
out. When classes overlap, that floor is hard to tell from a gentler slope, and a wrong guess at
*unequal* rates moves the boundary. So we fit several hypotheses about T, from no flips to
classes that each have a look-alike, and average them by their evidence.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import pdtrc, softmax

from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.audit.overlap import overlap_explains

LEAST_RATE = 0.002  # even "no flips" must be able to rank suspects
MOST_RATE = 0.48  # past a half, the classes would swap names
RATES = np.linspace(0.04, 0.4, 7)
SLOPE_PENALTY = 0.003  # keeps the slope finite on separable data
TEMPERATURE = 2.5  # the softmax is only roughly right, so its likelihood overstates the evidence
AUDIT_TEMPERATURE = 4.0
SHARP_ENOUGH = 6.0  # the audit's prior grows with the logits' standard deviation, up to this one
MOST_SOURCES = 4  # classes that are tried as the only one to flip
HOPELESS = 60.0  # this much less log-likelihood leaves a hypothesis no weight
BOUNDARY_NOISE = 0.5
LEAST_FLOOR = 0.68  # real overlap mostly gives under 0.6, and flips over 0.75
MISFIT = 0.02  # a look-alike gains this much for each row just by mending the softmax's shape
OVERLAP_SHARE = 0.85  # of a confusion that may be either; the rest ranks rows, but seldom flags one
FIXED = -1  # in place of a fitted rate's number


@dataclass(frozen=True)
class Hypothesis:
    """A form of T. Both arrays have T's shape, and entries with one number share a fitted rate."""

    rates: Floats  # the flip rate of the entry's true class, to which a fitted rate adds
    numbers: Indices  # or FIXED
    log_prior: float
    handicap: float = 0.0  # the log-likelihood that picking it after seeing the labels would gain
    overlaps: Mask | None = None  # entries that are fitted as flips, but mostly read as overlap

    def within(self, allowed: Mask) -> "Hypothesis":
        numbers = np.where(allowed, self.numbers, FIXED)
        return replace(self, rates=self.rates * allowed, numbers=numbers)

    @property
    def has_flips(self) -> bool:
        return bool(np.any(self.rates > LEAST_RATE) or np.any(self.numbers != FIXED))


@dataclass(frozen=True)
class FlipFit:
    """The likeliest parameters under one hypothesis."""

    slope: float
    offsets: Floats
    overlap: Floats  # shares each class's probability with those that it cannot be told from
    transition: Floats
    log_likelihood: float

    def true_class(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + self.offsets, axis=1) @ self.overlap


@dataclass(frozen=True)
class FlipModel:
    fits: list[FlipFit]
    boundary_weights: Floats
    audit_weights: Floats  # these judge the labels

    @property
    def transition(self) -> Floats:
        values = [fit.transition for fit in self.fits]
        return np.average(values, axis=0, weights=self.audit_weights)

    def true_class(self, scores: Floats) -> Floats:
        """Return each true class's probability, from the scores alone."""
        values = [fit.true_class(scores) for fit in self.fits]
        return np.average(values, axis=0, weights=self.boundary_weights)

    def mean_logits(self) -> tuple[float, Floats]:
        """Return the mean slope and offsets, by which scores become logits of the true class."""
        slope = np.average([fit.slope for fit in self.fits], weights=self.boundary_weights)
        offsets = [fit.offsets for fit in self.fits]
        return float(slope), np.average(offsets, axis=0, weights=self.boundary_weights)

    def posterior(self, scores: Floats, labels: Indices) -> Floats:
        """Return each true class's probability, from the scores and the given label."""
        values = [
            bayes_posterior(fit.true_class(scores), fit.transition, labels) for fit in self.fits
        ]
        return np.average(values, axis=0, weights=self.audit_weights)


def bayes_posterior(true_class: Floats, transition: Floats, labels: Indices) -> Floats:
    """Return ``P(k | x, label)``, which is proportional to ``P(k | x) T[k, label]``."""
    joint = (true_class + 1e-300) * transition[:, labels].T
    return joint / joint.sum(axis=1, keepdims=True)


def fit_flip_model(
    scores: Floats, labels: Indices, trusted: Mask, weight: Floats | None = None
) -> FlipModel:
    """Average the hypotheses. No flip may end in a ``trusted`` class: its labels are right."""
    if weight is None:
        weight = np.ones(len(labels))
    allowed = ~np.eye(len(trusted), dtype=bool) & ~trusted
    fits: list[FlipFit] = []
    log_priors: list[float] = []

    def fit(hypothesis: Hypothesis) -> FlipFit:
        return fit_hypothesis(hypothesis.within(allowed), scores, labels, weight)

    def add(hypotheses: Iterable[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            if not fits or hypothesis.within(allowed).has_flips:  # trust may leave it none
                fits.append(fit(hypothesis))
                log_priors.append(hypothesis.log_prior)

    add(_equal_rates(len(trusted)))
    for code in _likeliest_sources(fits[0].true_class(scores), labels, allowed):
        at_best, *on_grid = _one_source(code, len(trusted))
        if fit(at_best).log_likelihood > max(each.log_likelihood for each in fits) - HOPELESS:
            add(on_grid)
    add([_own_rates(len(trusted))])
    if len(trusted) > 2:
        add(_look_alikes(scores, labels, allowed))
    evidence = np.array([fit.log_likelihood for fit in fits])
    boundary_weights = softmax(evidence / TEMPERATURE + log_priors)

    # To judge the labels we hedge more, since a wrong hypothesis ranks a whole class's suspects
    # last, and we prefer distinct true classes with flips to blurred ones without.
    spread = np.sqrt(2.0 * scores.var(axis=0).sum())
    sharpness = np.clip([spread * fit.slope for fit in fits], 0.1, SHARP_ENOUGH)
    audit_weights = softmax(evidence / AUDIT_TEMPERATURE + log_priors + np.log(sharpness))
    kept = np.flatnonzero(np.maximum(boundary_weights, audit_weights) > 1e-4)
    return FlipModel([fits[index] for index in kept], boundary_weights[kept], audit_weights[kept])


def calibrate(scores: Floats, labels: Indices, weight: Floats) -> Floats:
    """Turn scores into probabilities of the labels, by the likeliest slope and offsets."""
    no_flips = next(_equal_rates(scores.shape[1])).within(~np.eye(scores.shape[1], dtype=bool))
    return fit_hypothesis(no_flips, scores, labels, weight).true_class(scores)


def add_boundary_noise(
    posterior: Floats, plausible: Floats, labels: Indices, trusted: Mask
) -> Floats:
    """Allow that a label which did not flip is a misreading of a row that resembles another class.

    Such errors leave no floor, so the data cannot tell their number. BOUNDARY_NOISE assumes it:
    that share of the given label's probability is dealt out by how ``plausible`` each class is.
    """
    rows = np.arange(len(labels))
    moved = BOUNDARY_NOISE * posterior[rows, labels] * ~trusted[labels]
    posterior = posterior + moved[:, None] * plausible
    posterior[rows, labels] -= moved
    return posterior


def _equal_rates(n_classes: int) -> Iterator[Hypothesis]:
    """Yield no flips, and then a grid of rates, which hedges when the data say little."""
    fixed = np.full((n_classes, n_classes), FIXED)
    yield Hypothesis(np.full(fixed.shape, LEAST_RATE), fixed, log_prior=0.0)
    for rate in RATES:
        yield Hypothesis(np.full(fixed.shape, rate), fixed, -np.log(len(RATES)))


def _one_source(code: int, n_classes: int) -> Iterator[Hypothesis]:
    """Yield flips out of one class: at its likeliest rate, and then at each rate of the grid."""
    is_source = np.indices((n_classes, n_classes))[0] == code
    yield Hypothesis(np.full(is_source.shape, LEAST_RATE), np.where(is_source, 0, FIXED), 0.0)
    shares = RATES * (0.5 - RATES) / np.sum(RATES * (0.5 - RATES))
    for rate, share in zip(RATES, shares, strict=True):
        rates = np.where(is_source, rate, LEAST_RATE)
        yield Hypothesis(rates, np.full(rates.shape, FIXED), np.log(2.0 * share / n_classes))


def _own_rates(n_classes: int) -> Hypothesis:
    source = np.indices((n_classes, n_classes))[0]
    return Hypothesis(np.full(source.shape, LEAST_RATE), source, -1.0 - n_classes)


def _look_alikes(scores: Floats, labels: Indices, allowed: Mask) -> Iterator[Hypothesis]:
    """Yield flips that go mostly to a few similar classes, and evenly to the rest.

    Either every class has one look-alike, or only the confusions that stand out are such. Between
    classes that coincide, confusion is no sign of a wrong label, and is read as overlap.
    """
    n_classes = len(allowed)
    counts = confusion_counts(scores, labels) * allowed
    is_commonest = np.eye(n_classes, dtype=bool)[counts.argmax(axis=1)] & (counts > 0)
    if_even = counts.sum(axis=1, keepdims=True) / (n_classes - 1)
    stands_out = pdtrc(counts - 1, if_even) < 0.05 / n_classes
    least = np.full(allowed.shape, LEAST_RATE)
    overlaps = overlap_explains(scores, labels)
    for chosen in (is_commonest, stands_out & (counts > 0)):
        if not _shows_a_floor(scores, labels, chosen):
            continue
        n_chosen = int(chosen.sum())
        n_rows = np.count_nonzero(chosen.any(axis=1)[scores.argmax(axis=1)])
        handicap = n_chosen * np.log(n_classes - 1) + MISFIT * n_rows
        each_its_own = np.cumsum(chosen).reshape(chosen.shape) * chosen
        yield Hypothesis(least, chosen.astype(np.intp), -1.0, handicap, chosen & overlaps)
        yield Hypothesis(least, each_its_own, -1.0, handicap + n_chosen, chosen & overlaps)


def _shows_a_floor(scores: Floats, labels: Indices, confusions: Mask) -> bool:
    """Flips persist among each class's surer half, where mere overlap fades."""
    likeliest = scores.argmax(axis=1)
    doubt = np.sum(scores * confusions[likeliest], axis=1) - scores.max(axis=1)
    is_sure = pd.Series(doubt).groupby(likeliest).rank(pct=True).to_numpy() <= 0.5
    is_confused = confusions[likeliest, labels]
    return bool(np.sum(is_confused & is_sure) > LEAST_FLOOR * is_confused.mean() * is_sure.sum())


def confusion_counts(true_class: Floats, labels: Indices) -> Floats:
    """Count the rows by their likeliest true class, down the side, and by their label."""
    one_hot = np.eye(true_class.shape[1])
    return one_hot[true_class.argmax(axis=1)].T @ one_hot[labels]


def _likeliest_sources(true_class: Floats, labels: Indices, allowed: Mask) -> Indices:
    """Rank the classes by the gain in likelihood if a fifth of one flipped, and no other did."""
    n_classes = len(allowed)
    change = 0.2 * (allowed / (n_classes - 1) - np.eye(n_classes))[:, labels].T * true_class
    likelihood = true_class[np.arange(len(labels)), labels, None] + LEAST_RATE
    gain = np.log1p(change / likelihood).sum(axis=0)
    return np.argsort(-gain)[:MOST_SOURCES]


def fit_hypothesis(
    hypothesis: Hypothesis, scores: Floats, labels: Indices, weight: Floats
) -> FlipFit:
    """Maximise ``sum_i weight_i log sum_k P(k | scores_i) T[k, label_i]``, less a slope penalty.

    The unknowns are the slope, the offsets, and the odds of each fitted rate. Each row of T is
    proportional to its odds, which are 1 on the diagonal.
    """
    n_classes = scores.shape[1]
    n_rates = int(hypothesis.numbers.max()) + 1
    is_fitted = hypothesis.numbers != FIXED
    numbers = hypothesis.numbers[is_fitted]
    fixed_odds = np.eye(n_classes) + hypothesis.rates / (1.0 - hypothesis.rates) / (n_classes - 1)
    one_hot = np.eye(n_classes)[labels] * weight[:, None]
    means = scores.mean(axis=0)
    by_class = np.ascontiguousarray((scores - means).T)  # sums over classes are faster this way

    def unpack(theta: Floats) -> tuple[float, Floats, Floats]:
        odds = fixed_odds.copy()
        odds[is_fitted] += theta[n_classes + 1 :][numbers]
        return float(theta[0]), theta[1 : n_classes + 1], odds

    def loss_and_gradient(theta: Floats) -> tuple[float, Floats]:
        slope, offsets, odds = unpack(theta)
        total = odds.sum(axis=1, keepdims=True)
        transition = odds / total
        true_class = softmax(slope * by_class + offsets[:, None], axis=0) + 1e-100
        joint = true_class * transition.take(labels, axis=1)
        likelihood = joint.sum(axis=0)
        loss = 0.5 * SLOPE_PENALTY * slope**2 - weight @ np.log(likelihood)

        on_logits = (true_class - joint / likelihood) * weight
        on_slope = np.vdot(on_logits, by_class) + SLOPE_PENALTY * slope
        gradient = [[on_slope], on_logits.sum(axis=1)]
        if n_rates:
            on_transition = -(true_class / likelihood) @ one_hot
            on_odds = on_transition - (on_transition * transition).sum(axis=1, keepdims=True)
            gradient.append(np.bincount(numbers, (on_odds / total)[is_fitted], n_rates))
        return loss, np.concatenate(gradient)

    offsets = np.log(one_hot.mean(axis=0) + 1e-6)
    start = np.concatenate([[4.0], offsets, np.full(n_rates, 0.1 / (n_classes - 1))])
    most_odds = MOST_RATE / (1.0 - MOST_RATE)
    bounds = [(0.0, None), *[(None, None)] * n_classes, *[(0.0, most_odds)] * n_rates]
    result = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    slope, offsets, odds = unpack(result.x)
    transition = odds / odds.sum(axis=1, keepdims=True)
    overlap = np.zeros(transition.shape)
    if hypothesis.overlaps is not None:
        overlap = (
            OVERLAP_SHARE
            * (odds - fixed_odds)
            * hypothesis.overlaps
            * transition.diagonal()[:, None]
        )
    moved = overlap - np.diag(overlap.sum(axis=1))
    return FlipFit(
        slope,
        offsets - slope * means,
        np.eye(n_classes) + moved,
        transition - moved,
        log_likelihood=-result.fun - hypothesis.handicap,
    )


def even_transition(rates: Floats) -> Floats:
    """Return the T whose flips go evenly to the other classes, as models before 0.4.0 assumed."""
    is_flip = ~np.eye(len(rates), dtype=bool)
    return np.where(is_flip, rates[:, None] / (len(rates) - 1), 1.0 - rates[:, None])
