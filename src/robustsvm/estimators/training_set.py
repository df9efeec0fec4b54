"""The rows as a solver sees them, with their kernel matrix and centres."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from robustsvm._utils.limits import spare_floats
from robustsvm._utils.random import fixed_draws
from robustsvm._utils.typing import Floats, Indices, Matrix
from robustsvm.kernels import HELD_ENTRIES, Kernel, KernelMatrix, Selection, blocks
from robustsvm.solvers.lp.copies import likely_originals

SPARSE_OVERHEAD = 100_000  # of a sparse product, in cells of a dense one


@dataclass(frozen=True)
class TrainingSet:
    """The rows that have weight."""

    X: Matrix
    classes: Indices  # positions in classes_
    cost: Floats  # C times the row's weight
    kernel: KernelMatrix
    rng: np.random.RandomState
    C: float
    row_origins: Indices  # each row's position among those that the caller gave
    centre_origins: Indices  # likewise for each centre

    @cached_property
    def y(self) -> Floats:
        """The labels of a two-class problem: +1 for the later class, and -1 for the other."""
        return np.where(self.classes == self.classes.max(), 1.0, -1.0)

    def among(self, rows: Indices, more_centres: Indices | None = None) -> "TrainingSet":
        """Return some ``rows``, with the centres among them and any ``more_centres``."""
        kernel = self.kernel.among(rows, more_centres)
        listed = rows if more_centres is None else np.append(rows, more_centres)
        return replace(
            self,
            X=self.X[rows],
            classes=self.classes[rows],
            cost=self.cost[rows],
            kernel=kernel,
            row_origins=self.row_origins[rows],
            centre_origins=self.row_origins[listed[kernel.centres]],
        )

    def canonical_order(self, precomputed: bool) -> Indices:
        """Return the rows in an order that depends on what they hold, not on how they came."""
        n_rows = len(self.cost)
        width = n_rows if precomputed else self.X.shape[1]
        direction = fixed_draws("order", "normal", width)
        keys = np.empty(n_rows)
        for part in blocks(n_rows, self.X.size // n_rows):
            rows = self.X[part]
            if precomputed:  # its columns move with its rows, so each row is read in sorted order
                rows = np.sort(self.kernel.block(part, np.arange(n_rows)), axis=1)
            # A sparse product rounds every row alike, wherever it stands. BLAS does not.
            keys[part] = sparse.csr_array(rows) @ direction
        return np.lexsort((self.cost, self.classes, keys))

    def first_copies(self) -> Indices:
        """Return, for each row, the first row that has its values and its label."""
        first = likely_originals(self.X, self.y)
        copies = np.flatnonzero(first != np.arange(len(first)))
        for part in blocks(len(copies), self.X.size // len(first)):
            rows = self.X[copies[part]]
            # A precomputed kernel's copies may differ in their last digits.
            differences = (abs(rows - self.X[first[copies[part]]]) - 1e-13 * abs(rows)) > 0
            others = copies[part][np.ravel(differences.sum(axis=1)) > 0]
            first[others] = others
        return first


def quickest_form(X: Matrix) -> Matrix:
    """Return the rows dense or sparse, whichever multiplies faster, however they came."""
    n_cells = X.shape[0] * X.shape[1]
    n_filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
    if 10 * n_filled + SPARSE_OVERHEAD < n_cells:
        return sparse.csr_array(X)
    if sparse.issparse(X):
        return X.toarray() if spare_floats(8 * n_cells) else sparse.csr_array(X)
    return X


def draw_centres(classes: Indices, n_components: int | None, rng: np.random.RandomState) -> Indices:
    """Draw rows at random, one of each class first: in the LP a centre can only back its class."""
    if n_components is None or n_components >= len(classes):
        return np.arange(len(classes))
    order = rng.permutation(len(classes))
    _, first_of_class = np.unique(classes[order], return_index=True)
    order = np.concatenate([order[first_of_class], np.delete(order, first_of_class)])
    return np.sort(order[:n_components])


def computed_matrix(kernel: Kernel, X: Matrix, centres: Indices) -> KernelMatrix:
    """Return the matrix of ``kernel`` between the rows of ``X`` and those at ``centres``."""

    def block(rows: Selection, columns: Indices) -> Floats:
        # Wide centres are copied a few at a time, so that no copy rivals X itself.
        n_copied = len(columns) * X.size // X.shape[0]
        n_parts = min(len(columns), n_copied // HELD_ENTRIES)
        chosen = X[rows]
        if n_parts < 2:
            return kernel(chosen, X[columns])
        return np.hstack([kernel(chosen, X[part]) for part in np.array_split(columns, n_parts)])

    return KernelMatrix(block, X.shape[0], centres)


def given_matrix(gram: Matrix, kept: Indices, centres: Indices) -> KernelMatrix:
    """Wrap the ``kept`` rows of a precomputed kernel, which still has a column for every row."""

    def block(rows: Selection, columns: Indices) -> Floats:
        part = gram[rows][:, kept[columns]]
        return part.toarray() if sparse.issparse(part) else part

    return KernelMatrix(block, len(kept), centres)
