"""A table out to a spreadsheet's file, and its cells back: CSV, or a workbook through openpyxl."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from robustsvm.tables.cells import as_text

Grid = list[list[Any]]

SEPARATORS = ",;\t"
FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML forbids these
MOST_CELLS = (1_048_576, 16_384)  # Excel's rows and columns
MOST_CHARACTERS = 32_767  # in one of its cells
CUT = " [cut: too long for a cell]"
SAFE_DIGITS = 1e15  # a spreadsheet rounds longer whole numbers
FIELD_LIMIT = Lock()  # the csv module has one limit for the whole process


class NoSheetError(ValueError):
    """A file cannot be read as a sheet at all, as opposed to a sheet with a fault in it."""

    def __init__(self, path: Path, reason: str, advice: str = "") -> None:
        super().__init__(path, reason, advice)
        self.reason = reason

    def __str__(self) -> str:
        return "{} {}. {}".format(*self.args).strip()


def inert(cell: Any) -> Any:
    """Quote a leading formula sign, and one after a separator, where another locale would split."""
    if pd.api.types.is_number(cell) or pd.isna(cell) is True:
        return cell
    return FORMULA_START.sub(r"\1'", str(cell))


def csv_bytes(table: pd.DataFrame) -> bytes:
    table = table.astype(object).map(inert).rename(columns=inert)
    text = table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return text.encode("utf-8-sig")  # Excel reads UTF-8 only after a byte-order mark


def workbook_bytes(table: pd.DataFrame, answer_column: str, choices: list[str]) -> bytes:
    """Lay out ``table`` with a drop-down of ``choices``, in cells that keep what is typed."""
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    if len(table) >= MOST_CELLS[0] or table.shape[1] > MOST_CELLS[1]:
        raise ValueError(
            f"The sheet would have {len(table) + 1:,} rows and {table.shape[1]:,} columns, but a "
            f"workbook holds at most {MOST_CELLS[0]:,} and {MOST_CELLS[1]:,}. Pass only the rows "
            "and columns that the checker needs."
        )
    workbook = Workbook()
    tab = workbook.active
    tab.title = "review"
    _fill(tab, [as_text(table.columns), *table.to_numpy(object).tolist()])
    for cells in tab.columns:
        cells[0].font = Font(bold=True)
        longest = max(len(str(cell.value or "")) for cell in cells)
        tab.column_dimensions[cells[0].column_letter].width = min(longest + 4, 50)
    answer_header = tab.cell(1, table.columns.get_loc(answer_column) + 1)
    tab.freeze_panes = answer_header.offset(1, 1)
    tab.auto_filter.ref = tab.dimensions  # so that sorting moves whole rows

    choices_tab = workbook.create_sheet("classes")  # a list in the rule itself holds 255 characters
    choices_tab.sheet_state = "hidden"
    _fill(choices_tab, [[choice] for choice in choices])
    if choices and len(table):
        drop_down = DataValidation(
            type="list",
            formula1=f"classes!$A$1:$A${len(choices)}",
            allow_blank=True,
            showErrorMessage=True,
            errorStyle="warning",
            error="That is not among the classes.",
        )
        letter = answer_header.column_letter
        drop_down.add(f"{letter}2:{letter}{len(table) + 1}")
        tab.add_data_validation(drop_down)
    for cell in tab[answer_header.column_letter]:
        cell.fill = PatternFill("solid", start_color="FFF2CC")

    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def _fill(tab: Any, rows: Grid) -> None:
    """Write numbers as numbers, and all else as text, which is never run or converted."""
    for row_number, row in enumerate(rows, start=1):
        for column_number, value in enumerate(row, start=1):
            cell = tab.cell(row_number, column_number)
            if _is_plain_number(value):
                cell.value = value
                continue
            cell.number_format = "@"
            text = CONTROL.sub(" ", as_text([value])[0])
            units = text.encode("utf-16-le")  # in which Excel counts an emoji twice
            if len(units) > 2 * MOST_CHARACTERS:
                kept = units[: 2 * (MOST_CHARACTERS - len(CUT))]
                text = kept.decode("utf-16-le", errors="ignore") + CUT
            if text:
                cell.value = text
                cell.data_type = "s"  # or openpyxl takes a leading = for a formula


def _is_plain_number(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        return False
    return bool(-SAFE_DIGITS < value < SAFE_DIGITS)  # which NaN is not


def read_workbook(path: Path) -> dict[str, Grid]:
    """Return each tab's cells. One that the spreadsheet holds as text is a str."""
    content = io.BytesIO(path.read_bytes())
    try:
        tabs = pd.read_excel(content, None, header=None, dtype=object, na_filter=False)
    except ImportError as error:
        if "openpyxl" in str(error):
            raise
        reason = "is in a format that pandas has no reader installed for. Save it as .xlsx"
        raise NoSheetError(path, reason) from error
    except Exception as error:  # each format's reader has errors of its own
        raise NoSheetError(path, "is damaged, locked by a password, or not .xlsx") from error
    return {name: tab.to_numpy().tolist() for name, tab in tabs.items()}


def read_csv_each_way(path: Path) -> Iterator[Grid]:
    """Yield the file's cells as each separator splits them."""
    # Only the answers matter, and one that does not decode is refused.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "verified" in text.casefold():  # or it has no header, and may be very long
        for separator in SEPARATORS:
            yield _split(text, separator)


def _split(text: str, separator: str) -> Grid:
    with FIELD_LIMIT:
        limit = csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        try:
            return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        finally:
            csv.field_size_limit(limit)
