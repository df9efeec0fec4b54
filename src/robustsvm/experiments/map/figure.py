"""Drawing the map."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from robustsvm.experiments.map.gains import CELL_COLUMNS, paired_gains, split_columns

LONGEST_WORD = 8  # that fits above a column
MOST_NAMED_TABLES = 12
KERNELS = {"linear": "linear", "rbf": "Gaussian"}
DEEPEST_COLOUR = 15  # points of gain or loss


def plot_map(
    rows: pd.DataFrame,
    over: str = "hinge",
    *,
    methods: Sequence[str] | None = None,
    metric: str = "test_accuracy_pct",
    caption: bool = True,
    ax: Any = None,
) -> Any:
    """Draw :func:`paired_gains` as a grid, and return its axes. It needs matplotlib.

    Each line is one cell of the map. The first column is the score of the method ``over``, and
    the others are gains on it, starred if the 95% interval excludes zero. The last line is each
    method's *worst shortfall*: the most that it trails the best method, drawn or not, in any one
    cell. ``methods`` chooses and orders the other columns. A method that lacks some splits would be
    compared on other tables than its neighbours, so only the splits that all have are drawn.
    With ``caption``, a few lines under the grid say this, and name the tables and the kernel.
    """
    import matplotlib.pyplot as plt  # an extra, which reading RESULTS must not need

    names = _column_names(rows, over, methods)
    rows = _shared_splits(rows, names)
    gains = paired_gains(rows, over, metric=metric)
    cells = gains.index.droplevel("method").unique()
    grids = {part: gains[part].unstack().reindex(index=cells, columns=names) for part in gains}
    gain = grids["gain"]
    is_clear = (grids["low"] > 0) | (grids["high"] < 0)
    shortfall = gain.rsub(gains["gain"].unstack().max(axis=1).reindex(cells), axis=0).max()

    texts = gain.map("{:+z.1f}".format) + np.where(is_clear, "*", "")
    texts[over] = grids["mean"][over].map("{:.1f}".format)
    if ax is None:
        size = (max(2.7 + 0.54 * len(names), 5.5), (2.5 if caption else 1.5) + 0.235 * len(cells))
        _, ax = plt.subplots(figsize=size, layout="constrained")
    colours = np.vstack([gain, np.zeros(len(names))])
    is_percentage = metric.endswith("_pct")
    deepest = DEEPEST_COLOUR if is_percentage else np.nanmax(np.abs(colours)) or 1.0
    image = ax.imshow(colours, cmap="RdBu", vmin=-deepest, vmax=deepest, aspect="auto")
    key = ax.figure.colorbar(image, ax=ax, extend="both", fraction=0.03, pad=0.015, aspect=30)
    key.ax.tick_params(labelsize=8)
    key.set_label("gain, in points" if is_percentage else "gain", size=8.5)
    for (line, column), text in np.ndenumerate(texts.to_numpy()):
        is_dark = abs(colours[line, column]) > 0.6 * deepest
        _write(ax, line, column, text, "white" if is_dark else "black")
    for column, points in enumerate(shortfall):
        _write(ax, len(cells), column, f"{points:.1f}", "black")
    _label(ax, [*_cell_names(cells.to_frame()), "worst shortfall"], names)
    if caption:
        n_inches = ax.figure.get_figwidth() * ax.get_position(original=True).width
        text = fill(_caption(rows, over, metric), int(15 * n_inches))
        ax.set_xlabel(text, size=8, loc="right", multialignment="left", parse_math=False)
    return ax


def _caption(rows: pd.DataFrame, over: str, metric: str) -> str:
    measure = metric.replace("_pct", " (%)").replace("_", " ")
    tables = list(rows["dataset"].unique())
    named = ", ".join(tables[:MOST_NAMED_TABLES])
    if len(tables) > MOST_NAMED_TABLES:
        named += f" and {len(tables) - MOST_NAMED_TABLES} more"
    on_each_line = rows.groupby([column for column in CELL_COLUMNS if column in rows])["dataset"]
    if on_each_line.nunique().min() < len(tables):
        named += ", though some lines lack some of them"
    kernels = " and ".join(KERNELS[kernel] for kernel in rows["kernel"].unique())
    return (
        f"Tables: {named}. Kernel of the book's methods: {kernels}. Each line says how the "
        f"training rows were spoiled, if at all. The first column is the mean {measure} of "
        f"“{over}”, and each other column is a method's gain over it. A star marks a gain whose "
        "95% interval excludes zero. The worst shortfall is the most that a method trails the "
        f"best of all {rows['method'].nunique()} methods, on any line."
    )


def _column_names(rows: pd.DataFrame, over: str, methods: Sequence[str] | None) -> list[str]:
    known = list(rows["method"].unique())
    names = list(dict.fromkeys([over, *(known if methods is None else methods)]))
    unknown = [name for name in names if name not in known]
    if unknown:
        raise ValueError(f"There are no rows of the methods {unknown}. Choose from {known}.")
    return names


def _shared_splits(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Keep the splits that every named method has, and every method that has all of those."""
    marked = rows.assign(is_named=rows["method"].isin(names))
    shared = rows[marked.groupby(split_columns(rows))["is_named"].transform("sum") >= len(names)]
    if shared.empty:
        raise ValueError(f"The methods {names} have no split in common.")
    n_splits = shared.groupby("method")["method"].transform("size")
    return shared[n_splits == n_splits.max()]


def _cell_names(cells: pd.DataFrame) -> list[str]:
    """Name each cell's bad rows, and its kernel and size only if those vary."""
    varies = cells.nunique() > 1
    names = []
    for cell in cells.to_dict("records"):
        name = cell["kind"]
        if cell.get("distance", 1) != 1:
            name += f" ×{cell['distance']}"
        if cell["ratio"]:
            name += f", {cell['ratio']:.0%}"
        if varies.get("rows"):
            name = f"{cell['rows']:,} rows: {name}"
        if varies["kernel"]:
            name = f"{cell['kernel']}, {name}"
        names.append(name)
    return names


def _write(ax: Any, line: int, column: int, text: str, colour: str) -> None:
    weight = "bold" if text.endswith("*") else "normal"
    text = text.replace("-", "−")
    ax.text(column, line, text, ha="center", va="center", color=colour, size=8.5, weight=weight)


def _label(ax: Any, lines: list[str], columns: list[str]) -> None:
    headings = [fill(name, 7, break_long_words=False) for name in columns]
    style: dict[str, Any] = {"size": 8.5, "parse_math": False}  # names may hold $
    if max(len(word) for name in columns for word in name.split() or [""]) > LONGEST_WORD:
        headings = [fill(name, 20) for name in columns]
        style["rotation"] = 90
    ax.set_xticks(range(len(columns)), headings, **style)
    ax.set_yticks(range(len(lines)), lines, size=9)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.axhline(len(lines) - 1.5, color="black", linewidth=0.8)
    ax.axvline(0.5, color="black", linewidth=0.8)
