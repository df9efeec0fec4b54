"""From a table and its labels to the probability that each label is wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from robustsvm._utils.limits import check_memory
from robustsvm._utils.random import stream
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Floats, Indices, Mask, Seed
from robustsvm.audit.flip_model import FlipModel, add_boundary_noise, fit_flip_model
from robustsvm.audit.review.checked import read_checked, warn_if_corrected, warn_if_misplaced
from robustsvm.audit.review.learning import MOST_CHECKED, Revision, learn_from_checked
from robustsvm.audit.scoring.blend import Scores, score_rows
from robustsvm.audit.scoring.folds import deal_folds, link_rows
from robustsvm.audit.scoring.kernel_ridge import count_centres
from robustsvm.audit.scoring.pred_probs import read_probabilities
from robustsvm.audit.stray_classes import judge_stray_classes, too_small
from robustsvm.audit.suspects import is_doubtful, rank_issues
from robustsvm.solvers.solution import Report, silent
from robustsvm.tables.labelled import LabelledTable, check_alignment, prepare_table

LISTED_MISSES = 0.6  # where classes overlap, most of the labels that the scorers miss are right


def find_label_issues(
    X: Any,
    y: ArrayLike,
    *,
    checked: pd.Series | None = None,
    pred_probs: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    trusted_class: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Rank the rows by the probability that their label is wrong. In neither paper.

    Each row is scored by kernel, linear and tree models that were trained without it, its copies
    and its group. A model of the labeller, who flips some labels at random and misreads hard
    rows, turns those scores into probabilities. Checked rows then revise them.

    Parameters
    ----------
    X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
        Numbers, dates, categories and free text, with gaps and wild values. Columns that look
        like identifiers are ignored, with a warning.
    y : array-like of shape (n_samples,)
        Labels of any type, in the order of the rows. A Series that has ``X``'s index in another
        order is refused, and so is a placeholder such as "?" among two or more real classes.
    checked : Series, optional
        Verified labels, right or wrong in ``y``, on part of ``X``'s index. Gaps are skipped.
        Leave ``y`` as first given: its mistakes are what the answers teach about.
    pred_probs : array-like of shape (n_samples, n_classes), optional
        Your own model's out-of-fold probabilities of the labels in ``y``, to use in place of our
        scores. The columns follow the sorted labels, unless a DataFrame's are named after them.
    groups : array-like of shape (n_samples,), optional
        Rows that belong together, such as one patient's, and must be held out together.
    trusted_class : label or list of labels, optional
        Rows that carry this label are right, and are never flagged. Rows with another label may
        still belong to it, as unreported cases do.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the kernel centres and the trees.
    n_jobs : int or None, default=None
        The number of threads; -1 uses every core. The result does not depend on it.

    Returns
    -------
    DataFrame
        One row for each of ``X``, on its index: most suspect first, and checked rows last.

        - ``score`` estimates the probability that ``given_label`` is wrong; 0 or 1 once checked.
        - ``is_issue`` says that it exceeds a half. ``suggested_label`` is then ``other_label``,
          the likeliest other class, and otherwise the given one.
        - ``worth_checking`` marks the longer list that a person should look at. Even an empty one
          is no all-clear: only :func:`~robustsvm.audit.estimate_remaining` can give that.
        - ``is_checked`` marks the rows in ``checked``, and ``position`` suits ``X.iloc``.
        - ``fingerprint`` is a hash of the row's values, by which a review sheet finds it again.
    """
    table = prepare_table(X, y, trusted_class)
    held_out = None if pred_probs is None else read_probabilities(pred_probs, table)
    rng = stream(random_state, "audit")
    audit = run_audit(table, rng, checked=checked, held_out=held_out, groups=groups, n_jobs=n_jobs)
    return audit.issues


@dataclass(frozen=True, kw_only=True)
class Audit:
    issues: pd.DataFrame
    weight: Floats
    units: Indices  # rows that share a number are held out together
    trusted: Mask  # by class
    held_out: Floats
    scores: Scores | None  # the models behind held_out, unless the caller gave it
    flips: FlipModel
    revision: Revision | None  # from the checked rows


def run_audit(
    table: LabelledTable,
    rng: np.random.RandomState,
    *,
    checked: pd.Series | None = None,
    held_out: Floats | None = None,
    groups: ArrayLike | None = None,
    weight: Floats | None = None,
    n_jobs: int | None = None,
    report: Report = silent,
    reserved_floats: float = 0.0,
) -> Audit:
    """Score the rows, unless ``held_out`` does, and judge their labels.

    ``reserved_floats`` is the memory that the caller will go on to need, so that a refusal comes
    before the work.
    """
    if weight is None:
        weight = np.ones(len(table.labels))
    first_of_each_class = np.unique(table.labels, return_index=True)[1]
    names = table.given.iloc[first_of_each_class]  # in y's own type
    verified, names = read_checked(checked, table.given.index, names)
    _check_size(table, verified, n_jobs, reserved_floats)
    check_alignment(table.given.index, groups, "groups")
    units = link_rows(table.features, groups, table.labels)
    labels = table.labels
    trusted = table.trusted
    scores = None
    with one_blas_thread():  # on matrices this small, BLAS's own threads only get in the way
        if held_out is None:
            folds = deal_folds(units, labels, rng)
            trusted = trusted | too_small(units, labels)
            scores = score_rows(table, weight, folds, rng=rng, n_jobs=n_jobs, report=report)
            held_out = scores.held_out
        flips = fit_flip_model(held_out, labels, trusted, weight)
        plausible = _plausible_classes(held_out)
        from_flips = judge_stray_classes(
            flips.posterior(held_out, labels), table, held_out, trusted
        )
        first_pass = add_boundary_noise(from_flips, plausible, labels, trusted)
        revision = None
        if (verified >= 0).any():
            warn_if_corrected(labels, verified, held_out)
            warn_if_misplaced(table.given.index, labels, verified, held_out)
            revision = learn_from_checked(
                table.features,
                labels,
                verified,
                posterior=first_pass,
                plausible=plausible,
                trusted=table.trusted,
                rng=rng,
            )
    if revision is None:
        posterior = first_pass
        n_missed = np.sum(held_out.argmax(axis=1) != labels)
        n_listed = min(is_doubtful(first_pass, labels).sum(), int(LISTED_MISSES * n_missed))
    else:  # the assumed boundary noise still lengthens the list, but only evidence raises a score
        posterior = revision.revise_in_order(from_flips)
        n_listed = is_doubtful(revision.revise(first_pass), labels)[verified < 0].sum()
    issues = rank_issues(
        table.given,
        labels,
        names,
        posterior,
        fingerprints=table.fingerprints,
        n_listed=int(n_listed),
        verified=verified,
    )
    return Audit(
        issues=issues,
        weight=weight,
        units=units,
        trusted=trusted,
        held_out=held_out,
        scores=scores,
        flips=flips,
        revision=revision,
    )


def _plausible_classes(held_out: Floats) -> Floats:
    """Give rare classes some benefit of the doubt, since labellers fall back on common ones."""
    plausible = np.clip(held_out, 0.01, 1.0)
    plausible /= np.sqrt(plausible.mean(axis=0))
    return plausible / plausible.sum(axis=1, keepdims=True)


def _check_size(
    table: LabelledTable, verified: Indices, n_jobs: int | None, reserved_floats: float
) -> None:
    """Count the floats that are held throughout, and those of the largest step."""
    n_rows, width = table.features.shape
    n_classes = len(table.classes)
    n_centres = count_centres(n_rows, n_classes)
    n_checked = min(int(np.sum(verified >= 0)), MOST_CHECKED)
    held = n_rows * (4 * width + 16 * n_classes + 60) + 550 * n_centres * n_classes
    one_kernel = 8 * n_centres**2 + 3 * n_centres * width + 60 * 1024 * n_classes + 2**21
    scoring = min(effective_n_jobs(n_jobs), 10) * one_kernel
    learning = 5 * n_checked**2 + 4 * n_checked * width + 2**20
    check_memory(
        held + max(scoring, learning, reserved_floats),
        f"Checking {n_rows:,} rows of {width:,} features in {n_classes} classes",
        "Use fewer rows or columns",
    )
