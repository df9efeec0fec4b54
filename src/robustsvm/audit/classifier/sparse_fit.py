"""A small smooth SVM that copies given class probabilities. In neither paper.

The model is the smooth paper's reduced-kernel SSVM2, with two changes. Its centres are picked
greedily, not at random. And each row enters once for each label, weighted by that label's
probability p, which makes the squared hinge least at ``f = 2 p - 1``.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from robustsvm._utils.typing import Floats, Indices
from robustsvm.audit.scoring.folds import sample_evenly
from robustsvm.kernels import rbf
from robustsvm.solvers.solution import Report, silent

C = 1000.0  # the targets hold no noise, so the penalty only has to keep the problem well posed
FIRMER_CS = (100.0, 10.0)  # unless the rows are too few to pin the model down
CENTRE_PRICE = 0.05  # the summed squared error in probability that a centre must save
MARGIN_PRICE = 0.001  # the expected accuracy on the training rows that a firmer C may cost
MOST_ROWS = 10_000
GROWTH = 1.35  # from one size that is tried to the next
PATIENCE = 4  # sizes without a gain
MANY_CENTRES = 100  # from here on, one size or width that fails is no accident
MOST_STEPS = 12


@dataclass(frozen=True)
class SparseModel:
    centres: Indices
    gamma: float
    C: float
    coef: Floats  # a row for each class, or one for two classes; the last column is b
    scores: Floats  # on the training rows
    criterion: float  # the squared error in probability, plus the centres' price


def count_candidates(n_rows: int, n_classes: int) -> int:
    return min(n_rows, int(np.clip(min(70 * n_classes, n_rows / 4), 1000, 3000)))


def floats_needed(n_rows: int, n_classes: int) -> int:
    rows = min(n_rows, MOST_ROWS)
    pool = count_candidates(rows, n_classes)
    return rows * (3 * pool + 30 * n_classes) + 4 * pool**2 + 30 * pool * n_classes


def distil(
    X: Floats,
    probabilities: Floats,
    weight: Floats,
    gamma: float,
    rng: np.random.RandomState,
    *,
    report: Report = silent,
) -> SparseModel:
    """Copy ``probabilities`` at this width or a wider one, where a few kernels may do for many."""
    pool = sample_evenly(probabilities.argmax(axis=1), count_candidates(*probabilities.shape), rng)
    models = [_grow(X, probabilities, weight, pool, gamma, report)]
    if len(models[0].centres) < MANY_CENTRES:
        models.append(_grow(X, probabilities, weight, pool, gamma / 3, report))
    model = min(models, key=lambda model: model.criterion)
    if probabilities.shape[1] > 2 and model.coef.size > len(X):
        return _widen_margins(model, X, probabilities, weight)
    return model


def _widen_margins(
    model: SparseModel, X: Floats, probabilities: Floats, weight: Floats
) -> SparseModel:
    """Strengthen the penalty for as long as the model still picks the likeliest classes.

    With many small classes a model has more coefficients than rows. It can copy them exactly, and
    is free to go wrong between them.
    """

    def loss(scores: Floats) -> float:
        picked = probabilities[np.arange(len(X)), scores.argmax(axis=1)]
        return float(np.average(probabilities.max(axis=1) - picked, weights=weight))

    most_loss = loss(model.scores) + MARGIN_PRICE
    design = np.column_stack([np.ones(len(X)), rbf(X, X[model.centres], model.gamma)])
    for firmer in FIRMER_CS:
        coef = fit_soft_labels(design, probabilities, weight, C=firmer)
        scores = design @ coef
        if loss(scores) > most_loss:
            break
        model = replace(model, C=firmer, coef=np.roll(coef, -1, axis=0).T, scores=scores)
    return model


def _grow(
    X: Floats, probabilities: Floats, weight: Floats, pool: Indices, gamma: float, report: Report
) -> SparseModel:
    """Grow the model from the rows in ``pool`` until more centres stop paying their price."""
    kernel = rbf(X, X[pool], gamma)
    picks = pick_centres(kernel, probabilities, weight)
    targets = probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
    order = list(islice(picks, 2 * targets.shape[1]))
    best = None
    n_idle = 0
    while n_idle < (PATIENCE if len(order) < MANY_CENTRES else 1):
        design = np.column_stack([np.ones(len(X)), kernel[:, order]])
        coef = fit_soft_labels(design, targets, weight)
        report(f"tried a model of {len(order)} centres")
        scores = design @ coef
        error = weight @ (np.clip((1.0 + scores) / 2, 0.0, 1.0) - targets) ** 2
        criterion = float(error.sum()) / min(len(error), 2) + CENTRE_PRICE * len(order)
        n_idle += 1
        if best is None or criterion < best.criterion:
            best = SparseModel(
                pool[order], gamma, C, np.roll(coef, -1, axis=0).T, scores, criterion
            )
            n_idle = 0
        size = len(order) + max(2, int((GROWTH - 1) * len(order)))
        if len(order) == len(pool) or CENTRE_PRICE * size > best.criterion:
            break  # the next size would cost more than the best so far, even with no error
        order += islice(picks, size - len(order))
    assert best is not None
    return best


def pick_centres(kernel: Floats, probabilities: Floats, weight: Floats) -> Iterator[int]:
    """Order columns by orthogonal least squares on the logits, heeding the uncertain rows most."""
    logits = np.log(np.maximum(probabilities, 1e-9))
    logits -= logits.mean(axis=1, keepdims=True)
    weight = weight * (0.02 + (1.0 - np.sum(probabilities**2, axis=1)) / 2)
    columns = (kernel - np.average(kernel, axis=0, weights=weight)) * np.sqrt(weight)[:, None]
    gram = columns.T @ columns + 1e-5 * np.eye(kernel.shape[1])
    moment = columns.T @ (logits * np.sqrt(weight)[:, None])
    # A pivoted Cholesky factorisation keeps what the picked columns leave of each other one.
    left = gram.diagonal().copy()
    factor = np.zeros_like(gram)
    is_picked = np.zeros(len(gram), dtype=bool)
    for step in range(len(gram)):
        gain = np.sum(moment**2, axis=1) / np.maximum(left, 1e-6)
        best = int(np.where(is_picked, -1.0, gain).argmax())
        is_picked[best] = True
        yield best
        root = np.sqrt(max(left[best], 1e-6))
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / root
        moment -= np.outer(factor[step], moment[best] / root)
        left -= factor[step] ** 2


def fit_soft_labels(
    design: Floats, targets: Floats, weight: Floats, *, C: float = C, most_steps: int = MOST_STEPS
) -> Floats:
    """Minimise ``|z|^2 + C sum_i weight_i (p_i (1 - f_i)_+^2 + (1 - p_i) (1 + f_i)_+^2)``.

    Each column of ``targets`` is a p. They share one preconditioner, the Hessian of least squares,
    and start from its solution. Where the classes stand apart the objective is nearly flat, so the
    start matters: a smaller model's solution would hand on its huge coefficients. The search ends
    after ``most_steps``, by when little is left to gain.
    """
    scaled = design * np.sqrt(weight)[:, None]
    root = cholesky(scaled.T @ scaled + np.eye(design.shape[1]) / C)
    inverse = solve_triangular(root, np.eye(len(root)))

    for_it = weight[:, None] * targets
    against = weight[:, None] - for_it

    def objective(point: Floats) -> tuple[float, Floats]:
        z = inverse @ point.reshape(len(root), -1)
        scores = design @ z
        below = np.maximum(1.0 - scores, 0.0)
        above = np.maximum(1.0 + scores, 0.0)
        upward = for_it * below
        downward = against * above
        loss = np.vdot(z, z) / C + np.vdot(upward, below) + np.vdot(downward, above)
        gradient = inverse.T @ (z / C + design.T @ (downward - upward))
        return loss / 2, gradient.ravel()

    first = inverse.T @ (design.T @ (for_it - against))
    options = {"ftol": 1e-6, "maxiter": most_steps}
    found = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options)
    return inverse @ found.x.reshape(len(root), -1)
