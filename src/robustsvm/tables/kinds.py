"""Deciding what a column holds, and saying so when that is in doubt."""

import re
import warnings
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import warn
from robustsvm.tables.cells import (
    ISO,
    Cells,
    Column,
    as_numbers,
    as_seconds,
    as_text,
    fold,
    has_zone,
)
from robustsvm.tables.words import count_words, lists_codes

SAMPLE = 2000  # cells that decide a column's kind
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z](Id|ID)$|^Unnamed: 0$")
AN_ID = "looks like an identifier, since its values hardly repeat, and is ignored."
NUMBER_LIST = re.compile(r"[\d.]+(, ?| )[\d.]+\1\d|\d+,? (\d\d?|\d{4,})$")
# These two only recognise what a value is meant to be. Reading it is left to pandas.
AMOUNT = re.compile(
    r"[-+−(<>]? ?([a-z]{0,2}[$£¥\u20a0-\u20bf]|usd|eur|gbp|chf)? ?[-+−]?[.,]?\d[\d.,'’ ]*"
    r"([^\d\s.,()+-][^\d\s]{0,11}|[ck]?m[23])?[-)]?"
)
DATE = re.compile(
    r"\d{1,4}([-/. ])\w{1,9}\1\d{2,4}\b.*|\d\d?/\d{4}|\d\d?:\d\d.{0,6}"
    r"|(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}([-, ]+\d{1,4}){1,2}"
)


def kind_of(name: str, column: pd.Series) -> Column | None:
    """Classify a column that has no numeric dtype, or return None to leave it out."""
    if column.dtype.kind == "M":
        return {"kind": "dates", "format": ISO, "has_zone": has_zone(column)}
    texts = as_text(column.to_numpy(object))
    present = np.array([text for text in texts if text.strip()], dtype=object)
    if not len(present):
        return None
    sample = present[np.random.RandomState(0).permutation(len(present))[:SAMPLE]]
    folded = [fold(text) for text in sample]

    hint = ""
    if not isinstance(column.dtype, pd.CategoricalDtype) and not _lists_numbers(folded):
        unit = shared_unit(folded)
        marked = [text for text in present if "." in text or "," in text]  # which may be rare
        decimal = _decimal_mark(name, np.append(sample, marked[:100]), unit)
        if _is_mostly(sample, as_numbers(sample, unit, [decimal])):
            return {"kind": "numbers", "unit": unit} | ({"decimal": decimal} if decimal else {})
        form = _date_format(name, sample)
        if form:
            return {"kind": "dates", "format": form, "has_zone": has_zone(column)}
        if len(_count_units(folded)) <= 4:  # with more, they are codes such as 12B
            hint = _why_unreadable(sample, folded, unit)

    distinct_share = len(set(present)) / len(present) if len(present) >= 20 else 0.0
    if distinct_share > 0.3 and not hint:
        if np.mean([count_words(text) for text in folded]) >= 3:
            return {"kind": "text"}
        if lists_codes(folded):
            return {"kind": "text", "codes": True}
    hardly_repeats = distinct_share > 0.8
    if hint:
        fate = "ignored" if hardly_repeats else "read as categories"
        warn(f"Column {name!r} cannot be read as numbers or dates, so it is {fate}. {hint}")
    elif hardly_repeats:
        warn(f"Column {name!r} {AN_ID} If it is free text, pass embeddings of it instead.")
    return None if hardly_repeats else {"kind": "categories"}


def _lists_numbers(folded: list[str]) -> bool:
    """Tell lists such as "250 401 272" from amounts, in which some group would start with 0."""
    is_long = sum(bool(NUMBER_LIST.match(text)) for text in folded) > 0.1 * len(folded)
    return is_long and not re.search(r"[ ,]0\d\d?\b", "\n".join(folded)) and lists_codes(folded)


def _why_unreadable(sample: Cells, folded: list[str], unit: str) -> str:
    """Give an example and its remedy, if the values are meant as amounts or dates."""
    meant = [text for text in folded if AMOUNT.fullmatch(text) or DATE.fullmatch(text)]
    varied = len(set(meant)) > 10 or "," in "".join(meant)
    if len(meant) <= 0.8 * len(sample) or not varied:
        return ""
    examples = sample[np.isnan(as_numbers(sample, unit)) & np.isin(folded, meant)]
    if not len(examples):
        return ""
    return f"It has values such as {examples[0]!r}. {remedy(examples[0])}"


def remedy(text: str) -> str:
    """Say how to make a value readable."""
    if DATE.fullmatch(fold(text)):
        return "If they are dates or times, convert them with pd.to_datetime(..., format=...)."
    if not AMOUNT.fullmatch(fold(text)):
        return "Correct them, or pass na_values to read_csv if they do mean a gap."
    return "If they are amounts, convert them to plain numbers in one unit."


def is_identifier(name: str, numbers: Floats, floats: bool) -> bool:
    """Say whether whole numbers repeat too seldom to be measurements, and warn if so."""
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 20 or (numbers % 1).any():
        return False
    steps = np.diff(np.unique(numbers)).clip(max=2**62).astype(np.int64)
    repeats = len(numbers) - len(steps) - 1
    # Measurements repeat by chance half as often as they lie the least possible step apart.
    counts_rows = np.sum(steps == np.gcd.reduce(steps)) / 2 > 10 + 3 * repeats
    is_named = IDENTIFIER_NAME.search(name) and repeats < 0.5 * len(numbers)
    if is_named or (counts_rows and not floats):
        warn(f"Column {name!r} {AN_ID} A measurement needs floats, no gap and no 'id' in its name.")
        return True
    if counts_rows:
        warn(
            f"Column {name!r} looks like a row counter, but has a float dtype, so it is learnt "
            "from. Drop it unless it is a measurement."
        )
    return False


def _count_units(texts: list[str]) -> Counter[str]:
    """Count the currency signs before amounts, and the units after them."""
    amounts = filter(None, (AMOUNT.fullmatch(fold(text)) for text in texts))
    return Counter(amount[1] or amount[2] for amount in amounts if amount.lastindex)


def shared_unit(texts: list[str]) -> str:
    """Return the currency sign or unit that the values share, if any."""
    units = _count_units(texts)
    unit = max(units, key=units.__getitem__, default="")
    is_only_sign = len(units) == 1 and not unit.isalpha()
    is_usual = units[unit] > 0.5 * len(texts) and (len(units) == 1 or len(set(texts)) > 10)
    return unit if is_only_sign or is_usual else ""


def _decimal_mark(name: str, texts: Cells, unit: str) -> str:
    """Return the decimal mark that reads most values, or "" if Python's own form will do."""
    n_plain = np.isfinite(as_numbers(texts, unit)).sum()
    if n_plain < len(texts) and not unit and len(set(texts)) <= 10:  # a few such values are codes
        return ""
    point, comma = (as_numbers(texts, unit, [mark]) for mark in ".,")
    n_point, n_comma = np.isfinite([point, comma]).sum(axis=1)
    decimal = "," if n_comma > n_point else "."
    twofold = texts[np.abs(point - comma) > 0]  # such as 1,550 and 1.550
    if len(twofold) > 50 * abs(n_point - n_comma):  # a stray value does not settle it
        has_point = "." in twofold[0].replace(unit, "")
        if point[point == comma].any():  # whoever wrote three decimals would write 950.000
            decimal = "," if has_point else "."
        if decimal == "," or (unit not in ("$", "£") and (unit or not has_point)):
            warn(
                f"Column {name!r} has values such as {twofold[0]!r}, whose separator is ambiguous. "
                f"That one is read as {as_numbers(twofold, unit, [decimal])[0]:g}. If this is "
                "wrong, convert the column to numbers."
            )
    return decimal if decimal == "," or n_point > n_plain else ""


def _date_format(name: str, sample: Cells) -> str | None:
    """Return the format, among those that pandas guesses, that reads the most values."""
    if _is_mostly(sample, as_seconds(sample)):
        return ISO
    read = {form: as_seconds(sample, form) for form in _guess_formats(sample[:10])}
    gaps = {form: np.isnan(seconds).sum() for form, seconds in read.items()}
    best = [form for form in gaps if gaps[form] == min(gaps.values())]
    if not best or not _is_mostly(sample, read[best[0]]):
        return None
    if not np.array_equal(read[best[0]], read[best[-1]], equal_nan=True):
        warn(
            f"Column {name!r} holds dates such as {sample[0]!r}, whose order of day and month is "
            f"ambiguous. They are read as {best[0]}. "
            "To be sure, use pd.to_datetime(..., format=...)."
        )
    return best[0]


def _guess_formats(texts: Cells) -> list[str]:
    """List the formats with a year and a month that pandas suggests, month first before day."""
    forms = []
    for dayfirst, text in product((False, True), texts):
        with warnings.catch_warnings():  # pandas cannot be told that we try dayfirst both ways
            warnings.filterwarnings("ignore", "Parsing dates in .* format when dayfirst")
            form = guess_datetime_format(text.strip(), dayfirst=dayfirst) or ""
        has_year_and_month = "%Y" in form and re.search("%[mbB]", form)
        has_day_after_year = re.match("%Y.?%d", form)
        if has_year_and_month and not has_day_after_year and form not in forms:
            forms.append(form)
    return forms


def _is_mostly(texts: Cells, parsed: Floats) -> bool:
    """Say whether what failed to parse is a few strays, or placeholders such as "?"."""
    stray = texts[np.isnan(parsed)]
    most_words = 3 if 2 * len(stray) < len(texts) else 1
    placeholders = len(set(stray)) <= most_words and len(set(parsed[~np.isnan(parsed)])) > 10
    return len(stray) <= 0.1 * len(texts) or placeholders
