"""From what a checker typed to a class, although a spreadsheet may have changed it on the way."""

import re
from decimal import Decimal

import pandas as pd

from robustsvm.audit.review.sheet_files import inert
from robustsvm.audit.review.sheet_rows import SheetRow
from robustsvm.tables.cells import as_text, fold, is_placeholder
from robustsvm.tables.labels import codes_of

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")
DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")  # 1,000 may be a thousand
NO_ANSWER = -1


class Spellings:
    """The forms in which each class may come back."""

    def __init__(self, classes: pd.Series) -> None:
        self.classes = classes
        self.texts = as_text(classes.to_numpy(object))
        self.numbers = [_as_number(text) for text in self.texts]
        self.unescaped = {inert(text): text for text in self.texts}
        self.garbled = {_garble(text) for text in self.texts if not text.isascii()}
        self.codes: dict[str, int] = {}

    def as_typed(self, text: str) -> list[int]:
        if text not in self.codes:
            unescaped = self.unescaped.get(text, text)
            self.codes[text] = int(codes_of([unescaped], self.classes.to_numpy(), None)[0])
        return [self.codes[text]] if self.codes[text] >= 0 else []

    def as_converted(self, text: str) -> list[int]:
        """List the classes that a spreadsheet could have turned into ``text``, as 01 into 1."""
        number = _as_number(text)
        if number is None:
            return self.as_typed(text)
        return [code for code, own in enumerate(self.numbers) if own == number]

    def is_garbled(self, text: str) -> bool:
        """Say whether ``text`` has lost letters to a file's encoding."""
        return "\ufffd" in text or ("?" in text and _garble(text) in self.garbled)


def read_answers(rows: list[SheetRow], spellings: Spellings) -> list[int]:
    """Return the position of each row's answer among the classes, or NO_ANSWER."""
    keeps_text = any(_is_unconverted(row.answer, spellings) for row in rows)
    return [_read_answer(row, spellings, row.is_text_cell or keeps_text) for row in rows]


def _read_answer(row: SheetRow, spellings: Spellings, is_as_typed: bool) -> int:
    exact = spellings.as_typed(row.answer)
    candidates = exact if exact and is_as_typed else spellings.as_converted(row.answer)
    if len(candidates) == 1:
        return candidates[0]
    found = f"{row.where} has {row.answer!r}"
    if candidates:
        raise ValueError(
            f"{found}, which a spreadsheet makes of any of "
            f"{[spellings.texts[code] for code in candidates]}. Format the column as text, type "
            "the answer again and save as .xlsx."
        )
    if spellings.is_garbled(row.answer):
        raise ValueError(
            f"{found}: its letters were lost to the file's encoding. Save the sheet as .xlsx or "
            "'CSV UTF-8'. To leave a row undecided, leave it blank."
        )
    if is_placeholder(row.answer):
        return NO_ANSWER
    hint = ""
    if not row.is_text_cell and re.search(r"\d", row.answer):
        hint = " If the spreadsheet made a date or number of it, write the sheet as .xlsx."
    raise ValueError(f"{found}, which is not among {spellings.classes.tolist()}.{hint}")


def _is_unconverted(answer: str, spellings: Spellings) -> bool:
    """Say whether an answer such as 01 or 1.10 shows that numbers were left as typed."""
    number = _as_number(answer)
    if number is None or answer not in spellings.texts:
        return False
    return bool(re.search(r"^0\d|\.\d*[1-9]0+$", answer))


def _as_number(text: str) -> Decimal | None:
    text = DECIMAL_COMMA.sub(".", fold(text))
    return Decimal(text) if NUMBER.fullmatch(text) else None


def _garble(text: str) -> str:
    return fold(text.encode("ascii", errors="replace").decode())
