"""Every file in a review's folder: the answers on those that are sheets, and why others are not."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from robustsvm.audit.review.answers import Spellings
from robustsvm.audit.review.binding import Answer, Records
from robustsvm.audit.review.draws import named_draw
from robustsvm.audit.review.sheet_files import NoSheetError
from robustsvm.audit.review.sheet_rows import GIVEN, SheetRow, read_rows
from robustsvm.audit.review.table_file import declare_classes


@dataclass(frozen=True)
class Folder:
    sheets: dict[str, list[SheetRow]]  # by file name
    unstamped: list[str]  # sheets that do not say which draw they belong to
    unread: dict[str, str]  # every other file, with the reason


class FolderReader:
    """Lists a folder afresh each time, but parses an unchanged file only once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parsed: dict[tuple[str, bytes], list[SheetRow] | str] = {}

    def read(self) -> Folder:
        folder = Folder({}, [], {})
        for file in sorted(self.path.glob("*"), key=lambda file: file.name):
            rows = self._rows_or_reason(file)
            if isinstance(rows, str):
                folder.unread[file.name] = rows
            elif any(row.draw for row in rows):
                folder.sheets[file.name] = rows
            else:
                folder.unstamped.append(file.name)
                folder.sheets[file.name] = [
                    replace(row, draw=named_draw(file.name)) for row in rows
                ]
        return folder

    def _rows_or_reason(self, file: Path) -> list[SheetRow] | str:
        if not file.is_file():
            return "is not a file"
        try:
            with file.open("rb") as content:
                version = file.name, hashlib.file_digest(content, "sha256").digest()
        except OSError as error:  # as Excel's lock files give on Windows
            return f"cannot be opened ({error.strerror})"
        if version not in self.parsed:
            try:
                self.parsed[version] = read_rows(file)
            except NoSheetError as error:
                self.parsed[version] = error.reason
        return self.parsed[version]


def labels_as_first_given(
    y: pd.Series, answers: dict[str, list[Answer]], records: Records
) -> pd.Series:
    """Undo the corrections that have been copied into the table. Refuse any other change."""
    restored: dict[int, tuple[object, SheetRow]] = {}
    unknown: dict[str, SheetRow] = {}
    for name, on_sheet in answers.items():
        for row, position, code in on_sheet:
            label = records.labels[position]
            seen = _label_seen(row, records.spellings, is_numeric_dtype(y))
            if seen is None:
                unknown.setdefault(name, row)
            elif seen != records.spellings.classes.iloc[label]:
                if code != label:
                    raise ValueError(
                        f"{row.where} has the {GIVEN} {row.given!r} and the answer {row.answer!r}, "
                        f"but the table's row {records.index[position]!r} now has "
                        f"{records.spellings.texts[label]!r}. Give that row one of the two, or "
                        "move the sheet out of the folder."
                    )
                other_label, other_row = restored.setdefault(position, (seen, row))
                if other_label != seen:
                    raise ValueError(f"{row.where} and {other_row.place} differ in {GIVEN}.")
    for name, row in unknown.items():
        if restored or all(code == records.labels[at] for _, at, code in answers[name]):
            raise ValueError(
                f"{row.where} has no readable {GIVEN}, and the table may have been corrected "
                "since, so its errors cannot be counted. Put that column back."
            )
    if not restored:
        return y
    labels = np.array(y, dtype=object)
    labels[list(restored)] = [label for label, _ in restored.values()]
    dtype = object if y.dtype == "category" else y.dtype
    first = pd.Series(labels, y.index, dtype=dtype, name=y.name)
    return first.astype("category") if y.dtype == "category" else declare_classes(first)


def _label_seen(row: SheetRow, spellings: Spellings, are_numbers: bool) -> object:
    """Return the label that the checker saw, or None if the sheet no longer tells."""
    codes = spellings.as_converted(row.given)
    if len(codes) > 1:
        codes = spellings.as_typed(row.given) if row.is_text_cell else []
        return spellings.classes.iloc[codes[0]] if codes else None
    if codes:
        return spellings.classes.iloc[codes[0]]
    if not row.given.strip() or spellings.is_garbled(row.given):
        return None
    # Every row of this class has been corrected.
    if are_numbers:
        return int(row.given) if row.given.removeprefix("-").isdecimal() else None
    return row.given
