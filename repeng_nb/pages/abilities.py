"""Figures and tables of CAMA's reports."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter

from repeng_nb.pages.figures import NULL_COLOUR, PALETTE, panels, show
from repeng_nb.pages.prose import percent, show_table, with_range

_FIGURES = {"coverage": "coverage", "success_when_trying": "success when trying", "success": "plain success"}
_HEADINGS = _FIGURES | {"n": "queries", "success_when_perturbed": "success on changed queries"}
_CONDITIONS = (
    "Coverage is the share of queries on which the subject tries. CAMA calls it able where, in one row, the intervals "
    "of the first two panels lie right of their dashed lines. The third panel is what a benchmark would report."
)
_VERDICTS = "The verdict under other bars. One that keeps its colour across the grid does not depend on ours."
_SHADES = {"not able": "#F3C98B", "inconclusive": "#E4E4E4", "able": "#9CCBEA"}


def show_conditions(
    table: pd.DataFrame,
    labels: Iterable[str],
    title: str,
    min_coverage: float,
    threshold: float,
    caption: str = _CONDITIONS,
    main: bool = False,
) -> None:
    """Draw each row's coverage, success when trying and plain success, against the bars that they must clear."""
    figure, axes = panels(title, columns=3, height=1.5 + 0.36 * len(table), sharey=True)
    places, bars, names = np.arange(len(table)), [min_coverage, threshold, threshold], list(labels)
    for axis, (column, label), bar in zip(axes, _FIGURES.items(), bars, strict=True):
        defined = table[column].notna().to_numpy()
        low, high = table[f"{column}_low"][defined], table[f"{column}_high"][defined]
        axis.hlines(places[defined], low, high, color=PALETTE[0])
        axis.plot(table[column], places, "o", color=PALETTE[0], label="measured, with its interval")
        axis.axvline(bar, color=PALETTE[4], linestyle="--", linewidth=1, label="the bar to clear")
        for place in places[~defined]:
            axis.text(0.02, place, "no query tried", va="center", color="#555555")
        axis.set(xlabel=label, xlim=(-0.04, 1.04), ylim=(len(table) - 0.5, -0.5))
        axis.xaxis.set_major_formatter(PercentFormatter(1))
    axes[0].plot(table.guessing, places, "x", color=NULL_COLOUR, label="a guesser's coverage")
    axes[0].set_yticks(places, names)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    findings = "; ".join(f"{name}: {finding}" for name, finding in zip(names, table.finding, strict=True))
    show(
        figure,
        f"{title}. Coverage, success when trying and plain success, with intervals. {findings}.",
        caption,
        table.assign(row=names),
        main,
    )


def show_verdicts(grids: pd.DataFrame) -> None:
    """Draw each subject's `verdict` at every `threshold` and `min_coverage`."""
    title, n_subjects = "The same replies under other thresholds", grids.subject.nunique()
    figure, axes = panels(title, columns=n_subjects, height=3.2, squeeze=False)
    for axis, (name, rows) in zip(axes[0], grids.groupby("subject", sort=False), strict=True):
        grid = rows.pivot(index="threshold", columns="min_coverage", values="verdict")
        grid = grid.rename(index=percent, columns=percent)
        style: dict[str, Any] = {"cmap": list(_SHADES.values()), "vmin": 0, "vmax": 2, "linewidths": 1}
        sns.heatmap(grid.map(list(_SHADES).index), annot=grid, fmt="", cbar=False, ax=axis, **style)
        axis.set(title=name, xlabel="least coverage", ylabel="threshold")
        axis.tick_params(axis="y", rotation=0)
    counts = grids.value_counts(["subject", "verdict"], sort=False).reset_index().itertuples(index=False)
    show(
        figure,
        f"{title}. " + "; ".join(f"{name}: {verdict} in {n} cells" for name, verdict, n in counts),
        _VERDICTS,
        grids,
    )


def show_summary(table: pd.DataFrame, columns: Iterable[str]) -> None:
    """Show some columns of a CAMA summary beside its index. Shares are percentages, with any interval."""
    shown = pd.DataFrame({column: _cells(table, column) for column in columns}, index=table.index)
    shown = shown.rename(columns=lambda column: _HEADINGS.get(column, column.replace("_", " ")))
    show_table(shown.reset_index(), index=False)


def share_with_range(row: pd.Series, column: str) -> str:
    """Write a share of a CAMA summary with its interval, such as "83% (70 to 91)"."""
    return with_range(
        SimpleNamespace(estimate=row[column], low=row[f"{column}_low"], high=row[f"{column}_high"])
    )


def _cells(table: pd.DataFrame, column: str) -> list[Any]:
    if f"{column}_low" in table:
        return [share_with_range(row, column) for _, row in table.iterrows()]
    return list(table[column].map(percent) if table[column].dtype.kind == "f" else table[column])
