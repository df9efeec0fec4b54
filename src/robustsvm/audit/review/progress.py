"""What a review's sheets add up to: the answers, the errors found, and those that remain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustsvm._utils.typing import Mask
from robustsvm.audit.review.binding import Answer, Records, merge_answers
from robustsvm.audit.review.draws import Draw, deal_tickets
from robustsvm.audit.review.folder import Folder, labels_as_first_given
from robustsvm.audit.review.sheet_rows import ANSWER, SheetRow
from robustsvm.audit.review.stopping import Remaining, bound_remaining
from robustsvm.audit.review.table_file import TableFile

NEW_SAMPLE = "Draw a new sample to count the errors that remain."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Progress:
    y: pd.Series
    checked: pd.Series
    remaining: Remaining | None
    next_step: int
    lines: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.lines)


class Tally:
    """The answers of all the sheets, set against the labels as first given."""

    def __init__(self, file: TableFile, records: Records, folder: Folder) -> None:
        self.file = file
        self.records = records
        self.folder = folder
        self.by_sheet = {name: records.bind(rows) for name, rows in folder.sheets.items()}
        self.answers = [answer for answers in self.by_sheet.values() for answer in answers]
        verified = merge_answers(self.answers)
        self.checked = records.as_checked(verified)
        self.y = labels_as_first_given(file.y, self.by_sheet, records)
        self.is_checked = self._mark(self.answers)
        self.is_wrong = np.zeros(len(self.y), dtype=bool)
        given = self.y.iloc[list(verified)]
        self.is_wrong[list(verified)] = given.to_numpy(object) != self.checked.to_numpy(object)

    def progress(self) -> Progress:
        lines = [line for name in self.by_sheet for line in self._describe(name)]
        lines += self._name_unread()
        n_corrected = np.sum(self.y.to_numpy(object) != self.file.y.to_numpy(object))
        if n_corrected:
            lines.append(
                f"{n_corrected} labels of {self.file.path.name} are corrected already. They count "
                "as first given, which the sheets record."
            )
        remaining, remarks = self._estimate()
        lines += remarks
        if remaining:
            estimate, low, high = remaining
            lines.append(f"about {estimate:.0f} remain; 95% interval {low} to {high}")
        steps = [answer.row.draw.step for answer in self.answers if answer.row.draw]
        return Progress(
            y=self.y,
            checked=self.checked,
            remaining=remaining,
            next_step=1 + max(steps, default=0),
            lines=lines or ["No sheet has been written yet."],
        )

    def _mark(self, answers: list[Answer]) -> Mask:
        return np.isin(np.arange(len(self.y)), [answer.position for answer in answers])

    def _count_blanks(self, rows: list[SheetRow]) -> int:
        """Count the rows that no sheet answers."""
        return len({row.record for row in rows} - {answer.row.record for answer in self.answers})

    def _describe(self, name: str) -> list[str]:
        rows = self.folder.sheets[name]
        is_wrong = self.is_wrong[self._mark(self.by_sheet[name])]
        if not len(is_wrong):
            return [f"{name}: nothing in {ANSWER}"]
        lines = [f"{name}: {is_wrong.sum()} of {len(is_wrong)} labels were wrong"]
        if n_blank := self._count_blanks(rows):
            advice = " If a blank means that a label is right, type it." if is_wrong.all() else ""
            lines.append(f"  Its {n_blank} blank row(s) count as unchecked.{advice}")
        if name in self.folder.unstamped:
            kind = rows[0].draw.kind if rows[0].draw else "batch"
            lines.append(f"  It names no draw, so its file name decides: it counts as a {kind}.")
        return lines

    def _name_unread(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.folder.unread.items():
            by_reason.setdefault(reason, []).append(name)
        return [
            f"{', '.join(names)}: not read, since {'each' if names[1:] else 'it'} {reason}"
            for reason, names in by_reason.items()
        ]

    def _estimate(self) -> tuple[Remaining | None, list[str]]:
        """Estimate from the latest sample, less the errors that other sheets have found since."""
        draws = [answer.row.draw for answer in self.answers]
        samples = [draw for draw in draws if draw and draw.kind == "sample"]
        if not samples:
            return None, []
        sample = max(dict.fromkeys(samples), key=lambda draw: (draw.step, samples.count(draw)))
        if sample.salt is None and self.file.has_label_that_pandas_drops:
            return None, [f"{sample.name} was drawn without the class 'None'. {NEW_SAMPLE}"]

        was_open = ~self._mark([a for a in self.answers if _precedes(a.row.draw, sample)])
        is_drawn, n_blank = self._rows_of(sample, was_open)
        if not is_drawn.any():
            return None, [f"{sample.name} no longer fits the table's records. {NEW_SAMPLE}"]
        rest = was_open & ~is_drawn
        bounds = bound_remaining(
            found=int(self.is_wrong[is_drawn].sum()),
            size=int(is_drawn.sum()),
            n_blank=min(n_blank, int(rest.sum())),
            n_rest=int(rest.sum()),
        )
        n_found_since = self.is_wrong[rest].sum()
        estimate, low, high = np.clip(np.array(bounds) - n_found_since, 0, np.sum(~self.is_checked))
        remarks = []
        if n_blank:
            remarks.append(
                f"{n_blank} row(s) that {sample.name} should cover have no answer. The interval "
                "allows for any labels there, but the estimate may be far off."
            )
        return Remaining(float(estimate), int(low), int(high)), remarks

    def _rows_of(self, sample: Draw, was_open: Mask) -> tuple[Mask, int]:
        """Mark a sample's rows that have an answer, on any sheet, and count those that do not."""
        if sample.salt is None:
            rows = [
                row for rows in self.folder.sheets.values() for row in rows if row.draw == sample
            ]
            listed = {row.record for row in rows}
            answered = self._mark([a for a in self.answers if a.row.record in listed])
            return answered & was_open, self._count_blanks(rows)
        tickets = deal_tickets(self.records.fingerprints, self.y, sample.salt)
        is_due = was_open & (tickets <= sample.last_ticket)
        return is_due & self.is_checked, int(np.sum(is_due & ~self.is_checked))


def _precedes(draw: Draw | None, sample: Draw) -> bool:
    """Say whether a draw owes nothing to the sample, so that its rows may be left out of it.

    Tickets cover the whole table, so with them it is safe to leave in the rows of an unknown draw.
    """
    if draw is None:
        return sample.salt is None
    return (draw.step, draw.kind) < (sample.step, sample.kind)
