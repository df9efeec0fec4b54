"""The review sheet: out to a spreadsheet, and back as verified labels."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from robustsvm._utils.validation import warn
from robustsvm.audit.review.binding import Records, keys_of, merge_answers
from robustsvm.audit.review.checked import N_UNANSWERED, check_issues
from robustsvm.audit.review.sheet_files import csv_bytes, workbook_bytes
from robustsvm.audit.review.sheet_rows import ANSWER, KEY, ONE_COLUMN, SheetRow, read_rows
from robustsvm.audit.suspects import LABEL_COLUMNS, classes_of
from robustsvm.tables.cells import as_text


def write_review_sheet(path: str | os.PathLike[str], rows: pd.DataFrame) -> None:
    """Write ``rows``, usually from :func:`explain_issues`, with an empty ``verified_label`` column.

    Prefer a ``path`` that ends in .xlsx, which needs openpyxl: its cells keep what is typed, and
    offer the classes in a drop-down. A .csv is in UTF-8, and text that a spreadsheet would run as
    a formula gets a leading apostrophe. A file is never replaced, since it may hold answers.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx") and not path.exists():
        raise ValueError(f"The sheet's name must end in .xlsx or .csv, unlike {path.name!r}.")
    if not isinstance(rows, pd.DataFrame):
        raise TypeError("rows must be a pandas DataFrame, since its index names the records.")
    create_sheet(path, sheet_content(rows, rows.index, classes_of(rows), as_csv=suffix == ".csv"))


def sheet_content(rows: pd.DataFrame, row_names: pd.Index, classes: Any, *, as_csv: bool) -> bytes:
    lead = pd.DataFrame({KEY: keys_of(rows.index), "row": row_names.to_flat_index(), ANSWER: ""})
    body = rows.round({"score": 3}).reset_index(drop=True)
    body = body.rename(columns=lambda name: f"X.{name}" if name in (KEY, ANSWER) else name)
    sheet = pd.concat([lead, body], axis=1)
    if as_csv:
        return csv_bytes(sheet)
    for name in sheet.columns.intersection(LABEL_COLUMNS):
        sheet[name] = as_text(sheet[name])
    return workbook_bytes(sheet, ANSWER, sorted(as_text(classes)))


def create_sheet(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise FileExistsError(
            f"{path} exists, and may hold answers. Choose another name."
        ) from None
    except OSError:
        path.unlink(missing_ok=True)  # half a sheet would stand in the way of the next try
        raise


def read_review_sheet(
    path: str | os.PathLike[str], issues: pd.DataFrame, *, empty_ok: bool = False
) -> pd.Series:
    """Return a sheet's verified labels on the index of ``issues``, to pass as ``checked``.

    The sheet may have been sorted, cut, spread over tabs, or given more columns or a title. It may
    be .xlsx, or CSV with commas, semicolons or tabs. Unanswered rows are skipped, with a warning.
    A sheet with no answer at all is an error, unless ``empty_ok``.

    Each answer goes to the record that has its ``fingerprint``, even if that has moved. If the
    record has changed or gone, the sheet is refused. A row without a fingerprint goes by its index,
    and must have the table's ``given_label``.
    """
    records = Records(check_issues(issues))
    rows = read_rows(Path(path))
    answers = records.bind(rows)
    if not answers and not empty_ok:
        raise ValueError(
            f"{path} has no answers. Fill in {ANSWER!r}, even where a label is right. {ONE_COLUMN}"
        )

    verified = merge_answers(answers)
    answered_keys = {answer.row.key for answer in answers}
    blanks = list({row.key: row for row in rows if row.key not in answered_keys}.values())
    if blanks and answers:
        only_corrections = all(records.labels[at] != code for at, code in verified.items())
        _warn_of_blanks(blanks, only_corrections)

    checked = records.as_checked(verified)
    checked.attrs = {N_UNANSWERED: len(blanks)} if blanks else {}
    return checked


def _warn_of_blanks(blanks: list[SheetRow], only_corrections: bool) -> None:
    advice = f"The sheet's {len(blanks)} blank row(s) count as unchecked."
    if only_corrections:
        advice += " Every answer is a correction: if a blank means that a label is right, type it."
    warn(f"{blanks[0].where} has no answer. {advice}")
