"""What a column of a raw table holds, and reading it as that."""

import re
import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from robustsvm._typing import Floats

Kind = Literal["numbers", "dates", "categories", "identifier", "constant"]

IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z](Id|ID)$|^Unnamed: 0$")


def as_frame(X: Any) -> pd.DataFrame:
    """Return a DataFrame whose columns have text names, without touching the caller's."""
    first = X[0] if isinstance(X, list) and X else None
    if type(X) is dict or isinstance(first, dict):
        raise TypeError("X must be a table. Put dictionaries in a pandas.DataFrame first.")
    if isinstance(first, list | tuple):
        X = np.array(X, dtype=object)  # or one word would turn every number into text
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(
            check_array(X, dtype=None, ensure_all_finite=False, input_name="X"), copy=False
        )
    frame = X.set_axis([str(name) for name in X.columns], axis="columns")
    if frame.empty:
        raise ValueError(f"X is empty: it has shape {frame.shape}.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}. Rename one.")
    return frame


def kind_of(column: pd.Series, named: bool) -> Kind:
    """Classify a column. Whole numbers can be an identifier only in a ``named`` column."""
    present = column.dropna()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.kind != "M" and _is_mostly(present, numbers := _numbers(present)):
            if _numbers(column).nunique(dropna=False) < 2:
                return "constant"
            maybe = named and column.dtype.kind not in "fm"
            return "identifier" if maybe and _counts_rows(numbers.dropna()) else "numbers"
        if _is_mostly(present, _seconds(present)):
            return "dates" if _seconds(column).nunique(dropna=False) > 1 else "constant"
    if _text(column).nunique() < 2:
        return "constant"
    return "identifier" if len(present) >= 20 and _distinct(_text(present)) > 0.8 else "categories"


def as_numbers(frame: pd.DataFrame, kind: Kind = "numbers") -> Floats:
    """Read columns as numbers, or dates as seconds. Infinities and stray text become gaps."""
    parsed = []
    for name, column in frame.items():
        parsed.append(_seconds(column) if kind == "dates" else _numbers(column))
        if not pd.api.types.is_numeric_dtype(column):
            stray = column[column.notna().to_numpy() & parsed[-1].isna().to_numpy()]
            if len(stray):
                warnings.warn(
                    f"Column {name!r} holds {kind}, so {len(stray)} value(s) such as "
                    f"{stray.iloc[0]!r} count as missing. The category dtype would keep them.",
                    stacklevel=2,
                )
    return np.column_stack(parsed)


def as_text(frame: pd.DataFrame) -> NDArray[np.object_]:
    """Read columns as categories. A missing value is a category of its own."""
    return np.column_stack([_text(column).to_numpy(object) for _, column in frame.items()])


def _numbers(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    values = pd.to_numeric(column, errors="coerce").astype(float)
    return values.where(np.isfinite(values)).clip(-1e100, 1e100)


def _seconds(column: pd.Series) -> pd.Series:
    """Only ISO 8601 is read: other orders of day and month are ambiguous."""
    column = column if column.dtype.kind == "M" else column.astype(str)
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()


def _text(column: pd.Series) -> pd.Series:
    def text(value: Any) -> str:
        # One gap turns a column of codes into floats, and 1.0 must still be category 1.
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return column.astype(object).map(text).where(column.notna(), "")


def _is_mostly(present: pd.Series, parsed: pd.Series) -> bool:
    """Say whether what failed to parse is a few strays, or placeholders such as "?"."""
    stray = present[parsed.isna().to_numpy()]
    most_words = 3 if 2 * len(stray) < len(present) else 1
    placeholders = _text(stray).nunique() <= most_words and parsed.nunique() > 10
    return present.dtype.kind == "f" or len(stray) <= 0.1 * len(present) or placeholders


def _distinct(values: pd.Series) -> float:
    return values.nunique() / len(values)


def _counts_rows(numbers: pd.Series) -> bool:
    """Say whether whole numbers repeat too seldom to be measurements."""
    if len(numbers) < 20 or (numbers % 1).any():
        return False
    if IDENTIFIER_NAME.search(str(numbers.name)):
        return _distinct(numbers) > 0.5
    # Measurements with this range would repeat by chance, as birthdays do.
    by_chance = len(numbers) ** 2 / (2.0 * (numbers.max() - numbers.min() + 1.0))
    return _distinct(numbers) > 0.9 and by_chance > 10.0 * (1 + numbers.duplicated().sum())
