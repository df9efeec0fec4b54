"""Out-of-fold class scores: kernels, linear models and trees, blended.

Kernels suit smooth boundaries, linear models suit text and embeddings, and trees suit thresholds on
a few columns. Their held-out squared error sets the blend, as in stacking. That error judges them
as probabilities, so the linear models' scores are calibrated first. However well they ordered the
rows, scores that lie on a plane could not follow a sharp boundary, and would earn no share.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from robustsvm._utils.typing import Floats, Indices
from robustsvm.audit.flip_model import calibrate
from robustsvm.audit.scoring.kernel_ridge import Ensemble, count_centres, fit_ensemble
from robustsvm.audit.scoring.linear import misses, score_linearly
from robustsvm.audit.scoring.logistic import score_logistically
from robustsvm.audit.scoring.trees import score_by_trees
from robustsvm.solvers.solution import Report, silent
from robustsvm.tables.labelled import LabelledTable

TRIAL_CENTRES = 150
TREE_CLASSES = 10  # with more, trees add too little for their time
EVENNESS = 20.0  # the squared error that an uneven blend must save


@dataclass(frozen=True)
class Scores:
    held_out: Floats  # a column for each class, near its probability
    kernels: Ensemble
    kernel_share: float
    others: Floats  # the rest of held_out
    is_linear: bool  # the table has words, and a linear model of them all serves it best

    def smoothed(self, X: Floats, rows: Indices) -> Floats:
        """Score training rows by every fold's kernels. Trees would repeat the labels they saw."""
        return self.kernel_share * self.kernels.scores(X[rows]) + self.others[rows]


def score_rows(
    table: LabelledTable,
    weight: Floats,
    folds: Indices,
    *,
    rng: np.random.RandomState,
    n_jobs: int | None = None,
    report: Report = silent,
) -> Scores:
    X = table.features
    labels = table.labels
    targets = np.eye(len(table.classes))[labels]
    by_ridge = score_linearly(table.linear_features, targets, weight, folds).held_out
    by_logistic = score_logistically(table.linear_features, targets, weight, folds)
    report("scored the rows by linear models")
    fit_kernels = partial(fit_ensemble, X, targets, weight, folds, rng=rng, n_jobs=n_jobs)
    is_linear = False
    if table.every_word is not None:  # a kernel must show that it is worth the words it cannot read
        kernels = fit_kernels(n_centres=TRIAL_CENTRES)
        rivals = (kernels.held_out_scores(X, folds), by_ridge)
        lead = weight * np.subtract(*(1.0 * (each.argmax(axis=1) == labels) for each in rivals))
        is_linear = bool(lead.sum() <= np.linalg.norm(lead))
    if not is_linear:
        kernels = fit_kernels(n_centres=count_centres(*targets.shape), report=report)
    parts = [kernels.held_out_scores(X, folds)]
    parts += [calibrate(scores, labels, weight) for scores in (by_ridge, *by_logistic)]
    if len(table.classes) <= TREE_CLASSES and not is_linear:
        parts.append(score_by_trees(X, targets, weight, folds, rng.randint(2**31 - 1)))
        report("scored the rows by trees")
    shares = blend(np.column_stack([misses(part, labels, weight) for part in parts]))
    others = np.tensordot(shares[1:], parts[1:], 1)
    return Scores(shares[0] * parts[0] + others, kernels, shares[0], others, is_linear)


def blend(errors: Floats) -> Floats:
    """Minimise ``|errors @ s|^2 + EVENNESS * |s|^2`` over shares s >= 0 that sum to one."""
    root = linalg.cholesky(errors.T @ errors + EVENNESS * np.eye(errors.shape[1]))
    shares = nnls(root, linalg.solve(root.T, np.ones(len(root))))[0]
    return shares / shares.sum()
