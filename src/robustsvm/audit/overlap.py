"""Telling flips between two classes from classes that are simply alike.

Either way, rows that look like one class carry the other's label. But flipped classes still form
two heaps of scores with a gap between them, and the contrary labels lie evenly through each heap.
Classes that nearly coincide form one heap, and their contrary labels thin out towards its ends.
"""

import numpy as np

from robustsvm._utils.typing import Floats, Indices, Mask

LEAST_GAP = 0.4  # as between two unit Gaussians whose means are about 0.9 apart
CLEAR_GAP = 0.65
THINNING = 0.38  # the contrary labels' share in the surer halves: flips put 0.5 there


def coincide(scores: Floats) -> Mask:
    """Mark the pairs of classes that leave no gap."""
    return _gaps(scores) < LEAST_GAP


def overlap_explains(scores: Floats, labels: Indices) -> Mask:
    """Mark the pairs that leave no gap, or a narrow one with contrary labels that thin out."""
    likeliest = scores.argmax(axis=1)
    leads = _leads(scores)
    n_labelled = np.zeros((scores.shape[1],) * 2)
    n_sure = np.zeros(n_labelled.shape)
    for code in np.unique(likeliest):
        rows = np.flatnonzero(likeliest == code)
        given = labels[rows]
        is_sure = leads[rows, given] >= np.median(leads[rows], axis=0)[given]
        n_labelled[code] = np.bincount(given, minlength=len(n_sure))
        n_sure[code] = np.bincount(given, is_sure, len(n_sure))
    thin_out = n_sure + n_sure.T < THINNING * (n_labelled + n_labelled.T)
    return _gaps(scores) < np.where(thin_out, CLEAR_GAP, LEAST_GAP)


def _leads(scores: Floats) -> Floats:
    """Return ``(s_k - s_j) / (s_k + s_j)`` for each class j, with k the row's likeliest class."""
    scores = np.maximum(scores, 1e-3)
    top = scores.max(axis=1, keepdims=True)
    return (top - scores) / (top + scores)


def _gaps(scores: Floats) -> Floats:
    """Add the lower quartile of class k's leads over class j to that of j's leads over k.

    Flips at rates a and b between two distinct classes leave a gap of ``2 (1 - a - b)``. A class
    that is nowhere the likeliest has none.
    """
    likeliest = scores.argmax(axis=1)
    leads = _leads(scores)
    quartiles = np.full((scores.shape[1],) * 2, -np.inf)
    for code in np.unique(likeliest):
        quartiles[code] = np.quantile(leads[likeliest == code], 0.25, axis=0)
    return quartiles + quartiles.T
