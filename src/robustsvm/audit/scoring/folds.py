"""Choosing rows: folds that keep duplicates and groups together, and samples."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from robustsvm._utils.typing import Floats, Indices

N_FOLDS = 5
COMMON = 0.1  # a row that makes up this share of a table was not copied by accident
LARGE = 10_000  # rows, times the classes beyond the first


def is_large(n_rows: int, n_classes: int) -> bool:
    """Tell whether one fold holds enough scores to choose a model's settings for all the folds."""
    return n_rows * (n_classes - 1) > LARGE


def link_rows(X: Floats, groups: ArrayLike | None = None, labels: Indices | None = None) -> Indices:
    """Number the sets of rows that are joined by equal features or by a shared group.

    Copies of one record must not vouch for each other. But equal rows that are very common, or
    that are several and disagree in their ``labels``, are separate cases, and stay apart.
    """
    hashes = pd.util.hash_pandas_object(pd.DataFrame(X + 0.0), index=False)  # -0.0 becomes 0.0
    duplicates = pd.factorize(hashes)[0]
    if labels is not None:
        sizes = np.bincount(duplicates)[duplicates]
        mixed = pd.Series(labels).groupby(duplicates).nunique().to_numpy()[duplicates] > 1
        common = sizes >= max(COMMON * len(X), 4 * N_FOLDS)
        apart = common | (mixed & (sizes >= N_FOLDS))
        duplicates = pd.factorize(np.where(apart, -1 - np.arange(len(X)), duplicates))[0]
    if groups is None:
        return duplicates
    shape = np.shape(groups)
    if shape != (len(X),):
        raise ValueError(f"groups must hold a value for each of {len(X)} rows, got shape {shape}.")
    codes = pd.factorize(np.asarray(groups, dtype=object))[0]
    if (codes < 0).any():
        raise ValueError(f"groups has a missing value, first at position {codes.argmin()}.")
    edges = (np.ones(len(X)), (duplicates, len(X) + codes))
    _, component = connected_components(sparse.coo_array(edges, shape=(2 * len(X), 2 * len(X))))
    return np.unique(component[duplicates], return_inverse=True)[1]


def deal_folds(units: Indices, labels: Indices, rng: np.random.RandomState) -> Indices:
    """Return each row's fold, dealing whole units in turn, class by class and largest first.

    StratifiedGroupKFold does this a group at a time, which is slow when most groups are one row.
    """
    _, first, sizes = np.unique(units, return_index=True, return_counts=True)
    if len(first) < 2:
        raise ValueError("Duplicates and groups join all the rows, so none can be held out.")
    fold = np.empty(len(first), dtype=np.intp)
    order = np.lexsort([rng.random(len(first)), -sizes, labels[first]])
    fold[order] = np.arange(len(first))
    return fold[units] % N_FOLDS


def sample_evenly(labels: Indices, size: int, rng: np.random.RandomState) -> Indices:
    """Draw up to ``size`` rows, from each class in turn, so that a rare class keeps all of its."""
    order = rng.permutation(len(labels))
    turn = pd.Series(order).groupby(labels[order]).cumcount().to_numpy()
    return np.sort(order[np.argsort(turn, kind="stable")[:size]])
