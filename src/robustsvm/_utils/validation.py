"""Checks on arguments, with errors that name the argument and the value."""

import inspect
import math
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, compute_class_weight

from robustsvm._utils.typing import Floats


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("robustsvm."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def check_number(name: str, value: Any, low: float = 0.0, *, or_equal: bool = False) -> None:
    """Require a finite number above ``low``."""
    finite = isinstance(value, Real) and math.isfinite(value)
    if not finite or value < low or (value == low and not or_equal):
        bracket = "[" if or_equal else "("
        raise ValueError(f"{name} must be a number in {bracket}{low:g}, inf), got {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    """Return one finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weight.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_samples} rows.")
    if (weight < 0).any():
        raise ValueError("Negative values in sample_weight are not allowed.")
    if not weight.any():
        raise ValueError("Every sample_weight is zero; some weight must be above zero.")
    return weight


def class_factors(class_weight: Any, classes: NDArray[Any], sizes: NDArray[Any]) -> Floats:
    """Return the weight of each class, given the classes' weighted sizes."""
    if isinstance(class_weight, dict):  # scikit-learn would look the label "1" up as 1
        class_weight = _keyed_by_position(class_weight, classes.tolist())
        classes = np.arange(len(classes))
    factors = compute_class_weight(class_weight, classes=classes, y=classes, sample_weight=sizes)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise ValueError(f"class_weight must be finite, not negative, not all zero: {factors}.")
    return factors


def _keyed_by_position(class_weight: dict[Any, float], names: list[Any]) -> dict[int, float]:
    weights = {}
    for key, weight in class_weight.items():
        for position, name in enumerate(names):
            if name in (key, str(key)):
                weights[position] = weight
    if len(weights) < min(len(names), len(class_weight)):
        raise ValueError(f"class_weight has keys that are not among the classes, {names}.")
    return weights


def check_labels_present(y: Any) -> None:
    """Refuse None, NaN and NA among the labels, naming the first rows that have them."""
    if y is None or np.ndim(np.asarray(y)) == 0:
        return  # scikit-learn's own checks explain these
    dtype = object if isinstance(y, list) else None  # or NaN beside text would become text
    missing = np.flatnonzero(pd.isna(np.asarray(y, dtype=dtype)))
    if len(missing):
        rows = y.index[missing] if isinstance(y, pd.Series) else missing
        raise ValueError(
            f"y has {len(missing)} missing label(s) (NaN), first at rows {rows[:5].tolist()}. "
            "Drop those rows or fill in their labels."
        )


def named_columns(X: Any) -> Any:
    """Make any frame pandas's: before version 1.9, scikit-learn overlooks polars's column names."""
    if isinstance(X, pd.DataFrame) or not nw.dependencies.is_into_dataframe(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)


def typed_labels(y: Any) -> Any:
    """Give booleans or numbers in an object column their own dtype, as scikit-learn requires."""
    if isinstance(y, pd.Series | pd.DataFrame):
        return y.infer_objects()
    if isinstance(y, np.ndarray) and y.dtype == object:
        return pd.Series(y.ravel()).infer_objects().to_numpy().reshape(y.shape)
    return y
