"""From a table as it comes to features that a Gaussian kernel can use."""

import warnings

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from robustsvm.audit.columns import Kind, as_numbers, as_text, kind_of
from robustsvm.audit.taming import Tamer

MOST_CATEGORIES = 30  # the rarer ones share a column


def make_preparer(frame: pd.DataFrame, named: bool) -> ColumnTransformer:
    """Scale numbers and dates, and encode categories. Leave out constants and identifiers."""
    kinds = np.array([kind_of(column, named) for _, column in frame.items()])
    for name in frame.columns[kinds == "identifier"]:
        warnings.warn(
            f"Column {name!r} looks like an identifier or free text, since its values hardly "
            "repeat, and is ignored. If it is a measurement, give it a float or datetime dtype.",
            stacklevel=4,
        )
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
    )
    steps = {
        "numbers": _scaler("numbers"),
        "dates": _scaler("dates"),
        "categories": make_pipeline(FunctionTransformer(as_text), one_hot),
    }
    if not np.isin(kinds, list(steps)).any():
        raise ValueError("X has no column to learn from: each is constant or an identifier.")
    parts = [(kind, step, np.flatnonzero(kinds == kind)) for kind, step in steps.items()]
    return ColumnTransformer(parts).set_output(transform="default")


def _scaler(kind: Kind) -> Pipeline:
    scaled = make_pipeline(Tamer(), SimpleImputer(strategy="median"), StandardScaler())
    read = FunctionTransformer(as_numbers, kw_args={"kind": kind})
    return make_pipeline(read, make_union(scaled, MissingIndicator(error_on_new=False)))
