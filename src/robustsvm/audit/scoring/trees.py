"""Out-of-fold class scores from trees, which suit thresholds on a few columns."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from threadpoolctl import ThreadpoolController

from robustsvm._utils.typing import Floats, Indices, Mask
from robustsvm.audit.scoring.folds import is_large
from robustsvm.audit.scoring.relevance import relevance

TREE_FEATURES = 100  # the most relevant ones


def score_by_trees(X: Floats, targets: Floats, weight: Floats, folds: Indices, seed: int) -> Floats:
    model = _choose_model(len(X), targets.shape[1], seed)
    scores = np.empty(targets.shape)
    # Trees this small only lose by threads. A limit restores every library in its controller, so
    # BLAS is left out: its setting belongs to the whole process, where other fits may be running.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        for fold in range(folds.max() + 1):
            held = folds == fold
            used = np.arange(X.shape[1])
            if len(used) > TREE_FEATURES:
                merit = relevance(X[~held], targets[~held], weight[~held])
                used = np.argsort(-merit, kind="stable")[:TREE_FEATURES]
            scores[held] = _predict(model, X[:, used], targets.argmax(axis=1), weight, held)
    return scores


def _choose_model(n_rows: int, n_classes: int, seed: int) -> Any:
    """Prefer boosting. But it grows trees for each class, where a forest's serve them all."""
    if n_classes > 2 and is_large(n_rows, n_classes):
        return RandomForestClassifier(15, min_samples_leaf=3, random_state=seed)
    return HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=40,
        max_leaf_nodes=int(np.clip(n_rows // 200, 8, 31)),
        l2_regularization=5.0,
        max_features=0.3,
        max_bins=int(np.clip(n_rows // 40, 32, 255)),
        early_stopping=False,
        random_state=seed,
    )


def _predict(model: Any, X: Floats, labels: Indices, weight: Floats, held: Mask) -> Floats:
    """Fit without the ``held`` rows and score them. A class that the rest lack scores zero."""
    train = ~held & (weight > 0)
    scores = np.zeros((held.sum(), labels.max() + 1))
    seen = np.unique(labels[train])
    if len(seen) < 2:
        scores[:, seen] = 1.0
        return scores
    uneven = np.ptp(weight) > 0  # weighted binning is far slower
    model.fit(X[train], labels[train], sample_weight=weight[train] if uneven else None)
    scores[:, seen] = model.predict_proba(X[held])
    return scores
