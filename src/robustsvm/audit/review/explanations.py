"""Why a row is suspect, in terms that a person can check against the table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from robustsvm._utils.typing import Floats, Indices
from robustsvm.audit.review.checked import check_issues, locate
from robustsvm.audit.review.sheet_rows import ANSWER, FINGERPRINT, KEY
from robustsvm.audit.scoring.folds import link_rows
from robustsvm.audit.scoring.relevance import relevance
from robustsvm.tables.cells import as_text, name_of, table_and_header
from robustsvm.tables.fingerprints import fingerprints
from robustsvm.tables.preparation import Preparation, fit_preparation
from robustsvm.tables.recodings import find_recodings

SHOWN = 3
LEAST_EVIDENCE = 0.1  # in log-odds
OTHER_TABLE = "X must be the table that gave issues, with its rows in the same order."


def explain_issues(X: Any, issues: pd.DataFrame, rows: Any = None) -> pd.DataFrame:
    """Set out the evidence on some rows, beside their values in ``X``.

    The evidence is read from the table, not from the models behind ``score``, so it may disagree.
    It never says which other rows it rests on, so a sheet names only the records that it lists.

    Parameters
    ----------
    X : DataFrame, array-like or sparse matrix
        The table that was given to :func:`~robustsvm.find_label_issues` or ``check_labels``.
    issues : DataFrame
        All that it returned.
    rows : DataFrame, boolean Series or list of index values, optional
        The rows to explain, such as ``issues.head(50)``. By default, those worth checking.

    Returns
    -------
    DataFrame
        ``given_label``, ``other_label`` and ``score``; the labels of the three ``nearest`` rows,
        and of any ``duplicates`` that have another label; the columns that speak most ``against``
        the given label and for the other one; ``X``'s own columns; and the ``fingerprint``.
        Among the other rows, verified labels replace given ones.
    """
    return set_out_evidence(X, issues, rows)


def set_out_evidence(
    X: Any, issues: pd.DataFrame, rows: Any, as_shown: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Do `explain_issues`' work, quoting the cells of ``as_shown`` if they differ from X's."""
    ordered = check_issues(issues)
    chosen = _positions_of(issues[issues.worth_checking] if rows is None else rows, ordered.index)
    if isinstance(X, pd.DataFrame) and not X.index.equals(ordered.index):
        raise ValueError(OTHER_TABLE)
    table, header = table_and_header(X)
    quoted = table if as_shown is None else as_shown
    _check_unmoved(table, ordered)
    labels, classes = pd.factorize(ordered.given_label.astype(object))
    preparation = fit_preparation(table, header, labels)

    shown = ordered.iloc[chosen][["given_label", "other_label", "score"]]
    shown = shown.assign(nearest="", duplicates="", against="")
    if preparation.columns and len(chosen):  # in a small batch, no column need vary
        preparation = preparation.for_a_kernel(table)
        features = preparation.transform(table)
        features[:, np.isin(preparation.sources, find_recodings(preparation, features, labels))] = 0
        verified = as_text(ordered.suggested_label)
        known = np.where(ordered.is_checked, verified, as_text(ordered.given_label)).astype(object)
        copies = link_rows(features)
        members = pd.Series(copies).groupby(copies).indices
        twins = [known[members[copies[row]]] for row in chosen]
        nearest = _nearest(features, labels, copies, chosen)
        shown["nearest"] = [_tally(known[found]) for found in nearest]
        shown["duplicates"] = [
            _tally(same[same != known[row]]) for row, same in zip(chosen, twins, strict=True)
        ]
        others = classes.get_indexer(ordered.other_label.astype(object))
        against = _against(features, preparation, labels, others, chosen)
        shown["against"] = [
            "; ".join(_describe_cell(quoted, header, row, at) for at in columns)
            for row, columns in zip(chosen, against, strict=True)
        ]
    fingerprint = ordered.iloc[chosen].filter([FINGERPRINT])  # absent from a model of version 0.2.0
    if not isinstance(table, pd.DataFrame):
        return pd.concat([shown, fingerprint], axis=1)
    taken = {*shown, KEY, "row", ANSWER, FINGERPRINT}
    values = quoted.iloc[chosen].set_axis(shown.index)
    values = values.rename(columns=lambda name: f"X.{name}" if name in taken else name)
    return pd.concat([shown, values, fingerprint], axis=1)


def _check_unmoved(table: Any, issues: pd.DataFrame) -> None:
    """Refuse the same records in another order. Other columns, such as an identifier, may do."""
    if table.shape[0] != len(issues):
        raise ValueError(f"{OTHER_TABLE} It has {table.shape[0]} rows, and not {len(issues)}.")
    if FINGERPRINT in issues:
        now = pd.Series(fingerprints(table), issues.index)
        moved = now.isin(issues[FINGERPRINT]) & (now != issues[FINGERPRINT])
        if moved.any():
            raise ValueError(f"{OTHER_TABLE} Its row at position {moved.argmax()} has moved.")


def _positions_of(rows: Any, index: pd.Index) -> Indices:
    if isinstance(rows, pd.Series) and rows.dtype == bool:
        rows = rows.index[rows]
    if not isinstance(rows, pd.DataFrame):
        return locate(pd.Index(rows), index, "rows")
    if index.has_duplicates and "position" in rows:
        return rows.position.to_numpy()
    return locate(rows.index, index, "rows")


def _nearest(X: Floats, labels: Indices, copies: Indices, chosen: Indices) -> Iterator[Indices]:
    """Yield each chosen row's nearest rows, counting a set of copies once and its own never."""
    scaled = X * relevance(X, np.eye(labels.max() + 1)[labels], np.ones(len(X)))
    _, first = np.unique(copies, return_index=True)
    search = NearestNeighbors(n_neighbors=min(SHOWN + 1, len(first)), algorithm="brute")
    neighbours = search.fit(scaled[first]).kneighbors(scaled[chosen], return_distance=False)
    for row, found in zip(chosen, neighbours, strict=True):
        yield first[found[found != copies[row]]][:SHOWN]


def _against(
    X: Floats, preparation: Preparation, labels: Indices, others: Indices, chosen: Indices
) -> Iterator[Indices]:
    """Yield the columns that add most to the log-odds of each chosen row's other class.

    The odds are those of Gaussian classes with one variance for each feature.
    """
    one_hot = np.eye(labels.max() + 1)[labels]
    means = one_hot.T @ X / one_hot.sum(axis=0)[:, None]
    variance = X.var(axis=0) + 0.05  # so that a rare level cannot dominate
    for row in chosen:
        own = means[labels[row]]
        other = means[others[row]] if others[row] >= 0 else own
        terms = (X[row] - (own + other) / 2) * (other - own) / variance
        by_column = np.bincount(preparation.sources, terms)
        strongest = np.argsort(-by_column, kind="stable")[:SHOWN]
        yield strongest[by_column[strongest] > LEAST_EVIDENCE]


def _describe_cell(table: Any, header: list[str] | None, row: int, at: int) -> str:
    if not isinstance(table, pd.DataFrame):
        return name_of(header, at)
    value = table.iat[row, at]
    text = f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())
    return f"{name_of(header, at)} = {text if len(text) <= 24 else text[:23] + '…'}"


def _tally(labels: Any) -> str:
    return "; ".join(f"{label} ({count})" for label, count in Counter(labels).most_common())
