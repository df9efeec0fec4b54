"""More than two classes: a model for each pair of them, and a vote."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from robustsvm._utils.typing import Floats, Indices, Mask, Matrix
from robustsvm.kernels import KernelMatrix
from robustsvm.solvers.solution import Solution

# Pairs may use the other classes' centres, up to this many coefficients in all.
SHARED_COEFFICIENTS = 2**20


class PairFit(NamedTuple):
    """One pair's model, which keeps only the coefficients that are not zero."""

    solution: Solution
    rows: Indices  # the caller's row for each of its margins
    columns: Indices  # the caller's row, or else feature, for each of its coefficients
    C: float


def class_pairs(n_classes: int) -> Indices:
    """Return (0, 1), (0, 2), ..., (1, 2), ... A positive score is a vote for the second."""
    return np.column_stack(np.triu_indices(n_classes, 1))


def vote(pair_scores: Floats, n_classes: int) -> Floats:
    """Return each class's votes, plus less than a third of a vote for its summed scores."""
    pairs = class_pairs(n_classes)
    sides = np.tile([-1.0, 1.0], len(pairs))
    row_starts = np.arange(0, pairs.size + 1, 2)
    tally = sparse.csr_array((sides, pairs.ravel(), row_starts))
    votes = (n_classes - 1 + np.sign(pair_scores) @ tally) / 2  # a score of 0 splits its vote
    total = pair_scores @ tally
    return votes + total / (3 * (1 + np.abs(total)))


def shared_centres(kernel: KernelMatrix, n_pairs: int, rng: np.random.RandomState) -> Indices:
    """Return the centres that every pair may use, whatever their class."""
    return rng.permutation(kernel.centres)[: SHARED_COEFFICIENTS // n_pairs]


def stack(fits: list[PairFit], width: int) -> Matrix:
    """Return a sparse matrix with a row of coefficients for each pair."""
    row_starts = np.cumsum([0, *(len(fit.columns) for fit in fits)])
    values = np.concatenate([fit.solution.coef for fit in fits])
    columns = np.concatenate([fit.columns for fit in fits])
    return sparse.csr_array((values, columns, row_starts), shape=(len(fits), width))


def compact(coef: Matrix) -> Matrix:
    """Keep coefficients sparse only if that saves much, as it does with many classes."""
    matrix = sparse.csr_array(coef)
    is_mostly_zero = matrix.shape[0] > 1 and 8 * matrix.nnz < np.prod(matrix.shape)
    return matrix if is_mostly_zero else matrix.toarray()


def flag_rows(n_rows: int, flagged: list[Indices], least: float = 1) -> Mask:
    """Mark the rows that at least ``least`` pairs have flagged."""
    return np.bincount(np.concatenate(flagged), minlength=n_rows) >= least
