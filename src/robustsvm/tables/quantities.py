"""Reading the columns of numbers and dates, as fit read them."""

import numpy as np
import pandas as pd

from robustsvm._utils.typing import Floats, Indices
from robustsvm._utils.validation import warn
from robustsvm.tables.cells import ISO, Column, as_numbers, as_seconds, as_text, has_zone, name_of
from robustsvm.tables.kinds import SAMPLE, remedy, shared_unit


def read_quantities(
    frame: pd.DataFrame,
    columns: list[Column],
    positions: Indices,
    header: list[str] | None,
    quiet: bool = False,
) -> Floats:
    """Read numbers, and dates as seconds. Infinities and unreadable values become gaps."""
    dtypes = frame.dtypes.to_numpy()[positions]
    numeric = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    unitless = np.array([column.get("unit") == "" for column in columns], dtype=bool)
    plain = numeric & unitless
    numbers = np.empty((len(frame), len(columns)))
    numbers[:, plain] = frame.take(positions[plain], axis=1).to_numpy(float, na_value=np.nan)
    for index in np.flatnonzero(~plain):
        at = positions[index]
        series = frame.iloc[:, at]
        numbers[:, index] = _read(series, columns[index])
        doubt = _doubt(series, columns[index], numbers[:, index])
        if doubt and not quiet:
            warn(f"Column {name_of(header, at)!r} {doubt}")
    numbers[np.isinf(numbers)] = np.nan
    return np.clip(numbers, -1e100, 1e100, out=numbers)


def _read(series: pd.Series, column: Column) -> Floats:
    if column["kind"] == "dates":
        if series.dtype.kind == "M" and not isinstance(series.dtype, pd.ArrowDtype):
            return as_seconds(series.to_numpy("datetime64[us]"))
        if column.get("literal"):
            return as_seconds(_iso_dates(series))
        return as_seconds(series.to_numpy(object), column["format"])
    if series.dtype.kind == "m":
        return series.dt.total_seconds().to_numpy(float, na_value=np.nan)
    if column.get("literal"):  # version 0.1.0 left it all to pandas, which numbers periods
        return pd.to_numeric(series, errors="coerce").astype(float).to_numpy()
    cells = series.to_numpy(object)
    first = column.get("decimal", "none" if column.get("whole") else "")
    if "whole" not in column:  # before version 0.5.0, a model read only the form that fit saw
        return as_numbers(cells, column["unit"], [first])
    unit = column["unit"] or shared_unit(as_text(cells[:: 1 + len(cells) // SAMPLE]))
    return as_numbers(cells, unit, [first, "", ".", ","])


def _iso_dates(series: pd.Series) -> np.ndarray:
    """Read dates as version 0.1.0 did, without trimming their spaces."""
    dates = pd.to_datetime(series.astype(str), format=ISO, errors="coerce", utc=True)
    return dates.to_numpy("datetime64[us]")


def _doubt(series: pd.Series, column: Column, values: Floats) -> str:
    """Say what is doubtful about the ``values`` that were read, if anything."""
    dates = column["kind"] == "dates"
    stray = [text for text in as_text(series[np.isnan(values)]) if text.strip()]
    if stray:
        advice = "Convert them with pd.to_datetime(..., format=...)." if dates else remedy(stray[0])
        lost = f"so {len(stray)} value(s) such as {stray[0]!r} count as missing"
        return f"holds {column['kind']}, {lost}. {advice}"
    if column.get("unit") == "%" and np.any(np.abs(as_numbers(series.to_numpy(object))) > 0):
        return "holds percentages, so a bare 0.5 is read as 0.5%. Write % after each value."
    if "whole" in column and series.dtype.kind == "O":
        usual = as_numbers(series.to_numpy(object), column["unit"], [column.get("decimal", "")])
        odd = ~np.isclose(values, usual, equal_nan=True)
        if odd.any():
            read = f"{series[odd].iloc[0]!r} is read as {values[odd][0]:g}"
            return f"departs from the form that fit found: {read}. If wrong, convert it to numbers."
    if "has_zone" not in column or np.isnan(values).all() or has_zone(series) == column["has_zone"]:
        return ""
    if column["has_zone"]:
        return "had a time zone in fit, but has none now, so it is read as UTC. Restore the zone."
    return "had no time zone in fit, but has one now, so it is moved to UTC. Remove the zone."
