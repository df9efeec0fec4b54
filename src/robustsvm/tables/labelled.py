"""A table with its labels: prepared, and checked against each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtrc

from robustsvm._utils.limits import check_memory
from robustsvm._utils.typing import Floats, Indices, Mask, Matrix
from robustsvm._utils.validation import warn
from robustsvm.tables.cells import as_text, name_of, table_and_header
from robustsvm.tables.fingerprints import fingerprints
from robustsvm.tables.labels import codes_of, encode_labels, read_labels
from robustsvm.tables.preparation import NARROW, Preparation, fit_preparation
from robustsvm.tables.recodings import find_recodings


@dataclass(frozen=True)
class LabelledTable:
    preparation: Preparation  # for a kernel
    features: Floats
    every_word: Preparation | None  # for a linear model, if the table has words
    linear_features: Matrix  # from that, or else the same features
    fingerprints: list[str]
    given: pd.Series  # the caller's labels, on the caller's index
    classes: NDArray[Any]
    labels: Indices  # positions in classes
    trusted: Mask  # by class


def prepare_table(X: Any, y: Any, trusted_class: Any = None) -> LabelledTable:
    """Check the labels and fit the preparation of the features."""
    index = X.index if isinstance(X, pd.DataFrame) else None
    X, header = table_and_header(X)
    given = labels_for_rows(y, X.shape[0], index)
    classes, labels = encode_labels(given)
    trusted = _read_trusted(trusted_class, classes)

    _check_size(len(labels), min(X.shape[1], NARROW) if sparse.issparse(X) else X.shape[1], 8)
    whole = fit_preparation(X, header, labels)
    if header and given.name in header:
        at = header.index(given.name)
        if X.shape[1] > 1 and np.array_equal(codes_of(X.iloc[:, at], classes, None), labels):
            warn(f"Column {given.name!r} is the label itself, and is ignored. Drop it from X.")
            whole = whole.without([at])
    if not whole.columns:
        raise ValueError("X has no column to learn from: each is constant or an identifier.")
    preparation = whole.for_a_kernel(X)
    _check_size(len(labels), len(preparation.sources), copies=2)
    features = preparation.transform(X)
    _check_pooled(X, preparation, features, labels)
    recodings = find_recodings(preparation, features, labels)
    if recodings:
        features = features[:, ~np.isin(preparation.sources, recodings)]
        preparation = preparation.without(recodings)
        whole = whole.without(recodings)
    return LabelledTable(
        preparation=preparation,
        features=features,
        every_word=whole if whole.has_words else None,
        linear_features=whole.sparse_transform(X) if whole.has_words else features,
        fingerprints=fingerprints(X),
        given=given,
        classes=classes,
        labels=labels,
        trusted=trusted,
    )


def labels_for_rows(y: Any, n_rows: int, index: pd.Index | None) -> pd.Series:
    """Read the labels, and put them by position on X's ``index``, if it has one."""
    given = read_labels(y)
    if len(given) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(given)} labels.")
    if index is not None:
        check_alignment(index, y, "y")
        given = given.set_axis(index)
    if given.index.has_duplicates:
        warn(
            "The index repeats, so selecting or dropping suspects by index would take other rows "
            "too. Use their position with iloc, or reset_index(drop=True) on X and y first."
        )
    return given


def _read_trusted(trusted_class: Any, classes: NDArray[Any]) -> Mask:
    trusted = np.zeros(len(classes), dtype=bool)
    if trusted_class is None:
        return trusted
    names = trusted_class if pd.api.types.is_list_like(trusted_class) else [trusted_class]
    for name in names:
        code = codes_of([name], classes, None)[0]
        if code < 0:
            raise ValueError(f"trusted_class {name!r} is not among the labels, {classes.tolist()}.")
        trusted[code] = True
    return trusted


def _check_size(n_rows: int, n_features: int, copies: int) -> None:
    """Count the copies, of which scaling makes the most, and each column's record."""
    what = f"Preparing {n_rows:,} rows of {n_features:,} features"
    check_memory((copies * n_rows + 150) * n_features, what, "Use fewer rows or columns")


def check_alignment(one: pd.Index, values: Any, name: str) -> None:
    """Refuse ``values`` that have X's index in another order: only the caller knows which holds."""
    if not isinstance(values, pd.Series | pd.DataFrame) or one.equals(values.index):
        return
    other = values.index
    # An index that was reset shares many entries with any other, and means nothing by them.
    reset = any(index.equals(pd.RangeIndex(len(index))) for index in (one, other))
    most_unshared = 1 if reset else len(one) / 2
    if len(set(one) - set(other)) <= most_unshared:
        raise ValueError(
            f"X and {name} have much the same index in different orders. To match them by index, "
            f"use X, {name} = X.align({name}, join='inner', axis=0). To match them by position, "
            f"pass {name}.to_numpy()."
        )


def _check_pooled(X: Any, preparation: Preparation, features: Floats, labels: Indices) -> None:
    """Name a column whose rare values share a feature, although equal values have equal labels."""
    for column in preparation.columns:
        if not column.get("pools_rest"):
            continue
        at = column["position"]
        pooled = features[:, preparation.sources.searchsorted(at + 1) - 1] > 0
        own = labels[pooled]
        values = np.array(as_text(X.iloc[pooled, at]), dtype=object)
        before = pd.Series(own).groupby(values).shift()
        pairs = int(before.count())
        agree = int((before == own).sum())
        chance = np.sum((np.bincount(own) / len(own)) ** 2)
        if pairs > 0.02 * len(labels) and bdtrc(agree - 1, pairs, chance) < 1e-3:
            warn(
                f"Column {name_of(preparation.header, at)!r} bears on the label, but "
                f"{pooled.mean():.0%} of the rows have values too rare to be told apart. Group "
                "them into broader ones."
            )
