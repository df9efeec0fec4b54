"""The file under review, read twice: as pandas reads it, and as its owner typed it."""

import io
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import pandas as pd
from pandas.api.types import is_numeric_dtype

from robustsvm.tables.cells import as_text, is_placeholder
from robustsvm.tables.labels import read_labels

AS_TYPED = {"dtype": object, "keep_default_na": False, "converters": None, "parse_dates": False}
PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?)?")  # unlike 05430 or 1.10
PLAIN_INTEGER = re.compile(r"-?(0|[1-9]\d*)(\.0)?")
PADDED_FORMAT = re.compile(r"00+")
NONE = "None"  # a gap to pandas, but among words it is usually a class, as in None, Mild, Severe


class TableFile:
    """A CSV file or workbook, split into features and labels.

    ``X`` is just what pandas reads, so that a model fitted to it takes rows that pandas reads
    later, and so that its fingerprints are those on the sheets of every release.
    """

    def __init__(self, path: Path, label: Any, options: dict[str, Any]) -> None:
        self.path = path
        self.label = label
        self.options = dict(options)
        self.content = path.read_bytes()
        self.is_workbook = is_zipfile(io.BytesIO(self.content))
        self.notes: list[str] = []
        try:
            parsed, typed = self._read_workbook() if self.is_workbook else self._read_csv()
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not text in the expected encoding. Save it as .xlsx or 'CSV UTF-8', or "
                "set the option encoding, such as 'cp1252' or 'utf-16'."
            ) from error
        except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
            raise ValueError(
                f"{path} is not one table: {str(error).strip()}. Look for a stray separator or "
                "quote mark, or set the option sep or skiprows."
            ) from error
        if label not in parsed:
            raise ValueError(
                f"No column {label!r} among {list(parsed)}. If these look wrong, set the option "
                f"{'sheet_name' if self.is_workbook else 'sep'} or skiprows."
            )
        typed = typed.set_axis(parsed.index)
        self.typed_labels = pd.Series(as_text(typed[label]), parsed.index, dtype=object)
        self.has_label = self._find_labels(parsed[label])
        self.X = parsed[self.has_label].drop(columns=label)
        self.y = self._read_labels(parsed[label][self.has_label])
        self.typed = typed[self.has_label].drop(columns=label)
        self.has_label_that_pandas_drops = bool(parsed[label][self.has_label].isna().any())

    def read(self, source: Any, **changes: Any) -> pd.DataFrame:
        """Read the file's content, or a marked copy of it, with the owner's options."""
        if isinstance(source, bytes):
            source = io.BytesIO(source)
        if self.is_workbook:
            return pd.read_excel(source, **self.options | changes | {"engine": "openpyxl"})
        return pd.read_csv(source, **self.options | changes)

    def open_workbook(self, **how: bool) -> tuple[Any, Any]:
        """Return a new copy of the workbook, and the tab that holds the table."""
        from openpyxl import load_workbook

        try:
            workbook = load_workbook(io.BytesIO(self.content), **how)
        except (KeyError, OSError):
            raise ValueError(f"{self.path} is not .xlsx. Save it as that, or as CSV.") from None
        name = self.options.get("sheet_name", 0)
        if isinstance(name, int):
            return workbook, workbook.worksheets[name]
        if name not in workbook.sheetnames:
            raise ValueError(f"sheet_name must be one of {workbook.sheetnames}, got {name!r}.")
        return workbook, workbook[name]

    def as_shown(self) -> pd.DataFrame:
        """Return ``X`` for a person: as typed, but with numbers where that loses nothing."""
        shown = self.typed.copy()
        for name, column in self.X.items():
            texts = set(as_text(shown[name]))
            if is_numeric_dtype(column) and all(map(PLAIN_NUMBER.fullmatch, texts)):
                shown[name] = column
        return shown

    def row_names(self) -> pd.Index:
        """Return the index of ``X`` as typed. pandas turns an index of 007 into 7 regardless."""
        names = list(self.X.index.names)
        if None in names:
            return self.X.index
        typed = self.read(self.content, **AS_TYPED, index_col=None)
        return typed[self.has_label.to_numpy()].set_index(names).index

    def _read_workbook(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        workbook, tab = self.open_workbook(data_only=True)
        others = [name for name in workbook.sheetnames if name != tab.title]
        if others:
            self.notes.append(f"Only the tab {tab.title!r} is reviewed, and not {others}.")
        for row in tab.iter_rows():
            for cell in row:
                if type(cell.value) is int and PADDED_FORMAT.fullmatch(cell.number_format):
                    cell.value = str(cell.value).zfill(len(cell.number_format))
        return self.read(self.content), self.read(workbook, **AS_TYPED)

    def _read_csv(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        with warnings.catch_warnings():
            if "names" not in self.options and self.options.get("index_col") is not False:
                # pandas warns that it drops extra fields, even if they were seen to be empty.
                warnings.filterwarnings("ignore", "Length of header", pd.errors.ParserWarning)
                self._settle_extra_field()
            return self.read(self.content), self.read(self.content, **AS_TYPED)

    def _settle_extra_field(self) -> None:
        """Given more fields than names, pandas takes the first for row names, and shifts the rest.

        That suits a file from R, but not one whose lines end with a separator.
        """
        whole = AS_TYPED | {"usecols": None, "index_col": None, "na_filter": False}
        first = whole | {"nrows": 1, "skipfooter": 0, "on_bad_lines": "skip"}
        unshifted = self.read(self.content, **first | {"index_col": False})
        if as_text(self.read(self.content, **first).values.flat) == as_text(unshifted.values.flat):
            return
        shifted = self.read(self.content, **whole)
        last_fields = shifted.iloc[:, -shifted.index.nlevels :].to_numpy()
        ends_empty = [not text.strip() for text in as_text(last_fields.flat)]
        has_row_names = self.options.get("index_col") is not None
        if all(ends_empty) and not has_row_names:
            self.options["index_col"] = False
            self.notes.append("The empty field beyond the header's last name is ignored.")
        elif all(ends_empty) or (any(ends_empty) and not has_row_names):
            raise ValueError(
                f"The first row of {self.path} has more fields than the header has names. Remove "
                "any stray separator, quote text that holds one, or set sep or skiprows. If the "
                "first field names the row, name it in the header too, and set index_col=0."
            )

    def _find_labels(self, parsed: pd.Series) -> pd.Series:
        """Mark the rows that have a label, and note what the others have instead."""
        texts = self.typed_labels
        is_gap = parsed.isna() | (texts.str.strip() == "")
        is_declared = parsed.dtype == "category" or not self.options.get("keep_default_na", True)
        placeholders = [text for text in set(texts) - {NONE} if is_placeholder(text)]
        is_placeholder_row = texts.isin(placeholders)
        if not is_declared and texts[~is_gap & ~is_placeholder_row].nunique() >= 2:
            is_gap |= is_placeholder_row
        is_none = is_gap & (texts == NONE)
        if is_none.any() and not _are_numbers(texts[~is_gap]):
            is_gap &= ~is_none
            self.notes.append(
                f"{NONE!r} is taken for a class, of {is_none.sum()} rows. If it means no label, "
                f"set the option na_values={NONE!r}."
            )
        for text, count in Counter(texts[is_gap].str.strip()).most_common():
            reason = "they have no label."
            if self.options.get("na_values") is not None:
                reason = "they have no label, or one of na_values."
            if text:
                reason = (
                    f"{text!r} is taken for no label. If it is a class, set the options "
                    "keep_default_na=False and na_values=''."
                )
            self.notes.append(f"{count} row(s) set aside: {reason}")
        if is_gap.all():
            raise ValueError(f"{self.path} has no label in its column {self.label!r}.")
        return ~is_gap

    def _read_labels(self, parsed: pd.Series) -> pd.Series:
        texts = self.typed_labels[self.has_label].rename(self.label)
        labels = parsed.convert_dtypes()  # or one gap would turn 2 into 2.0
        if parsed.isna().any():
            labels = texts
        elif is_numeric_dtype(parsed) and _are_numbers(texts):
            labels = self._spell_codes(labels, texts.str.strip())
        return declare_classes(read_labels(labels, repr(self.label)))

    def _spell_codes(self, numbers: pd.Series, texts: pd.Series) -> pd.Series:
        """Keep codes such as 01 or 1.10 as they are typed."""
        if all(map(PLAIN_INTEGER.fullmatch, set(texts))):
            return numbers
        spellings = texts.groupby(numbers.to_numpy())
        for same in spellings.unique():
            if len(same) > 1:
                self.notes.append(
                    f"{list(same)} are taken for one class. To keep them apart, set the option "
                    f"dtype={{{self.label!r}: str}}."
                )
        return spellings.transform(lambda same: same.mode()[0])


def declare_classes(labels: pd.Series) -> pd.Series:
    """Use the category dtype if a class would otherwise be refused as a placeholder."""
    if any(map(is_placeholder, as_text(labels.unique()))):
        return labels.astype("category")
    return labels


def _are_numbers(texts: pd.Series) -> bool:
    return all(re.fullmatch(r"[-+\d.,\s]+", text) for text in set(texts))
