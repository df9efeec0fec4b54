"""The owner's file with some labels changed, and all else as it was.

Options such as ``skiprows`` or ``comment`` leave only pandas knowing where a row came from. So each
cell that may be a label is marked with its place, in a copy, and pandas reads that copy.
"""

import io
import re
from typing import Any

import pandas as pd

from robustsvm._utils.validation import warn
from robustsvm.audit.review.table_file import AS_TYPED, TableFile
from robustsvm.tables.cells import as_text
from robustsvm.tables.labels import codes_of

MARK = "\ue000{}\ue001"  # characters for private use
MARKED = re.compile(MARK.format(r"(\w+)"))


def corrected_content(file: TableFile, checked: pd.Series) -> bytes:
    """Give each wrong label the content of a cell that holds the right one, to keep its form."""
    classes = file.y.drop_duplicates().to_numpy()
    labels = pd.Series(codes_of(file.y, classes), file.y.index)
    answers = pd.Series(codes_of(checked, classes), checked.index)
    spellings = file.typed_labels[file.has_label].groupby(labels.to_numpy())
    usual = {code: (texts == texts.mode()[0]).idxmax() for code, texts in spellings}
    copy_from = {row: usual[code] for row, code in answers.items() if code != labels[row]}
    if not copy_from:
        return file.content
    return (_correct_workbook if file.is_workbook else _correct_csv)(file, copy_from)


def _correct_csv(file: TableFile, copy_from: dict[Any, Any]) -> bytes:
    encoding = file.options.get("encoding") or "utf-8"
    quote = file.options.get("quotechar", '"')
    text = file.content.decode(encoding)
    labels = {row: file.typed_labels[row] for row in [*copy_from, *copy_from.values()]}
    forms = {label.replace(quote, 2 * quote) for label in labels.values()}
    forms |= {label for label in labels.values() if not label.startswith(quote)}
    before_label = rf"(?<!\w)(?=(?:{'|'.join(map(re.escape, forms))})(?!\w))"
    marked = re.sub(before_label, lambda found: MARK.format(found.start()), text)
    places = _read_places(file, io.StringIO(marked, newline=""), list(labels))

    def field(row: Any) -> slice:
        start = int(places[row])
        quoted = quote + labels[row].replace(quote, 2 * quote) + quote
        if start and text.startswith(quoted, start - 1):
            return slice(start - 1, start - 1 + len(quoted))
        return slice(start, start + len(labels[row]))

    pieces = []
    done = 0
    for row in sorted(copy_from, key=lambda row: int(places[row])):
        pieces += [text[done : field(row).start], text[field(copy_from[row])]]
        done = field(row).stop
    return "".join([*pieces, text[done:]]).encode(encoding)


def _correct_workbook(file: TableFile, copy_from: dict[Any, Any]) -> bytes:
    marked, marked_tab = file.open_workbook(data_only=True)
    values = {}
    for cell in _filled_cells(marked_tab):
        values[cell.coordinate] = cell.value, cell.data_type
        cell.value = MARK.format(cell.coordinate) + str(cell.value)
    places = _read_places(file, marked, [*copy_from, *copy_from.values()])

    workbook, tab = file.open_workbook(rich_text=True)
    for row, model in copy_from.items():
        cell = tab[places[row]]
        cell.value, cell.data_type = values[places[model]]  # text that starts with = stays text
    if any(cell.data_type == "f" for each in workbook for cell in _filled_cells(each)):
        warn(
            "The corrected workbook keeps your formulas, but not their results. Open it in a "
            "spreadsheet and save it, before pandas or another program reads it."
        )
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _filled_cells(tab: Any) -> list[Any]:
    return [cell for row in tab.iter_rows() for cell in row if cell.value is not None]


def _read_places(file: TableFile, marked: Any, rows: list[Any]) -> dict[Any, str]:
    """Return the mark on the label of each of ``rows``."""

    def is_label(name: Any) -> bool:
        return MARKED.sub("", str(name)) == str(file.label)

    changes: dict[str, Any] = dict(AS_TYPED)
    if file.options.get("index_col") is not False:
        changes["index_col"] = None
    if file.options.get("usecols") is not None and "names" not in file.options:
        changes["usecols"] = is_label
    table = file.read(marked, **changes)
    names = list(filter(is_label, table.columns))
    if names and len(table) == len(file.typed_labels):
        cells = pd.Series(as_text(table[names[0]]), file.typed_labels.index)
        places = {row: found[1] for row in rows if (found := MARKED.match(cells[row]))}
        if places.keys() == set(rows):
            return places
    raise ValueError(
        f"The labels' cells cannot be traced in {file.path} with the options {file.options}, so no "
        "corrected file is written. Your answers are safe on their sheets."
    )
