"""From a table as it comes to features that a Gaussian kernel can use."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.utils import check_array

from robustsvm._typing import Floats

MOST_CATEGORIES = 30  # the rarer ones share a column
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z](Id|ID)$|^Unnamed: 0$")


def as_frame(X: Any) -> pd.DataFrame:
    """Return a DataFrame whose columns have text names, without touching the caller's."""
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list) and len(X) and isinstance(X[0], list | tuple):
            X = np.array(X, dtype=object)  # or one word would turn every number into text
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False, input_name="X"))
    frame = X.set_axis([str(name) for name in X.columns], axis="columns")
    if frame.empty:
        raise ValueError(f"X is empty: it has shape {frame.shape}.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}. Rename one.")
    return frame


def make_preparer(frame: pd.DataFrame, named: bool) -> ColumnTransformer:
    """Sort the columns into numbers and categories; leave out constants and identifiers."""
    numbers: list[int] = []
    categories: list[int] = []
    for position, (name, column) in enumerate(frame.items()):
        values = _parse_numbers(column)
        is_number = not isinstance(column.dtype, pd.CategoricalDtype) and (
            values.count() >= 0.9 * column.count() or pd.api.types.is_numeric_dtype(column)
        )
        values = values if is_number else _parse_text(column)
        if values.nunique(dropna=False) < 2:
            continue
        if (named or not is_number) and _is_identifier(str(name), column, values):
            warnings.warn(
                f"Column {name!r} looks like an identifier or free text, since its values hardly "
                "repeat, and is ignored. If it is a measurement, give it a float dtype.",
                stacklevel=4,
            )
        else:
            (numbers if is_number else categories).append(position)
    if not numbers + categories:
        raise ValueError("X has no column to learn from: each is constant or an identifier.")

    scaled = make_pipeline(
        RobustScaler(unit_variance=True),
        FunctionTransformer(tame),
        SimpleImputer(strategy="median"),
        StandardScaler(),
    )
    both = make_union(scaled, MissingIndicator(error_on_new=False))
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
    )
    return ColumnTransformer(
        [
            ("numbers", make_pipeline(FunctionTransformer(as_numbers), both), numbers),
            ("categories", make_pipeline(FunctionTransformer(as_text), one_hot), categories),
        ]
    ).set_output(transform="default")


def tame(z: Floats) -> Floats:
    """Leave ordinary z-scores nearly alone, compress long tails, and cap wild values."""
    return np.clip(3.0 * np.arcsinh(z / 3.0), -8.0, 8.0)


def as_numbers(frame: pd.DataFrame) -> Floats:
    """Read columns as numbers. Infinities and stray text become missing values."""
    parsed = []
    for name, column in frame.items():
        parsed.append(_parse_numbers(column))
        if not pd.api.types.is_numeric_dtype(column):
            stray = column[column.notna().to_numpy() & parsed[-1].isna().to_numpy()]
            if len(stray):
                warnings.warn(
                    f"Column {name!r} holds numbers, so {len(stray)} value(s) such as "
                    f"{stray.iloc[0]!r} count as missing.",
                    stacklevel=2,
                )
    return np.column_stack(parsed)


def as_text(frame: pd.DataFrame) -> NDArray[np.object_]:
    """Read columns as categories. A missing value is a category of its own."""
    return np.column_stack([_parse_text(column).to_numpy(object) for _, column in frame.items()])


def _parse_numbers(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    values = pd.to_numeric(column, errors="coerce").astype(float)
    return values.where(np.isfinite(values)).clip(-1e100, 1e100)


def _parse_text(column: pd.Series) -> pd.Series:
    def text(value: Any) -> str:
        # One gap turns a column of codes into floats, and 1.0 must still be category 1.
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return column.astype(object).map(text).where(column.notna(), "")


def _is_identifier(name: str, column: pd.Series, values: pd.Series) -> bool:
    present = values[column.notna().to_numpy()]
    count, distinct = len(present), present.nunique()
    if count < 20 or column.dtype.kind in "fmM":
        return False
    if values.dtype.kind != "f":
        return distinct > 0.8 * count
    # A measurement with this range would repeat by chance, as birthdays do.
    chance_repeats = count**2 / (2.0 * (present.max() - present.min() + 1.0))
    if IDENTIFIER_NAME.search(name):
        return distinct > 0.5 * count
    return column.dtype.kind in "iu" and chance_repeats > 10.0 * (1 + count - distinct)
