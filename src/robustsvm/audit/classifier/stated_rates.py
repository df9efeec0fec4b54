"""Which of the fitted flip rates the data show. The rest mostly repeat the prior."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.audit.flip_model import confusion_counts
from robustsvm.audit.overlap import coincide

NEGLIGIBLE = 0.01  # a share of a class's rows
LEAST_EXPLAINED = 1 / 3  # of the contrary labels, by the rate
LEAST_SURE = 0.3  # of them, in the class's surer half; flips alone put half of them there


def are_shown(
    rates: Floats, scores: Floats, true_class: Floats, labels: Indices, trusted: Mask
) -> Mask:
    """Mark the classes whose rows hardly ever carry a contrary label, or do so mainly by flips.

    A contrary label is one on a row that looks like the class. Errors near the boundary give such
    labels too, and so does overlap. Neither can be told from the other, so where they prevail the
    share of wrong labels is unknown.
    """
    n_classes = len(rates)
    may_flip = ~np.eye(n_classes, dtype=bool) & ~trusted
    likeliest = true_class.argmax(axis=1)
    sizes = np.bincount(likeliest, minlength=n_classes)
    contrary = confusion_counts(true_class, labels) * may_flip
    n_contrary = contrary.sum(axis=1).astype(int)
    share = (n_contrary - 1) / np.maximum(sizes, 1)  # one row shows nothing

    is_sure = pd.Series(true_class.max(axis=1)).groupby(likeliest).rank(pct=True).to_numpy() > 0.5
    n_sure = np.bincount(likeliest[is_sure & may_flip[likeliest, labels]], minlength=n_classes)
    fades = bdtr(n_sure, n_contrary, LEAST_SURE) < 0.05
    is_blurred = coincide(scores)[np.arange(n_classes), contrary.argmax(axis=1)]
    are_flips = (rates >= LEAST_EXPLAINED * share) & ~fades & ~is_blurred
    is_recognised = 2 * n_contrary < sizes
    return (is_recognised & ((share <= NEGLIGIBLE) | are_flips)) | ~may_flip.any(axis=1)
