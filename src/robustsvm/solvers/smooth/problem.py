"""The smooth SVM's objective, its derivatives and its dual."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.utils.extmath import safe_sparse_dot

from robustsvm._utils.typing import Floats, Matrix
from robustsvm.kernels import KernelMatrix, blocks
from robustsvm.losses import hinge, smooth_hinge
from robustsvm.solvers.arguments import finite_matrix, non_negative, signs

# Large matrices are multiplied and factored this many columns at a time, to give Ctrl-C a turn.
PANEL = 384
WIDE = 1000  # from this many columns, forming the Hessian is most of a step


class SmoothProblem:
    r"""The smooth paper's SVM, whose unknowns are :math:`z = (w, b)`.

    .. math:: \min_z \; \tfrac12 \|z\|^2 + \sum_i C_i \max(1 - y_i (w \cdot x_i + b), 0)

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features, for the paper's (9). For its (10), give the kernel between the rows and
        any centres.
    y : array-like of shape (n_samples,)
        The labels, -1 or +1.
    C : float or array-like of shape (n_samples,), default=1.0
        The price of a unit of loss, for all rows or for each.
    squared : bool, default=False
        Use half the square of the hinge, as SSVM2 does.
    """

    def __init__(self, X: Matrix, y: ArrayLike, C: ArrayLike = 1.0, squared: bool = False) -> None:
        if squared not in (False, True):
            raise ValueError(f"squared must be True or False, got {squared!r}.")
        self.design = _with_ones(X)
        self.y = signs(y, self.design.shape[0])
        self.cost = non_negative("C", C, len(self.y))
        self.squared = squared
        # With fewer rows than columns, each Newton step needs only part of this one product.
        self.row_products: Floats | None = None
        n_rows, width = self.design.shape
        if n_rows < (width if width > WIDE else 0.7 * width):
            products = np.zeros((n_rows, n_rows))
            _add_products(products, self.design)
            self.row_products = products

    def shortfall(self, z: Floats) -> Floats:
        return 1.0 - self.y * (self.design @ z)

    def objective(self, z: Floats, shortfall: Floats, sharpness: float | None = None) -> float:
        """Return the objective, unsmoothed unless a ``sharpness`` is given."""
        slack = hinge(shortfall) if sharpness is None else smooth_hinge(shortfall, sharpness)
        loss = 0.5 * slack**2 if self.squared else slack
        return float(0.5 * z @ z + self.cost @ loss)

    def derivatives(self, shortfall: Floats, sharpness: float) -> tuple[Floats, Floats]:
        """Return each row's slope and curvature, costs included.

        With ``E = y * design``, the gradient is ``z - E' slope`` and the Hessian is
        ``I + E' diag(curvature) E``.
        """
        decay = np.exp(-np.minimum(sharpness * np.abs(shortfall), 50.0))
        slope = np.where(shortfall > 0, 1.0, decay) / (1.0 + decay)
        curvature = sharpness * decay / (1.0 + decay) ** 2
        if self.squared:
            slack = smooth_hinge(shortfall, sharpness)
            curvature = slope**2 + slack * curvature
            slope = slack * slope
        return self.cost * slope, self.cost * curvature

    def pull(self, slope: Floats) -> Floats:
        """Return ``E' slope``."""
        return (self.y * slope) @ self.design

    def dual_objective(self, slope: Floats) -> float:
        """Bound the unsmoothed optimum from below, for ``0 <= slope`` (``<= cost``, for hinge)."""
        pull = self.pull(slope)
        value = slope.sum() - 0.5 * pull @ pull
        if self.squared:
            value -= 0.5 * slope @ (slope / np.where(self.cost > 0, self.cost, 1.0))
        return float(value)


def _with_ones(X: Matrix) -> Matrix:
    """Return the design: the columns of X, and then a column of ones for b."""
    if not isinstance(X, KernelMatrix):
        features = finite_matrix("X", X, (None, None))
        parts = [features, np.ones((features.shape[0], 1))]
        return sparse.csr_array(sparse.hstack(parts)) if sparse.issparse(X) else np.hstack(parts)
    design = np.ones((X.shape[0], X.shape[1] + 1))
    X.fill(design[:, :-1])
    return design


def thin(curvature: Floats, n_rows: int) -> Floats:
    """Gather the curvature on about ``n_rows`` rows, each picked in proportion to its own."""
    if n_rows >= len(curvature) or not curvature.any():
        return curvature
    quantum = curvature.sum() / n_rows
    small = curvature < quantum
    quanta_so_far = np.floor(np.cumsum(curvature * small) / quantum)
    picks = np.diff(quanta_so_far, prepend=0.0)
    return np.where(small, picks * quantum, curvature)


def solve_hessian(
    design: Matrix, curvature: Floats, right: Floats, row_products: Floats | None = None
) -> Floats:
    """Solve ``(I + design' diag(curvature) design) d = right``, from the rows that matter."""
    rows = np.flatnonzero(curvature > 1e-9 * curvature.max())
    width = design.shape[1]
    if row_products is not None:  # Woodbury's identity, in the smaller dimension
        scales = np.sqrt(curvature[rows])
        inner = row_products[np.ix_(rows, rows)]
        inner *= scales
        inner *= scales[:, None]
        pulls = np.zeros(len(curvature))
        pulls[rows] = scales * _solve_shifted(inner, scales * (design @ right)[rows])
        return right - pulls @ design
    if len(rows) < 0.7 * width:  # likewise
        root = _scale_rows(design[rows], np.sqrt(curvature[rows]))
        inner = np.zeros((len(rows), len(rows)))
        _add_products(inner, root)
        return right - _solve_shifted(inner, root @ right) @ root
    outer = np.zeros((width, width))
    for part in blocks(len(rows), min(width, 128)):
        root = _scale_rows(design[rows[part]], np.sqrt(curvature[rows[part]]))
        _add_products(outer, root.T)
    return _solve_shifted(outer, right)


def _add_products(total: Floats, A: Matrix) -> None:
    """Add ``A @ A.T`` to ``total``, at least on and below the diagonal."""
    work = len(total) ** 2 * max(A.shape[1], 1000)
    step = len(total) if 0 < work < 2e10 else PANEL
    for start in range(0, len(total), step):
        panel = slice(start, start + step)
        total[start:, panel] += safe_sparse_dot(A[start:], A[panel].T, dense_output=True)


def _scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    if sparse.issparse(matrix):
        return sparse.diags_array(factors) @ matrix
    return np.multiply(matrix, factors[:, None], out=matrix)


def _solve_shifted(gram: Floats, right: Floats) -> Floats:
    """Solve ``(I + gram) x = right``, overwriting ``gram``."""
    # Beside huge entries the identity is lost to rounding, and with it positive definiteness.
    np.fill_diagonal(gram, 1.0 + gram.diagonal() * (1.0 + 1e-15 * len(gram)))
    # NumPy and SciPy each bring a pool of threads, and small calls that alternate make them fight.
    if len(gram) < WIDE:
        factor = np.linalg.cholesky(gram)
    elif len(gram) < 4000:  # in place, and within a second
        factor = linalg.cholesky(gram.T, overwrite_a=True, check_finite=False).T
    else:
        factor = _cholesky_in_panels(gram)
    return linalg.lapack.dpotrs(factor.T, right)[0] if len(right) else right


def _cholesky_in_panels(gram: Floats) -> Floats:
    """Overwrite the lower triangle of ``gram`` with its Cholesky factor."""
    for start in range(0, len(gram), PANEL):
        panel = gram[start:, start : start + PANEL]
        panel -= gram[start:, :start] @ gram[start : start + PANEL, :start].T
        panel[:PANEL] = np.linalg.cholesky(panel[:PANEL])
        if len(panel) > PANEL:
            panel[PANEL:] = linalg.solve_triangular(panel[:PANEL], panel[PANEL:].T, lower=True).T
    return gram
