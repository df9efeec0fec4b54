"""Checks on the arrays that the solvers' problems are made from."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from robustsvm._utils.typing import Floats, Matrix

Shape = tuple[int | None, ...]  # None stands for any length


def finite_array(name: str, values: ArrayLike, shape: Shape) -> Floats:
    """Return dense floats of this shape. A vector may come as a table of one row or column."""
    try:
        array = np.asarray(_dense(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if len(shape) == 1 and array.squeeze().ndim <= 1:
        array = array.reshape(-1)
    _check_shape(name, array.shape, shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return array


def finite_matrix(name: str, values: Matrix, shape: Shape) -> Matrix:
    """Return a matrix of floats of this shape, which is sparse if it came so."""
    if not sparse.issparse(values):
        return finite_array(name, values, shape)
    _check_shape(name, values.shape, shape)
    matrix = sparse.csr_array(values, dtype=float)
    finite_array(name, matrix.data, (None,))
    return matrix


def signs(y: ArrayLike, n_rows: int) -> Floats:
    """Return the labels, if there is one for each row and each is -1 or +1."""
    labels = np.asarray(_dense(y))
    others = labels[(labels != 1) & (labels != -1)]
    if len(others):
        raise ValueError(f"y must hold only -1 and +1, but it holds {others.tolist()[0]!r}.")
    return finite_array("y", labels, (n_rows,))


def one_or_each(name: str, values: ArrayLike, length: int) -> Floats:
    """Return ``length`` numbers. A single number is repeated."""
    repeated = np.full(length, values) if np.ndim(values) == 0 else values
    return finite_array(name, repeated, (length,))


def non_negative(name: str, values: ArrayLike, length: int) -> Floats:
    """Return ``length`` numbers, none below zero and not all zero. A single number is repeated."""
    array = one_or_each(name, values, length)
    if (array < 0).any() or not array.any():
        raise ValueError(f"{name} must not be negative, nor zero throughout.")
    return array


def check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, got {type(value).__name__}.")


def _dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values


def _check_shape(name: str, got: tuple[int, ...], shape: Shape) -> None:
    lengths = zip(got, shape, strict=False)
    if len(got) != len(shape) or any(wanted not in (None, length) for length, wanted in lengths):
        expected = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have the shape {expected}, got {got}.")
