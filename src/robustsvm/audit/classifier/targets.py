"""From an audit to the probability of each row's true class, given its features alone."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from robustsvm._utils.typing import Floats, Indices
from robustsvm.audit.classifier.link import fit_link, logits_from
from robustsvm.audit.flip_model import fit_flip_model
from robustsvm.audit.label_issues import Audit
from robustsvm.audit.scoring.blend import score_rows
from robustsvm.audit.scoring.folds import deal_folds
from robustsvm.audit.scoring.kernel_ridge import Ensemble, count_centres, fit_ensemble
from robustsvm.audit.scoring.linear import score_linearly
from robustsvm.solvers.solution import Report
from robustsvm.tables.labelled import LabelledTable

WORTH_UNDOING = 0.05


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """A model's probabilities of the true classes."""

    held_out: Floats  # for every row, from the models that were trained without it
    smoothed: Floats  # for the rows that the sparse model learns from
    emphasis: Floats  # with gamma, the kernel that suits the table
    gamma: float


def with_repeats_seen(
    table: LabelledTable,
    audit: Audit,
    rng: np.random.RandomState,
    n_jobs: int | None,
    report: Report,
) -> Audit:
    """Score again if there are few distinct rows: new rows will repeat them, so copies may help."""
    units = np.arange(len(table.labels))
    if 4 * (audit.units.max() + 1) > len(units):
        return audit
    folds = deal_folds(units, table.labels, rng)
    scores = score_rows(table, audit.weight, folds, rng=rng, n_jobs=n_jobs, report=report)
    flips = fit_flip_model(scores.held_out, table.labels, audit.trusted, audit.weight)
    return replace(audit, units=units, held_out=scores.held_out, scores=scores, flips=flips)


def estimate_transition(table: LabelledTable, audit: Audit) -> Floats:
    """Return the probability that each true class, down the side, is recorded as each label."""
    if audit.revision is None:
        return audit.flips.transition
    given = np.eye(len(table.classes))[table.labels]
    counts = (_revised(table, audit).T * audit.weight) @ given + 1e-12 * np.eye(given.shape[1])
    return counts / counts.sum(axis=1, keepdims=True)


def kernel_teacher(
    table: LabelledTable,
    audit: Audit,
    rows: Indices,
    rng: np.random.RandomState,
    *,
    n_jobs: int | None,
    report: Report,
) -> Teacher:
    """Undo the flips in the scores of ``rows``, and add what any checked rows have taught."""
    X = table.features
    assert audit.scores is not None
    emphasis, gamma = audit.scores.kernels.typical_kernel()
    teacher = Teacher(
        held_out=audit.flips.true_class(audit.held_out),
        smoothed=audit.flips.true_class(audit.scores.smoothed(X, rows)),
        emphasis=emphasis,
        gamma=gamma,
    )
    # With many classes the flips are well identified, so fitting again without them pays.
    flip_rate = 1.0 - audit.flips.transition.diagonal().mean()
    if audit.revision is None and (len(table.classes) == 2 or flip_rate < WORTH_UNDOING):
        return teacher
    report("scoring again, with the flips undone")
    revised = _revised(table, audit)
    folds = deal_folds(audit.units, table.labels, rng)
    size = count_centres(*revised.shape)
    kernels = fit_ensemble(
        X,
        revised,
        audit.weight,
        folds,
        n_centres=size,
        rng=rng,
        shortlist=audit.scores.kernels.positions,
        n_jobs=n_jobs,
        report=report,
    )
    relearnt = _calibrate(kernels, X, rows, revised=revised, weight=audit.weight, folds=folds)
    return _mix(teacher, relearnt, revised, audit.weight)


def linear_logits(
    table: LabelledTable, audit: Audit, rng: np.random.RandomState
) -> tuple[Floats, Floats]:
    """Return the weights and the intercepts of the true classes' logits, over every word."""
    labels = table.labels if audit.revision is None else audit.revision.corrected_labels()
    targets = np.eye(len(table.classes))[labels]
    folds = deal_folds(audit.units, labels, rng)
    linear = score_linearly(table.linear_features, targets, audit.weight, folds)
    flips = fit_flip_model(linear.held_out, labels, audit.trusted, audit.weight)
    slope, offsets = flips.mean_logits()
    ridge = linear.ridge.fit(table.linear_features, targets, audit.weight)
    return slope * ridge.coef_, slope * ridge.intercept_ + offsets


def _revised(table: LabelledTable, audit: Audit) -> Floats:
    posterior = audit.flips.posterior(audit.held_out, table.labels)
    return posterior if audit.revision is None else audit.revision.revise(posterior)


def _calibrate(
    kernels: Ensemble, X: Floats, rows: Indices, *, revised: Floats, weight: Floats, folds: Indices
) -> Teacher:
    """Turn the scores of kernels that were fitted to ``revised`` into probabilities."""
    held_out = 2 * kernels.held_out_scores(X, folds) - 1
    smoothed = 2 * kernels.scores(X[rows]) - 1
    link = fit_link(held_out, revised, weight)
    emphasis, gamma = kernels.typical_kernel()
    return Teacher(
        held_out=softmax(logits_from(held_out, link), axis=1),
        smoothed=softmax(logits_from(smoothed, link), axis=1),
        emphasis=emphasis,
        gamma=gamma,
    )


def _mix(first: Teacher, second: Teacher, revised: Floats, weight: Floats) -> Teacher:
    """Move from the first towards the second, as far as lowers the held-out squared error."""
    step = second.held_out - first.held_out
    gain = weight @ np.sum(step * (revised - first.held_out), axis=1)
    length = weight @ np.sum(step**2, axis=1)
    share = float(np.clip(gain / max(length, 1e-12), 0.0, 1.0))
    return Teacher(
        held_out=first.held_out + share * step,
        smoothed=(1.0 - share) * first.smoothed + share * second.smoothed,
        emphasis=(1.0 - share) * first.emphasis + share * second.emphasis,
        gamma=first.gamma ** (1.0 - share) * second.gamma**share,
    )


def has_signal(labels: Indices, held_out: Floats) -> bool:
    """Tell whether the scores' covariance with the labels exceeds three standard errors."""
    given = np.eye(held_out.shape[1])[labels]
    shares = given.mean(axis=0)
    agreement = np.sum((given - shares) * (held_out - shares), axis=1)
    return bool(agreement.sum() > 3.0 * np.linalg.norm(agreement))
