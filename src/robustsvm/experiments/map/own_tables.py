"""The reader's own tables, and the splits of them that `benchmark` runs."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from robustsvm._utils.typing import Floats, Indices
from robustsvm._utils.validation import check_choice, check_labels_present, typed_labels
from robustsvm.datasets.contamination import KINDS, TWO_CLASS_KINDS
from robustsvm.experiments.map.splits import N_SEEDS, USUAL_DISTANCE, Split
from robustsvm.tables.labelled import check_alignment

Tables = dict[str, tuple[Floats, Indices]]

MOST_ROWS = 1000
LEAST_SOUND_ROWS = 5  # of a class, so that every fold of a search has some


def as_list(choice: Any) -> list[Any]:
    return [choice] if np.isscalar(choice) else list(choice)


def read_tables(tables: Mapping[str, Any]) -> Tables:
    if not tables:
        raise ValueError('tables must hold at least one, as in {"mine": (X, y)}.')
    read = {}
    for name, table in tables.items():
        if not (isinstance(name, str) and isinstance(table, tuple | list) and len(table) == 2):
            raise ValueError(
                f"The table {name!r} must be a pair (X, y), under a name that is text."
            )
        if isinstance(table[0], pd.DataFrame):
            check_alignment(table[0].index, table[1], "y")
        try:
            check_labels_present(table[1])
            X, y = check_X_y(table[0], typed_labels(table[1]), dtype=np.float64)
            check_classification_targets(y)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The table {name!r} needs numbers and classes: {error}") from None
        read[name] = (X, y)
    return read


def own_splits(tables: Tables, wanted: dict[str, Any]) -> list[Split]:
    """List a split for each combination of the ``wanted`` values, or of the usual ones."""

    def chosen(column: str, usual: Any) -> list[Any]:
        return as_list(usual) if wanted[column] is None else wanted[column]

    (kernel,) = wanted["kernel"]
    check_choice("kernel", kernel, ["linear", "rbf"])
    n_rows = min(len(y) for _, y in tables.values())
    splits = []
    for name, (_, y) in tables.items():
        has_two = len(np.unique(y)) == 2
        suitable = ["none", *(kind for kind in KINDS if has_two or kind not in TWO_CLASS_KINDS)]
        for rows, kind, ratio, distance, seed in product(
            chosen("rows", min(2 * n_rows // 3, MOST_ROWS)),
            chosen("kind", suitable),
            chosen("ratio", 0.15),
            chosen("distance", [None]),
            chosen("seed", range(N_SEEDS)),
        ):
            check_choice(f"The kind for the table {name!r}", kind, suitable)
            if wanted["kind"] is None and not _leaves_its_class(kind, ratio, rows, y):
                continue
            if kind == "none" or ratio == 0:
                splits.append(Split(name, kernel, rows, "none", 0.0, 1, seed))
            else:
                moved = distance or USUAL_DISTANCE[kind] if kind in USUAL_DISTANCE else 1
                splits.append(Split(name, kernel, rows, kind, ratio, moved, seed))
    if not splits:
        raise ValueError("Each of kinds, ratios, distances, sizes and seeds needs a value.")
    return list(dict.fromkeys(splits))


def _leaves_its_class(kind: str, ratio: float, n_rows: int, y: Indices) -> bool:
    """Tell whether a kind that flips the labels of one class leaves enough of them."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    share = {"smaller class": shares.min(), "larger class": shares.max(), "cluster": shares.max()}
    return kind not in share or (share[kind] - ratio) * n_rows >= LEAST_SOUND_ROWS
