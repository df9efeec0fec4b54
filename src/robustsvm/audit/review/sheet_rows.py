"""Finding the rows of a review sheet, wherever the checker has moved them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from robustsvm.audit.review.draws import Draw, stamped_draw
from robustsvm.audit.review.sheet_files import Grid, NoSheetError, read_csv_each_way, read_workbook
from robustsvm.tables.cells import as_text, fold

KEY = "key"
ANSWER = "verified_label"
GIVEN = "given_label"
FINGERPRINT = "fingerprint"
DRAW = "draw"
KEY_FORM = re.compile(r"\bk[0-9a-f]{14}\b", re.IGNORECASE)
FINGERPRINT_FORM = re.compile(r"r[0-9a-f]{14}")  # a column of the user's may have the same name
ONE_COLUMN = (
    "If a CSV sheet opened all in one column, the spreadsheet expects semicolons: write the sheet "
    "as .xlsx instead."
)


@dataclass(frozen=True, kw_only=True)
class SheetRow:
    where: str  # for messages
    key: str
    fingerprint: str  # empty in a sheet of version 0.2.0
    given: str
    answer: str
    is_text_cell: bool  # so the answer is what was typed
    draw: Draw | None

    @property
    def place(self) -> str:
        """Return ``where`` for the middle of a sentence."""
        return self.where[0].lower() + self.where[1:]

    @property
    def record(self) -> tuple[str, str]:
        return self.key, self.fingerprint


def read_rows(path: Path) -> list[SheetRow]:
    """Return the rows below each header, on every tab."""
    if is_zipfile(path) or path.suffix.lower() in (".xlsx", ".xls"):
        tabs = read_workbook(path)
        grids = {f"the tab {name!r} of {path}": grid for name, grid in tabs.items()}
        keeps_text = True
    else:
        grids = {str(path): next(filter(_has_header, read_csv_each_way(path)), [])}
        keeps_text = False
    if not any(map(_has_header, grids.values())):
        advice = f"Keep those columns, and save the sheet as .xlsx or 'CSV UTF-8'. {ONE_COLUMN}"
        raise NoSheetError(path, f"has no header with {KEY} and {ANSWER}", advice)
    return [row for place, grid in grids.items() for row in _rows_of(grid, place, keeps_text)]


def _has_header(grid: Grid) -> bool:
    return any({KEY, ANSWER} <= set(_as_header(cells)) for cells in grid)


def _as_header(cells: list[Any]) -> list[str]:
    return [fold(text).replace(" ", "_").replace("-", "_") for text in as_text(cells)]


def _rows_of(grid: Grid, place: str, keeps_text: bool) -> Iterator[SheetRow]:
    header: list[str] = []
    for line, cells in enumerate(grid, start=1):
        where = f"Row {line} of {place}"
        names = _as_header(cells)
        if ANSWER in names:
            _check_header(names, where)
            header = names
            continue
        by_name = dict(reversed(list(zip(header, cells, strict=False))))  # the first of a name wins
        texts = dict(zip(by_name, as_text(by_name.values()), strict=True))
        key = fold(texts.get(KEY, ""))
        fingerprint = fold(texts.get(FINGERPRINT, ""))
        answer = texts.get(ANSWER, "")
        if set(KEY_FORM.findall(" ".join(names).replace("_", " "))) - {key}:
            raise ValueError(
                f"{where} holds a key outside the {KEY!r} column, so an answer may be lost. Each "
                f"tab needs the header with {KEY!r} and {ANSWER!r}, and each quote mark its pair."
            )
        if KEY_FORM.fullmatch(key) or answer.strip():
            yield SheetRow(
                where=where,
                key=key,
                fingerprint=fingerprint if FINGERPRINT_FORM.fullmatch(fingerprint) else "",
                given=texts.get(GIVEN, ""),
                answer=answer,
                is_text_cell=keeps_text and isinstance(by_name.get(ANSWER), str),
                draw=stamped_draw(as_text(cells)),
            )


def _check_header(names: list[str], where: str) -> None:
    if KEY not in names:
        raise ValueError(f"{where} is a header without {KEY!r}, so its answers have no rows.")
    if names.count(ANSWER) > 1:
        raise ValueError(f"{where} has {ANSWER!r} more than once. Keep one column of answers.")
