"""A draw is one choice of rows to check. Each row of a sheet carries its draw's stamp.

A sample gives every record a random ticket, and takes the unchecked ones up to a last ticket. Its
stamp holds enough to deal the same tickets again. So the rows that it ought to cover can be
listed from any scrap of it, even after the table has been sorted, cut or extended.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.util import hash_array

from robustsvm._utils.typing import Indices
from robustsvm.tables.cells import as_text

STAMP = re.compile(r"draw:(\d+)-(?:batch|sample-([0-9a-f]{8})-([0-9a-f]{8}))")
STEP_IN_NAME = re.compile(r"(\d+)[\W_]*(batch|sample)", re.IGNORECASE)


@dataclass(frozen=True)
class Draw:
    step: int
    kind: str  # "batch" or "sample"
    salt: int | None = None  # of a sample's tickets; none in a sample of version 0.4.0
    last_ticket: int = 0

    @property
    def name(self) -> str:
        return f"{self.step:02}-{self.kind}"

    @property
    def stamp(self) -> str:
        tickets = "" if self.salt is None else f"-{self.salt:08x}-{self.last_ticket:08x}"
        return f"draw:{self.name}{tickets}"


def stamped_draw(texts: list[str]) -> Draw | None:
    """Read the stamp among a row's cells, whatever its column is called by now."""
    for text in reversed(texts):
        if found := STAMP.fullmatch(text.strip().lower()):
            if found[2] is None:
                return Draw(int(found[1]), "batch")
            return Draw(int(found[1]), "sample", int(found[2], 16), int(found[3], 16))
    return None


def named_draw(file_name: str) -> Draw | None:
    """Version 0.4.0 recorded a draw only in its sheet's name."""
    found = STEP_IN_NAME.search(file_name)
    return Draw(int(found[1]), found[2].lower()) if found else None


def deal_tickets(fingerprints: list[str], labels: pd.Series, salt: int) -> Indices:
    """Give each record a number below 2**32 that ignores its place. Stamps rely on it: keep it."""
    records = pd.DataFrame({"fingerprint": fingerprints, "label": as_text(labels)})
    copy_numbers = records.sort_values("label", kind="stable").groupby("fingerprint").cumcount()
    names = [
        f"{salt} {fingerprint} {copy}"
        for fingerprint, copy in zip(fingerprints, copy_numbers.sort_index(), strict=True)
    ]
    return (hash_array(np.array(names, dtype=object)) >> np.uint64(32)).astype(np.int64)
