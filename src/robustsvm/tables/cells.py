"""Reading a raw table, and its cells as numbers, dates or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from robustsvm._utils.typing import Floats

Cells = NDArray[Any]
Column = dict[str, Any]  # plain data: the book's chapter on saving models lists the keys

LEAST_ROWS = 3  # a rarer value teaches little, and may name a person, so it is not kept
ISO = "ISO8601"
ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
TRUTH = {"true": "1", "false": "0"}
NO_VALUE = re.compile(r"|n[/.]?a|<na>|nan|null|missing|unknown|tbd|unlabell?ed")
# For each decimal mark, the numbers that it can write, with or without marks between thousands.
NUMBER_FORMS = {
    ".": re.compile(r"([1-9]\d{0,2}(?:[,'’ ]\d{3})+|\d*)(\.\d+)?"),
    ",": re.compile(r"([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d*)(,\d+)?"),
    "none": re.compile(r"([1-9]\d{0,2}(?:\.\d{3})+)()"),  # so a point can only mark thousands
}
DIGITS = re.compile(r"[.,]?\d([\d.,'’ ]*\d)?")


def as_pandas(X: Any) -> Any:
    """Convert a polars or Arrow table, or a column of one, and leave anything else alone."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X
    table = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        return pd.DataFrame({name: as_pandas(table[name]) for name in table.columns})
    if isinstance(table, nw.Series):  # to_pandas would need pyarrow
        dtype = "category" if table.dtype in (nw.Categorical, nw.Enum) else None
        return pd.Series(table.to_numpy(), dtype=dtype, name=table.name)
    return X


def as_table(X: Any) -> Any:
    """Return a DataFrame, or a CSR matrix if ``X`` is sparse, without touching the caller's."""
    X = as_pandas(X)
    if sparse.issparse(X):
        return check_array(X, "csr", dtype=np.float64, ensure_all_finite=False, input_name="X")
    first = X[0] if isinstance(X, list) and X else None
    if type(X) is dict or isinstance(first, dict):
        raise TypeError("X must be a table. Put dictionaries in a pandas.DataFrame first.")
    if isinstance(X, pd.Series) or isinstance(first, str):
        raise ValueError("X must be a table, not one column. Reshape it: pd.DataFrame({'x': X}).")
    if isinstance(first, list | tuple):
        X = np.array(X, dtype=object)  # or one word would turn every number into text
    if not isinstance(X, pd.DataFrame):
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        X = pd.DataFrame(array, copy=False)
        if array.dtype == object:
            X = X.infer_objects()
    if X.empty:
        raise ValueError(f"X is empty: it has shape {X.shape}.")
    return X


def table_and_header(X: Any) -> tuple[Any, list[str] | None]:
    """Return `as_table`'s table, and its columns' names if the caller gave any."""
    X = as_pandas(X)
    header = header_of(X) if isinstance(X, pd.DataFrame) else None
    return as_table(X), header


def header_of(frame: pd.DataFrame) -> list[str]:
    header = [str(name) for name in frame.columns.tolist()]
    if len(set(header)) < len(header):
        repeated = pd.Index(header)[pd.Index(header).duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}. Rename one.")
    return header


def name_of(header: list[str] | None, position: int) -> str:
    return header[position] if header else str(position)


def as_text(cells: Iterable[Any]) -> list[str]:
    """Write each cell as text, and a gap as the empty string."""

    def text(value: Any) -> str:
        if pd.isna(value) is True:
            return ""
        # One gap turns a column of codes into floats, and 1.0 must still be category 1.
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return str(value)

    return [cell if type(cell) is str else text(cell) for cell in cells]


def fold(text: str) -> str:
    """Remove the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_placeholder(text: str) -> bool:
    return text == "None" or bool(NO_VALUE.fullmatch(fold(text).strip("?#-–—_. ")))


def commonest(counts: Counter[str], most: int, n_rows: int) -> list[str]:
    """List up to ``most`` of the texts that are common enough to learn from."""
    kept = [text for text in counts if counts[text] >= LEAST_ROWS or n_rows < 20]
    kept = sorted(kept, key=lambda text: (-counts[text], fold(text), text))[:most]
    return sorted(kept, key=fold)


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Map each text to the commonest of those that fold as it does."""
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        usual.setdefault(fold(text), text)
    return {text: usual[fold(text)] for text in counts}


def as_numbers(cells: Cells, unit: str = "", decimals: Sequence[str] = ("",)) -> Floats:
    """Read each cell by the first of the ``decimals`` that fits it, or else as NaN.

    The mark "" takes a number as Python writes it. The others also take marks between thousands,
    and brackets for a minus sign, as in accounts.
    """
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if decimals[0]:
        numbers[[isinstance(cell, str) and "." in cell for cell in cells]] = np.nan
    for decimal in decimals:
        unread = np.isnan(numbers)
        texts = [_bare_number(text, unit, decimal) for text in as_text(cells[unread])]
        numbers[unread] = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")
    return numbers


def _bare_number(text: str, unit: str, decimal: str) -> str:
    def plain(digits: re.Match[str]) -> str:
        parts = NUMBER_FORMS[decimal].fullmatch(digits[0])
        return re.sub(r"\D", "", parts[1]) + (parts[2] or "").replace(",", ".") if parts else "?"

    bare = fold(text).replace(unit, "", 1).replace("−", "-")
    if not decimal:
        return TRUTH.get(bare, bare)
    return DIGITS.sub(plain, re.sub(r"^\((.*)\)$", r"-\1", bare.strip()))


def has_zone(column: pd.Series) -> bool:
    """Say whether the first times in a column name their zone."""
    texts = as_text(column.dropna().head(20))
    return any(ZONE.search(text.strip()) for text in texts)


def as_seconds(cells: Cells, form: str = ISO) -> Floats:
    """Read dates in ``form``, or else in ISO 8601, as seconds since 1970 in UTC."""
    texts = cells
    if cells.dtype.kind != "M":
        texts = np.array([text.strip() for text in as_text(cells)], dtype=object)
    dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    elapsed = dates.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    seconds = elapsed / np.timedelta64(1, "s")
    unread = np.isnan(seconds)
    if form != ISO and unread.any():
        seconds[unread] = as_seconds(texts[unread])
    return seconds
