"""Columns that decide the label. Such a one is a true rule, or a copy that hides wrong labels."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from robustsvm._utils.typing import Floats, Indices
from robustsvm._utils.validation import warn
from robustsvm.tables.cells import Column, name_of
from robustsvm.tables.kinds import SAMPLE
from robustsvm.tables.preparation import Preparation

# Cohen's kappa with the labels, beyond which a column is named, and may be ignored.
NAMED = 0.85
IGNORED = 0.95


def find_recodings(preparation: Preparation, features: Floats, labels: Indices) -> list[int]:
    """Name each column that decides the label, and return the positions of those to ignore."""
    starts = np.flatnonzero(np.diff(preparation.sources)) + 1
    found = []
    for column, block in zip(preparation.columns, np.split(features, starts, axis=1), strict=True):
        guesses = [_guess(values, labels) for values in _readings(column, block, labels)]
        kappa, guess = max(guesses, key=lambda each: each[0], default=(0.0, labels))
        if kappa > NAMED:
            found.append((kappa, column["position"], guess))
    ignored: list[int] = []
    for kappa, at, guess in sorted(found, reverse=True):  # a copy goes before it can oust a rule
        others = ~np.isin(preparation.sources, [*ignored, at])
        if kappa > IGNORED and others.any() and _is_copy(guess, features[:, others], labels):
            ignored.append(at)
            fate = "ignored: wrong labels would look right. If it is the true rule, use it alone."
        else:
            fate = "kept. Drop it if it was made from the label: wrong labels would look right."
        name = name_of(preparation.header, at)
        warn(f"Column {name!r} gives the label away, as a recoding of it would, and is {fate}")
    return ignored


def _readings(column: Column, block: Floats, labels: Indices) -> list[Floats]:
    """List the values with their gaps, without them, and the gaps alone, if the values are few."""
    if column["kind"] == "text":
        return []
    most = len(labels) // 10
    if "levels" in column:
        values = block.argmax(axis=1)
        gaps = ~np.isin(values, np.flatnonzero(column["levels"]))
    else:
        most = min(most, 4 * (labels.max() + 1))  # with more, they are a measurement
        values = block[:, 0]
        gaps = block[:, 1:].sum(axis=1) > 0
    readings = [values]
    if gaps.any():
        readings = [np.where(gaps, np.inf, values), np.where(gaps, np.nan, values), gaps]
    return [each for each in readings if len(np.unique(each[~np.isnan(each)])) <= most]


def _guess(values: Floats, labels: Indices) -> tuple[float, Indices]:
    """Guess each label from the commonest for its value, and say how well that does."""
    present = ~np.isnan(values)
    if present.mean() < 0.5:
        return 0.0, labels
    distinct, codes = np.unique(values[present], return_inverse=True)
    counts = np.zeros((len(distinct), labels.max() + 1))
    np.add.at(counts, (codes, labels[present]), 1)
    guess = labels.copy()
    guess[present] = counts.argmax(axis=1)[codes]
    return _kappa(guess[present], labels[present]), guess


def _is_copy(guess: Indices, others: Floats, labels: Indices) -> bool:
    """Say whether the other columns carry most of the signal, and do not bear the ``guess`` out.

    Where a true rule and a label differ, the label is wrong, and the others side with the rule.
    """
    rows = np.random.RandomState(0).permutation(len(labels))[:SAMPLE]
    forest = RandomForestClassifier(50, min_samples_leaf=5, oob_score=True, random_state=0)
    forest.fit(others[rows], labels[rows])
    held_out = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    lead = np.sum(held_out == guess[rows]) - np.sum(held_out == labels[rows])
    return _kappa(held_out, labels[rows]) > 0.5 and lead < 2


def _kappa(guess: Indices, labels: Indices) -> float:
    """Return the share of a blind guess's mistakes that ``guess`` avoids."""
    blind = 1.0 - np.mean(np.bincount(labels)[guess]) / len(labels)
    return 1.0 - np.mean(guess != labels) / blind if blind else 0.0
