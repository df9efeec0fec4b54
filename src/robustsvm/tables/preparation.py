"""From a table as it comes to features that a model can use."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, gen_batches

from robustsvm._utils.typing import Floats, Indices, Matrix
from robustsvm._utils.validation import warn
from robustsvm.tables import categories, words
from robustsvm.tables.cells import Column, as_pandas, as_table, as_text, header_of, name_of
from robustsvm.tables.kinds import is_identifier, kind_of
from robustsvm.tables.quantities import read_quantities
from robustsvm.tables.scaling import Scaler, fit_scales

MOST_LEVELS = 1000  # a kernel's categories or words from one column, or sparse columns
LEVEL_ENTRIES = 3 * 10**7  # a long table gets fewer levels, to keep their features this small
NARROW = 200  # a sparse matrix with no more columns is read as an ordinary table
BATCH_ENTRIES = 10**6
QUANTITIES = ("numbers", "dates")


@dataclass(frozen=True)
class Preparation:
    """What fit learnt about a table, as plain data. Each column's features follow the last's."""

    width: int
    header: list[str] | None  # None if the columns had no names
    columns: list[Column]  # those that are used

    @cached_property
    def sources(self) -> Indices:
        """The position of the column that each feature comes from."""
        positions = [column["position"] for column in self.columns]
        return np.repeat(positions, [n_features(column) for column in self.columns])

    def transform(self, X: Any) -> Floats:
        return self._features(self._checked(X))

    @property
    def has_words(self) -> bool:
        """Whether the table has free text or is a wide sparse matrix, which suit a linear model."""
        return any(column["kind"] in ("text", "sparse") for column in self.columns)

    def sparse_transform(self, X: Any) -> Matrix:
        if self.columns[0]["kind"] == "sparse" and sparse.issparse(X):
            kept = check_array(self._checked(X), "csr", input_name="X")[:, self.sources]
            return sparse.csr_array(kept) @ sparse.diags_array(1.0 / self._sparse_scales)
        return sparse.vstack([sparse.csr_array(part) for part in self.batches(X)], format="csr")

    def for_a_kernel(self, X: Any) -> "Preparation":
        """Keep only the commonest words, or the sparse columns that vary most."""
        if self.columns[0]["kind"] == "sparse":
            features = self.sparse_transform(X)
            variance = features.power(2).mean(axis=0) - features.mean(axis=0) ** 2
            most = int(np.clip(LEVEL_ENTRIES / X.shape[0], NARROW, MOST_LEVELS))
            kept = np.sort(np.argsort(-variance, kind="stable")[:most])
            return replace(self, columns=[self.columns[index] for index in kept])
        most = _most_levels(X.shape[0], self.columns)
        return replace(self, columns=[words.commonest_words(each, most) for each in self.columns])

    def without(self, positions: list[int]) -> "Preparation":
        kept = [column for column in self.columns if column["position"] not in positions]
        return replace(self, columns=kept)

    def batches(self, X: Any) -> Iterator[Floats]:
        """Yield the features of a few rows at a time."""
        X = self._checked(X)
        size = 1 + BATCH_ENTRIES // len(self.sources)
        if X.shape[0] <= size:  # slicing a frame is much of the cost of one row
            yield self._features(X)
            return
        for rows in gen_batches(X.shape[0], size):
            yield self._features(X[rows] if sparse.issparse(X) else X.iloc[rows])

    def _checked(self, X: Any) -> Any:
        X = as_pandas(X)
        if self.header and isinstance(X, pd.DataFrame) and header_of(X) != self.header:
            raise ValueError(
                f"X must have the columns that fit saw, in the same order: {self.header}."
            )
        X = as_table(X)
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, but fit saw {self.width}.")
        return X

    @cached_property
    def _scaler(self) -> Scaler:
        return Scaler([column for column in self.columns if column["kind"] in QUANTITIES])

    @cached_property
    def _sparse_scales(self) -> Floats:
        return np.array([column["scale"] for column in self.columns])

    def _features(self, X: Any) -> Floats:
        if self.columns[0]["kind"] == "sparse":
            kept = X[:, self.sources].toarray() if sparse.issparse(X) else X.iloc[:, self.sources]
            return check_array(kept, input_name="X") / self._sparse_scales
        frame = pd.DataFrame(X.toarray()) if sparse.issparse(X) else X
        features = np.zeros((len(frame), len(self.sources)))
        self._encode_quantities(frame, features)
        self._encode_texts(frame, features)
        return features

    def _encode_quantities(self, frame: pd.DataFrame, features: Floats) -> None:
        scaler = self._scaler
        numbers = read_quantities(frame, scaler.scales, scaler.positions, self.header)
        starts = self.sources.searchsorted(scaler.positions)
        features[:, starts] = scaler(numbers)
        features[:, starts[scaler.marked] + 1] = np.isnan(numbers[:, scaler.marked])
        for column in scaler.out_of_range(numbers):
            if column["kind"] == "numbers":  # dates do move on
                warn(
                    f"Column {name_of(self.header, column['position'])!r} lies far from the values "
                    f"that fit saw, which were near {column['median']:g}. Check its unit."
                )

    def _encode_texts(self, frame: pd.DataFrame, features: Floats) -> None:
        columns = [column for column in self.columns if column["kind"] not in QUANTITIES]
        positions = [column["position"] for column in columns]
        cells = frame.take(positions, axis=1).to_numpy(object)
        for column, at, values in zip(columns, positions, cells.T, strict=True):
            name = name_of(self.header, at)
            start, stop = self.sources.searchsorted([at, at + 1])
            out = features[:, start:stop]
            if column["kind"] == "text":
                words.encode_words(name, as_text(values), column, out)
            else:
                categories.encode_categories(name, as_text(values), column, out)

    def __reduce__(self) -> tuple[Any, ...]:
        return Preparation, (self.width, self.header, self.columns)  # without the caches


def n_features(column: Column) -> int:
    if column["kind"] == "categories":
        return len(column["levels"]) + column["pools_rest"]
    if column["kind"] == "text":
        return len(column["words"])
    return 1 + column.get("marks_gaps", 0)


def fit_preparation(X: Any, header: list[str] | None, labels: Indices | None = None) -> Preparation:
    """Learn each column's kind and scale. Leave out constants and identifiers.

    The ``labels`` only help to tell whether two spellings of a category mean the same.
    """
    if not sparse.issparse(X):
        columns = _fit_frame(X, header, labels)
    elif X.shape[1] <= NARROW:
        columns = _fit_frame(pd.DataFrame(X.toarray()), None, labels)
    else:
        columns = _fit_sparse(X)
    columns = [column for column in columns if n_features(column)]
    columns.sort(key=lambda column: column["position"])
    return Preparation(X.shape[1], header, columns)


def _fit_frame(X: pd.DataFrame, header: list[str] | None, labels: Indices | None) -> list[Column]:
    quantities: list[Column] = []
    texts: list[Column] = []
    for at, dtype in enumerate(X.dtypes.tolist()):
        if dtype.kind in "biufm":
            quantities.append({"position": at, "kind": "numbers", "unit": ""})
        elif found := kind_of(name_of(header, at), X.iloc[:, at]):
            group = quantities if found["kind"] in QUANTITIES else texts
            group.append({"position": at, **found})
    return _fit_quantities(X, quantities, header) + _fit_texts(X, texts, header, labels)


def _fit_quantities(
    frame: pd.DataFrame, columns: list[Column], header: list[str] | None
) -> list[Column]:
    """Scale the numbers and dates that vary, if only by their gaps, and are not identifiers."""
    positions = np.array([column["position"] for column in columns], dtype=np.intp)
    numbers = read_quantities(frame, columns, positions, header, quiet=True)
    gaps = np.isnan(numbers)
    used = np.fmin.reduce(numbers) < np.fmax.reduce(numbers)
    used |= gaps.any(axis=0) & ~gaps.all(axis=0)
    if header:
        dtypes = frame.dtypes.tolist()
        for index in np.flatnonzero(used).tolist():
            at = positions[index]
            if columns[index].get("unit") == "" and dtypes[at].kind != "m":
                floats = dtypes[at].kind == "f" and not gaps[:, index].any()  # a gap makes floats
                used[index] = not is_identifier(header[at], numbers[:, index], floats)
    # Among whole numbers that reach the hundreds, a later 1.550 will mean 1550.
    whole = np.all(gaps | (np.floor(numbers) == numbers), axis=0)
    whole &= np.fmax.reduce(np.abs(numbers)) >= 100
    for index, column in enumerate(columns):
        if column["kind"] == "numbers":
            column["whole"] = bool(whole[index])
    return fit_scales(numbers[:, used], list(compress(columns, used)))


def _fit_texts(
    frame: pd.DataFrame, columns: list[Column], header: list[str] | None, labels: Indices | None
) -> list[Column]:
    """List the words of free text, and the common values of categories."""
    most = _most_levels(len(frame), columns)
    fitted = []
    for column in columns:
        name = name_of(header, column["position"])
        series = frame.iloc[:, column["position"]]
        texts = as_text(series.to_numpy(object))
        if column["kind"] == "text":
            fitted.append(column | words.fit_words(name, texts, "codes" in column))
            continue
        levels = categories.fit_categories(name, texts, labels, series.dtype == "category", most)
        if levels:
            fitted.append(column | levels)
    return fitted


def _most_levels(n_rows: int, columns: list[Column]) -> int:
    n_with_levels = sum(column["kind"] not in QUANTITIES for column in columns)
    return int(np.clip(LEVEL_ENTRIES / (n_rows * max(n_with_levels, 1)), 30, MOST_LEVELS))


def _fit_sparse(X: Any) -> list[Column]:
    """Keep the columns that vary, within [-1, 1]. Standardising would inflate rare ones."""
    X = sparse.csr_array(check_array(X, "csr", input_name="X"))
    highest = X.max(axis=0).toarray()
    lowest = X.min(axis=0).toarray()
    # A power of two, since a model file must not give one row's exact value.
    scale = 2.0 ** np.ceil(np.log2(np.maximum(np.maximum(highest, -lowest), 1.0)))
    kept = np.flatnonzero(highest > lowest).tolist()
    return [{"position": at, "kind": "sparse", "scale": float(scale[at])} for at in kept]
