"""Putting any classifier on the map, beside the stored ones."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from robustsvm import experiments
from robustsvm._utils.validation import check_choice
from robustsvm.experiments.map.own_tables import as_list, own_splits, read_tables
from robustsvm.experiments.map.rivals import book_methods
from robustsvm.experiments.map.splits import REAL_TABLES, Split, all_splits, load
from robustsvm.experiments.map.trial import try_methods

SPLIT_COLUMNS = list(Split._fields)


def benchmark(
    methods: Mapping[str, Any],
    *,
    kernel: str = "linear",
    scaler: str = "robust",
    tables: Iterable[str] | Mapping[str, tuple[ArrayLike, ArrayLike]] = REAL_TABLES,
    kinds: Iterable[str] | None = None,
    ratios: Iterable[float] | None = None,
    distances: Iterable[int] | None = None,
    sizes: Iterable[int] | None = None,
    seeds: Iterable[int] | None = None,
    stored: bool = True,
    rivals: Sequence[str] | bool = False,
    n_jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run classifiers on the map's splits or on your own tables, and return a row for each fit.

    Some training rows are spoiled, and then all are scaled. Each method is cloned and fitted
    to them, with labels 0, 1 and so on, and is tested on sound rows. A ``random_state`` of None
    becomes the split's seed, in a splitter of folds too. A method that did not converge is named
    in a ``ConvergenceWarning``.
    Nothing is cached or written, so every call fits every method again.

    Parameters
    ----------
    methods : dict of str to estimator
        Any scikit-learn classifiers, pipelines or searches, under names of your choice. One
        that has the name of a book's method takes that method's place.
    kernel : {"linear", "rbf"}, default="linear"
        Which half of the map: the kernel of the stored methods, and of the ``SVC`` that the
        safest and the harmful flips are aimed at. Your methods keep their own kernels.
    scaler : {"robust", "standard"}, default="robust"
        The scaler before each of your methods. All but three of the book's methods have
        ``RobustScaler``. "hinge", "ranks" and "cap 2, usual scaler" have ``StandardScaler``.
    tables : list of str, or dict of str to (X, y), default=the twelve real tables
        "Long-Servedio" is on the linear half too. A dictionary gives your own tables: dense
        numbers, with sound labels of any number of classes.
    kinds : list of str, optional
        Kinds of :func:`~robustsvm.datasets.contaminate`, or "none". On the book's tables, this and
        the next four arguments choose among the map's splits, and None keeps them all. Your own
        tables take any values, and for them None means every kind that suits the table. A
        kind that flips labels of one class suits it only if five of that class's rows stay right.
    ratios : list of float, optional
        Shares of bad rows. For your own tables the default is 0.15.
    distances : list of float, optional
        How far the bad rows move, which is 1 for the kinds that move no row.
    sizes : list of int, optional
        Numbers of training rows. For your own tables the default is two thirds of the smallest
        table, but at most 1,000.
    seeds : list of int, optional
        Which random splits to run. The default is 0 to 4.
    stored : bool, default=True
        Whether to include the stored methods' rows for the same splits. Your own tables have none.
    rivals : list of str or bool, default=False
        The book's methods to fit afresh on these splits, such as ``["hinge", "ramp, cap 2"]``, or
        True for all of them. They then take the stored rows' place.
    n_jobs : int, optional
        The number of processes, as in scikit-learn. Each fit has one thread.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    rows : DataFrame
        One row for each split and method, with the columns of ``contamination.csv``. ``time_s``
        is the processor time of ``fit``; the stored times are from our machine. ``on_edge`` is
        True where a search chose the least or the greatest ``C`` or ``gamma`` that it tried.
    """
    from tqdm import tqdm  # an extra, which reading RESULTS must not need

    _check_methods(methods)
    check_choice("scaler", scaler, ["robust", "standard"])
    if scaler == "robust":  # the rows come standardised
        methods = {name: make_pipeline(RobustScaler(), each) for name, each in methods.items()}
    wanted: dict[str, Any] = {
        "kernel": [kernel],
        "dataset": tables,
        "kind": kinds,
        "ratio": ratios,
        "distance": distances,
        "rows": sizes,
        "seed": seeds,
    }
    # A generator can be read only once.
    wanted = {name: None if values is None else as_list(values) for name, values in wanted.items()}
    is_own = isinstance(tables, Mapping)
    data = read_tables(tables) if isinstance(tables, Mapping) else {}
    splits = own_splits(data, wanted) if is_own else _select(wanted)
    earlier = _stored_rows(splits, methods) if stored and not (is_own or rivals) else None

    rivals = rivals if isinstance(rivals, bool) else as_list(rivals)

    def task(split: Split) -> Any:
        table = data.get(split.dataset) or load(split.dataset)
        fitted = _rivals(rivals, split, table[0].shape[1]) | dict(methods)
        return delayed(try_methods)(fitted, split, table)

    results = Parallel(n_jobs, return_as="generator")([task(split) for split in splits])
    shown = tqdm(results, total=len(splits), unit="split", disable=not progress)
    fresh = pd.DataFrame([row for rows in shown for row in rows])
    fresh["C"] = pd.to_numeric(fresh["C"], errors="coerce")
    fresh["support_vectors"] = fresh["support_vectors"].astype(float)
    for name, n_splits in fresh.method[~fresh.converged].value_counts().items():
        warnings.warn(
            f"The method {name!r} did not converge on {n_splits} of {len(splits)} splits, so its "
            "scores may be too low.",
            ConvergenceWarning,
            stacklevel=2,
        )
    if earlier is None:
        return fresh
    rows = pd.concat([earlier, fresh], ignore_index=True)
    _warn_of_other_splits(rows)
    return rows


def _rivals(names: Sequence[str] | bool, split: Split, n_features: int) -> dict[str, Any]:
    known = book_methods(split.kernel, n_features) if names else {}
    chosen = list(known) if isinstance(names, bool) else names
    if not set(chosen) <= set(known):
        raise ValueError(f"rivals must be among {list(known)}.")
    return {name: known[name] for name in chosen}


def _check_methods(methods: Mapping[str, Any]) -> None:
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError('methods must name at least one classifier, as in {"mine": SVC()}.')
    for name, method in methods.items():
        if not isinstance(name, str):
            raise ValueError(f"A method's name must be text, got {name!r}.")
        is_estimator = hasattr(method, "fit") and hasattr(method, "get_params")
        if isinstance(method, type) or not is_estimator:
            raise ValueError(
                f"The method {name!r} must be a scikit-learn estimator, such as SVC(), "
                f"but is {method!r}."
            )


def _select(wanted: dict[str, Any]) -> list[Split]:
    """Narrow the map one column at a time, so that an error can list what is left to choose."""
    splits = all_splits()
    narrowed_by: list[str] = []
    for column, values in wanted.items():
        if values is None:
            continue
        if not all(map(np.isscalar, values)):
            raise ValueError(
                f"Each {column} must be a name or a number. Give your own tables as a dictionary: "
                'tables={"mine": (X, y)}.'
            )
        known = list(dict.fromkeys(getattr(split, column) for split in splits))
        unknown = [value for value in values if value not in known]
        if unknown or not values:
            where = f" for this choice of {', '.join(narrowed_by)}" if narrowed_by else ""
            raise ValueError(f"The map has no {column} {unknown}{where}. Choose from {known}.")
        splits = [split for split in splits if getattr(split, column) in values]
        narrowed_by.append(column)
    return splits


def _stored_rows(splits: list[Split], methods: Mapping[str, Any]) -> pd.DataFrame:
    rows = pd.read_csv(experiments.RESULTS / "contamination.csv")
    return rows[~rows["method"].isin(list(methods))].merge(pd.DataFrame(splits), on=SPLIT_COLUMNS)


def _warn_of_other_splits(rows: pd.DataFrame) -> None:
    n_versions = rows.groupby(SPLIT_COLUMNS)["checksum"].nunique()
    n_changed = (n_versions > 1).sum()
    if n_changed:
        warnings.warn(
            f"On {n_changed} of {len(n_versions)} splits, this installation drew or spoiled other "
            "rows than the stored run did, so the methods are not exactly paired there. The "
            "column 'checksum' tells which.",
            stacklevel=3,
        )
