"""Binding each row of a sheet to the record that the checker saw."""

import hashlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from robustsvm._utils.validation import warn
from robustsvm.audit.review.answers import NO_ANSWER, Spellings, read_answers
from robustsvm.audit.review.sheet_rows import ANSWER, FINGERPRINT, GIVEN, SheetRow
from robustsvm.audit.suspects import classes_of
from robustsvm.tables.cells import as_text
from robustsvm.tables.labels import codes_of

REMEDY = "Read the sheet against the table that it was written from"


class Answer(NamedTuple):
    row: SheetRow
    position: int  # of its record in the table
    code: int  # of its class


def merge_answers(answers: list[Answer]) -> dict[int, int]:
    """Map each record's position to its verified class. Two that differ are an error."""
    first: dict[int, Answer] = {}
    for answer in answers:
        other = first.setdefault(answer.position, answer)
        if other.code != answer.code:
            raise ValueError(
                f"{answer.row.where} has {answer.row.answer!r}, which contradicts "
                f"{other.row.answer!r} in {other.row.place}. Settle it, and change or clear one."
            )
    return {position: answer.code for position, answer in first.items()}


def keys_of(index: pd.Index) -> list[str]:
    """Name rows in a form that spreadsheets leave alone, as they do not 007 or 1-2."""
    if index.has_duplicates:
        raise ValueError("The index repeats, so it cannot name rows. Use reset_index(drop=True).")
    return [f"k{hashlib.sha256(text.encode()).hexdigest()[:14]}" for text in as_text(index)]


class Records:
    """The table's rows, by key and by fingerprint. ``issues`` is in the order of X."""

    def __init__(self, issues: pd.DataFrame) -> None:
        self.spellings = Spellings(classes_of(issues))
        self.table_index = issues.index
        self.index = issues.index.tolist()
        self.labels = codes_of(issues.given_label, self.spellings.classes.to_numpy())
        self.by_key = {key: position for position, key in enumerate(keys_of(issues.index))}
        self.fingerprints = list(issues.get(FINGERPRINT, []))  # none in a model of version 0.2.0
        self.by_fingerprint: dict[str, list[int]] = {}
        for position, fingerprint in enumerate(self.fingerprints):
            self.by_fingerprint.setdefault(fingerprint, []).append(position)

    def bind(self, rows: list[SheetRow]) -> list[Answer]:
        """Return one sheet's answers, each with its record, or refuse the sheet."""
        self._check_rows_are_whole(rows)
        codes = read_answers(rows, self.spellings)
        answered = [row for row, code in zip(rows, codes, strict=True) if code != NO_ANSWER]
        codes = [code for code in codes if code != NO_ANSWER]
        return list(map(Answer, answered, self._find(answered, codes), codes))

    def as_checked(self, verified: dict[int, int]) -> pd.Series:
        labels = self.spellings.classes.iloc[list(verified.values())]
        return labels.set_axis(self.table_index[list(verified)]).rename(ANSWER)

    def has_given_label(self, row: SheetRow, position: int) -> bool:
        """Say whether a record's label is the one that the checker saw, for all the sheet tells."""
        given = self.spellings.as_converted(row.given)
        return not given or self.labels[position] in given

    def _find(self, rows: list[SheetRow], answers: list[int]) -> list[int]:
        printed = [row for row in rows if self._has_fingerprint(row)]
        self._check_present(printed)
        bare = [row for row in rows if not self._has_fingerprint(row)]
        if all(self._is_in_place(row) for row in printed):
            positions = [self._look_up(row) for row in rows]
        elif bare:
            raise ValueError(
                f"{bare[0].where} has no fingerprint, and the table's rows have moved. "
                f"{REMEDY}, or delete that answer."
            )
        else:
            labels_are_unchanged = all(
                any(
                    self.has_given_label(row, twin) for twin in self.by_fingerprint[row.fingerprint]
                )
                for row in rows
            )
            positions = [self._follow(row, labels_are_unchanged) for row in rows]
        # Labels that equal the answers may have been corrected by this very sheet.
        if not np.array_equal(self.labels[positions], answers):
            self._check_given_labels(rows, positions)
        if bare and not any(self.spellings.as_converted(row.given) for row in bare):
            warn(
                f"The sheet has no {FINGERPRINT!r} or {GIVEN!r} to compare with the table, so its "
                "answers are matched by index alone. They are wrong if any row has moved."
            )
        return positions

    def _check_rows_are_whole(self, rows: list[SheetRow]) -> None:
        """Refuse a sheet whose keys and fingerprints name the same records, but on other rows.

        If the sheet lists most of the table, it may as well be the table that has moved.
        """
        printed = [row for row in rows if self._has_fingerprint(row) and row.key in self.by_key]
        by_key = [self.fingerprints[self.by_key[row.key]] for row in printed]
        on_sheet = [row.fingerprint for row in printed]
        is_small_part = 2 * len(printed) <= len(self.by_fingerprint)
        if is_small_part and by_key != on_sheet and sorted(by_key) == sorted(on_sheet):
            first = next(row for row in printed if not self._is_in_place(row))
            raise ValueError(
                f"{first.where} has the key of one record and the fingerprint of another, as if "
                "some columns were sorted without the rest. Undo that, and sort whole rows."
            )

    def _look_up(self, row: SheetRow) -> int:
        if row.key not in self.by_key:
            raise ValueError(
                f"{row.where} has the key {row.key!r}, which no row of this table has."
            )
        return self.by_key[row.key]

    def _has_fingerprint(self, row: SheetRow) -> bool:
        return bool(row.fingerprint and self.by_fingerprint)

    def _is_in_place(self, row: SheetRow) -> bool:
        return self.by_key.get(row.key) in self.by_fingerprint[row.fingerprint]

    def _check_present(self, rows: list[SheetRow]) -> None:
        lost = [row for row in rows if row.fingerprint not in self.by_fingerprint]
        if lost:
            raise ValueError(
                f"{lost[0].where} is about a record that the table no longer holds (in all, "
                f"{len(lost)} of {len(rows)} answers are). {REMEDY}. If only values or "
                f"columns have changed, and no row has moved, clear those {FINGERPRINT!r} cells."
            )

    def _follow(self, row: SheetRow, labels_are_unchanged: bool) -> int:
        """Find a record that has another index now. Its label may tell it from equal ones."""
        twins = self.by_fingerprint[row.fingerprint]
        given = self.spellings.as_converted(row.given) if labels_are_unchanged else []
        alike = [position for position in twins if self.labels[position] in given]
        for candidates in (twins, alike):
            if len(candidates) == 1:
                return candidates[0]
        raise ValueError(
            f"The table's rows have moved, and {row.place} fits any of "
            f"the rows {[self.index[position] for position in twins[:5]]}, whose values are "
            f"equal. {REMEDY}, or delete that answer."
        )

    def _check_given_labels(self, rows: list[SheetRow], positions: list[int]) -> None:
        """Refuse a row whose record has another label than the one that the checker saw."""
        for row, position in zip(rows, positions, strict=True):
            if not self._has_fingerprint(row) and not self.has_given_label(row, position):
                label = self.labels[position]
                raise ValueError(
                    f"{row.where} has the {GIVEN} {row.given!r}, but the table's row "
                    f"{self.index[position]!r} has {self.spellings.texts[label]!r}. {REMEDY}, with "
                    "its rows in the same order and its labels as first given."
                )
