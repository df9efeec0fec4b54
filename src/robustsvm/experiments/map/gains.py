"""Paired differences between methods, with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from robustsvm.experiments.map.splits import Split

CELL_COLUMNS = ("kernel", "rows", "kind", "ratio", "distance")


def paired_gains(
    rows: pd.DataFrame,
    over: str = "hinge",
    *,
    by: str | Sequence[str] | None = None,
    metric: str = "test_accuracy_pct",
) -> pd.DataFrame:
    """Return each method's mean gain over another on the same splits, with a 95% interval.

    Differences are averaged within each table first, and the interval is Student's over the
    tables, so it speaks of other tables like these. For a single table it is over the seeds.

    Parameters
    ----------
    rows : DataFrame
        What :func:`benchmark` returns, or the rows of ``contamination.csv``, or some of them.
    over : str, default="hinge"
        The method to compare with.
    by : str or list of str, optional
        The columns to keep apart. The others are pooled, and ``[]`` pools everything. None keeps
        every cell of the map apart: kernel, rows, kind, ratio and distance.
    metric : str, default="test_accuracy_pct"
        The column to compare.

    Returns
    -------
    gains : DataFrame
        Indexed by ``by`` and the method. ``mean`` is the method's own score, ``gain`` its lead,
        and ``low`` and ``high`` bound that. One table with one seed has no interval, and two or
        three tables give a very wide one. ``wins`` and ``losses`` count the splits on which the
        method was ahead and behind.
    """
    if by is None:
        by = [column for column in CELL_COLUMNS if column in rows]  # 0.2.0's rows lack two
    groups = [by] if isinstance(by, str) else list(by)
    missing = {"dataset", "seed", "method", metric, *groups} - set(rows.columns)
    if missing:
        raise ValueError(f"rows lacks the columns {sorted(missing)}.")

    pairs = _pair(rows, over, metric)
    index = [*groups, "method"]
    summaries = pairs.groupby(index, sort=False)[["dataset", "seed", "score", "gain"]]
    return summaries.apply(_summarise).astype({"wins": int, "losses": int})


def split_columns(rows: pd.DataFrame) -> list[str]:
    return [column for column in Split._fields if column in rows]


def _pair(rows: pd.DataFrame, over: str, metric: str) -> pd.DataFrame:
    """Give each row its score, and its lead over the other method's on the same split."""
    methods = list(rows["method"].unique())
    if over not in methods:
        raise ValueError(f"There are no rows of the method {over!r}. Choose from {methods}.")
    split = split_columns(rows)
    if rows.duplicated([*split, "method"]).any():
        raise ValueError(
            "A method has several rows for one split. Give each version of it its own name, "
            "and take the stored rows only once."
        )
    scored = rows.assign(score=rows[metric]).dropna(subset="score")
    baseline = scored.loc[scored["method"] == over, [*split, "score"]]
    if baseline.empty:
        raise ValueError(f"The method {over!r} has no {metric}.")
    pairs = scored.merge(baseline, on=split, suffixes=("", "_of_baseline"))
    return pairs.assign(gain=pairs["score"] - pairs["score_of_baseline"])


def _summarise(pairs: pd.DataFrame) -> pd.Series:
    unit = "dataset" if pairs["dataset"].nunique() > 1 else "seed"
    means = pairs.groupby(unit)[["score", "gain"]].mean()
    gain = means["gain"].mean()
    reach = np.nan
    if len(means) > 1:
        reach = stats.t.ppf(0.975, len(means) - 1) * means["gain"].sem()
    summary = {
        "mean": means["score"].mean(),
        "gain": gain,
        "low": gain - reach,
        "high": gain + reach,
        "wins": (pairs["gain"] > 0).sum(),
        "losses": (pairs["gain"] < 0).sum(),
    }
    return pd.Series(summary)
