"""Free text as words, in any script, and a feature for each common word."""

import math
import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

from robustsvm._utils.typing import Floats
from robustsvm._utils.validation import warn
from robustsvm.tables.cells import Column, commonest, fold

# Thai and Lao, Burmese, Khmer, kana and Han put no spaces between words.
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+)"
)
JOINERS = "\u200c\u200d"  # these stand inside Persian and Indic words
CODE = re.compile(r"\w+(?:[-.:@]\w+)*")
NAME = re.compile(r"[^\d,;|/+]+,? [^\d\s,;|/+]+")  # its parts recur, but it is no list


def words_of(text: str) -> set[str]:
    """Return the words and symbols. A script without spaces gives each pair of characters."""
    words: set[str] = set()
    for token in _token_pattern().findall(fold(text)):
        for part in UNSPACED.split(token):
            if len(part) > 2 and UNSPACED.match(part):
                words.update(part[at : at + 2] for at in range(len(part) - 1))
            elif part:
                words.add(part)
    return words


def count_words(text: str) -> int:
    """Count words, but not the parts of an address or a code."""
    n_unspaced = len("".join(UNSPACED.findall(text)))
    n_parts = len(text.split()) + n_unspaced // 3
    words = [word for word in words_of(text) if word[0].isalpha() and not re.search(r"[\d_]", word)]
    return min(n_parts, len(words))


def codes_in(text: str) -> set[str]:
    return set(CODE.findall(fold(text)))


def lists_codes(folded: list[str]) -> bool:
    """Say whether the values have parts that all recur. One part of an identifier does not."""
    parts = pd.Series([CODE.findall(text) for text in set(folded) if not NAME.fullmatch(text)])
    parts = parts.explode().dropna()
    by_place = parts.duplicated(keep=False).groupby(parts.groupby(level=0).cumcount().to_numpy())
    recurring = by_place.mean()[by_place.size() > 0.3 * len(set(folded))]
    return len(recurring) > 1 and bool(recurring.min() > 0.3)


def fit_words(name: str, texts: list[str], codes: bool = False) -> Column:
    """List the words or ``codes``, each weighted by its inverse document frequency."""
    split = codes_in if codes else words_of
    counts = Counter(word for text in texts for word in split(text))
    words = commonest(counts, len(counts), len(texts))
    if not words:
        warn(f"Column {name!r} is ignored: no word is common. Pass embeddings of it instead.")
    weights = [1.0 + math.log(len(texts) / counts[word]) for word in words]
    return {"words": words, "weights": weights, "any_script": True}


def commonest_words(column: Column, most: int) -> Column:
    """Cut a column of text down to ``most`` words, and leave any other column as it is."""
    if column["kind"] != "text":
        return column
    kept = np.sort(np.argsort(column["weights"], kind="stable")[:most])
    return column | {key: [column[key][index] for index in kept] for key in ("words", "weights")}


def encode_words(name: str, texts: list[str], column: Column, out: Floats) -> None:
    split = words_of if column.get("any_script") else _words_of_version_0_2
    split = codes_in if column.get("codes") else split
    code = {word: index for index, word in enumerate(column["words"])}
    for row, text in enumerate(texts):
        present = [code[word] for word in split(text) if word in code]
        out[row, present] = 1.0
    out *= column["weights"]
    squared_lengths = np.einsum("ij,ij->i", out, out)
    out /= np.sqrt(np.maximum(squared_lengths, 1.0))[:, None]
    if not out.any() and sum(map(bool, texts)) >= 20:
        warn(f"Column {name!r} has none of the words that fit learnt. Is it the same column?")


def _words_of_version_0_2(text: str) -> set[str]:
    """Split as the models that it stored expect: at vowel signs too."""
    return set(re.findall(r"\w+", fold(text)))


@cache
def _token_pattern() -> re.Pattern[str]:
    r"""Match a word or a symbol. ``\w`` alone would break a word at each vowel sign or accent."""
    marks = _ranges_of(("Mn", "Mc"))
    symbols = _ranges_of(("Sm", "So"))
    return re.compile(rf"\w[\w{marks}{JOINERS}]*|[{symbols}]")


def _ranges_of(categories: tuple[str, ...]) -> str:
    """List the characters of some Unicode categories, to stand between a pattern's brackets."""
    ranges = ""
    characters = map(chr, range(0x20000))
    for wanted, run in groupby(characters, lambda char: unicodedata.category(char) in categories):
        if wanted:
            members = list(run)
            ranges += f"{re.escape(members[0])}-{re.escape(members[-1])}"
    return ranges
