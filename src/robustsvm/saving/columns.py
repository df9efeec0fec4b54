"""Checking the records that say how a `RobustSVC` reads each column of a table."""

import numpy as np
import pandas as pd

from robustsvm._utils.validation import check_choice
from robustsvm.saving import fields
from robustsvm.saving.fields import Content
from robustsvm.tables.cells import Column
from robustsvm.tables.preparation import Preparation


def rebuild_preparation(content: Content) -> Preparation:
    width = content["n_features"]
    if content["header"] is not None:
        fields.texts(content, "header", width)
    columns = fields.of_type(content, "columns", list)
    for column in columns:
        check_choice("a column's kind", column["kind"], list(CHECKS))
        CHECKS[column["kind"]](column)

    positions = [fields.count(column, "position", least=0) for column in columns]
    if not positions or (np.diff([*positions, width]) <= 0).any():
        raise ValueError(f"the columns' positions must rise, and stay below {width}.")
    if len({column["kind"] == "sparse" for column in columns}) > 1:
        raise ValueError("either every column is sparse, or none is.")
    return Preparation(width, content["header"], columns)


def _check_numbers(column: Column) -> None:
    fields.of_type(column, "unit", str)
    check_choice("decimal", column.get("decimal", "."), [".", ","])
    if "whole" in column:
        fields.of_type(column, "whole", bool)
    _check_scale(column)


def _check_dates(column: Column) -> None:
    pattern = fields.of_type(column, "format", str)
    pd.to_datetime(["no date"], format=pattern, errors="coerce")  # refuses an unknown directive
    _check_scale(column)


def _check_scale(column: Column) -> None:
    for key in ("median", "fill", "mean"):
        fields.numbers(column, key)
    for key in ("spread", "std"):
        fields.positive_numbers(column, key)
    for key in ("low_tail", "high_tail"):
        knots = fields.of_type(column, key, list)
        fields.numbers(column, key, (len(knots),))
    fields.of_type(column, "marks_gaps", bool)


def _check_categories(column: Column) -> None:
    fields.texts(column, "levels")
    fields.of_type(column, "pools_rest", bool)
    fields.numbers(column, "rest_share")


def _check_text(column: Column) -> None:
    if "codes" in column:
        fields.of_type(column, "codes", bool)
    words = fields.texts(column, "words")
    fields.numbers(column, "weights", (len(words),))


def _check_sparse(column: Column) -> None:
    fields.positive_numbers(column, "scale")


CHECKS = {
    "numbers": _check_numbers,
    "dates": _check_dates,
    "categories": _check_categories,
    "text": _check_text,
    "sparse": _check_sparse,
}
