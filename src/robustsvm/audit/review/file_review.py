"""A review of the labels in one file, which keeps its whole state on its sheets."""

import os
import warnings
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from robustsvm._utils.files import write_atomically
from robustsvm._utils.random import stream
from robustsvm._utils.typing import Seed
from robustsvm._utils.validation import check_count, warn
from robustsvm.audit.review.binding import Records, keys_of
from robustsvm.audit.review.checked import check_issues
from robustsvm.audit.review.corrections import corrected_content
from robustsvm.audit.review.draws import Draw, deal_tickets
from robustsvm.audit.review.explanations import set_out_evidence
from robustsvm.audit.review.folder import FolderReader
from robustsvm.audit.review.progress import Progress, Tally
from robustsvm.audit.review.sheet import create_sheet, sheet_content
from robustsvm.audit.review.sheet_rows import DRAW, FINGERPRINT, GIVEN, SheetRow
from robustsvm.audit.review.table_file import TableFile
from robustsvm.tables.fingerprints import fingerprints
from robustsvm.tables.labels import codes_of


class Review:
    """The review of the labels in a CSV or .xlsx file, through sheets in a folder beside it.

    Each row of a sheet records its draw, its record and the label as it then was. So sheets may be
    renamed, copied, split or merged, and the file may be sorted, extended or corrected. The file
    is read once and never changed. Printing a review counts the rows set aside, with the reasons.

    Parameters
    ----------
    path : str or path
        The file. The sheets of ``my-table.csv`` are in the folder ``my-table-review``.
    label : str
        Its column of labels.
    **options
        For :func:`pandas.read_csv` or :func:`pandas.read_excel`, such as ``sep=";"``.

    Attributes
    ----------
    X : DataFrame
        The other columns, as pandas reads them, of the rows that have a label.
    y : Series
        The labels that the file has now. Codes such as 01 stay text.
    folder : Path
        Where the sheets are. It is made when first written to.
    """

    def __init__(self, path: str | os.PathLike[str], label: Any, **options: Any) -> None:
        path = Path(path).absolute()
        self._file = TableFile(path, label, options)
        self.X = self._file.X.copy()
        self.y = self._file.y.copy()
        self.folder = path.with_name(f"{path.stem}-review")
        labelled = {GIVEN: self._file.y, FINGERPRINT: fingerprints(self._file.X)}
        self._records = Records(pd.DataFrame(labelled))
        self._reader = FolderReader(self.folder)

    def __repr__(self) -> str:
        has_label = self._file.has_label
        counts = f"{has_label.sum()} rows with a label, {(~has_label).sum()} without"
        return "\n".join([counts, *self._file.notes])

    def read_sheets(self) -> Progress:
        """Add up the folder as it is now. Answers that conflict, or fit no row, are an error.

        Returns
        -------
        Progress
            Printed, it counts the errors on each sheet and names every other file. Its ``y`` holds
            the labels as first given, even if the file has been corrected, and ``checked`` the
            answers. Its ``remaining`` is as from :func:`estimate_remaining`, or None if no sample
            has answers.
        """
        return Tally(self._file, self._records, self._reader.read()).progress()

    def write_batch(self, issues: pd.DataFrame, size: int = 40) -> Path | None:
        """Write a sheet of the ``size`` most suspect rows that have no answer, and return its path.

        ``issues`` is what :func:`~robustsvm.find_label_issues` returned for ``X``. If the folder
        has that sheet already, nothing is written. If every row has an answer, the result is None.
        """
        check_count("size", size)
        progress = self.read_sheets()
        rows = self._check(issues).index.drop(progress.checked.index)[:size]
        return self._send(issues, rows, Draw(progress.next_step, "batch"))

    def write_sample(
        self, issues: pd.DataFrame, size: int = 100, *, random_state: Seed = 0
    ) -> Path | None:
        """As :meth:`write_batch`, but draw the rows with equal chances, to count what remains."""
        check_count("size", size)
        self._check(issues)
        progress = self.read_sheets()
        salt = int(stream(random_state, f"sample {progress.next_step}").randint(2**31 - 1))
        tickets = deal_tickets(self._records.fingerprints, progress.y, salt)
        unchecked = pd.Series(tickets, progress.y.index).drop(progress.checked.index)
        drawn = unchecked.sort_values(kind="stable").head(size)
        draw = Draw(progress.next_step, "sample", salt, int(max(drawn, default=0)))
        return self._send(issues, drawn.index, draw)

    def write_suspects(self, issues: pd.DataFrame) -> Path | None:
        """As :meth:`write_batch`, but write all the rows worth checking, to ``suspects.xlsx``."""
        rows = self._check(issues).query("worth_checking").index
        return self._send(issues, rows, Draw(0, "batch"), "suspects")

    def write_corrected(self) -> Path:
        """Copy the file to ``corrected.csv`` or ``corrected.xlsx``, with the answers as labels.

        In a CSV file only those cells change. A workbook keeps its tabs, formats and formulas,
        but loses what openpyxl cannot read, such as shapes. An earlier copy is replaced.
        """
        content = corrected_content(self._file, self.read_sheets().checked)
        path = self.folder / ("corrected.xlsx" if self._file.is_workbook else "corrected.csv")
        if path.name in self._reader.read().sheets:
            raise FileExistsError(f"{path} is a sheet, and may hold answers. Rename it.")
        write_atomically(path, content)
        return path

    def _check(self, issues: pd.DataFrame) -> pd.DataFrame:
        if not check_issues(issues).index.equals(self._file.y.index):
            raise ValueError("issues must come from this review's X, with all its rows in order.")
        return issues

    def _send(
        self, issues: pd.DataFrame, rows: pd.Index, draw: Draw, name: str = ""
    ) -> Path | None:
        """Write the sheet of a draw, unless the folder has it."""
        if rows.empty:
            return None
        positions = self._file.y.index.get_indexer(rows).tolist()
        classes = self._records.spellings.classes.to_numpy()
        ranked_labels = codes_of(issues.given_label.loc[rows], classes, None)
        if (ranked_labels != self._records.labels[positions]).any():
            raise ValueError("issues must come from this review's labels.")
        prints = [self._records.fingerprints[position] for position in positions]
        wanted = dict(zip(zip(keys_of(rows), prints, strict=True), positions, strict=True))
        for existing, on_sheet in self._reader.read().sheets.items():
            if self._lists(on_sheet, wanted, draw):
                return self.folder / existing

        # The ranking has given the same warnings about the columns.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            table = set_out_evidence(self._file.X, issues, rows, self._file.as_shown())
        table = table.drop(columns=FINGERPRINT).rename(columns={DRAW: f"X.{DRAW}"})
        table = table.assign(**{DRAW: draw.stamp, FINGERPRINT: prints})
        content = sheet_content(table, self._file.row_names()[positions], classes, as_csv=False)
        path = self.folder / f"{name or draw.name}.xlsx"
        _move_aside(path)
        create_sheet(path, content)
        return path

    def _lists(self, rows: list[SheetRow], wanted: dict[tuple[str, str], int], draw: Draw) -> bool:
        """Say whether a sheet is this draw, with the records and labels that the table has now."""
        return {row.record for row in rows} == wanted.keys() and all(
            (row.draw or Draw(0, "batch")) == draw
            and self._records.has_given_label(row, wanted[row.record])
            for row in rows
        )


def _move_aside(path: Path) -> None:
    """Free a sheet's name. The file that has it may be in a checker's hands, so it is kept."""
    if path.exists():
        names = (path.with_stem(f"{path.stem} (outdated {number})") for number in count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        warn(f"{path.name} was out of date, and is now {aside.name}")
