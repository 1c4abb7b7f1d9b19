"""Figures and tables of CAMA's reports."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from repeng_nb.pages.figures import NULL_COLOUR, PALETTE, panels, show
from repeng_nb.pages.prose import percent, show_table, with_range

_FIGURES = {"success": "plain success", "coverage": "coverage", "success_when_trying": "success when trying"}
_HEADINGS = _FIGURES | {"n": "queries", "success_when_perturbed": "success on changed queries"}
_CONDITIONS = (
    "The first panel is what a benchmark would report. Coverage is the share of queries on which the model tries. "
    "CAMA calls it able where the intervals of the other two panels lie right of their dashed lines."
)


def show_conditions(
    table: pd.DataFrame,
    labels: Iterable[str],
    title: str,
    min_coverage: float,
    threshold: float,
    caption: str = _CONDITIONS,
    main: bool = False,
) -> None:
    """Draw each row's plain success, coverage and success when trying, against the bars that they must clear."""
    figure, axes = panels(title, columns=3, height=1.5 + 0.36 * len(table), sharey=True)
    places, bars, names = np.arange(len(table)), [threshold, min_coverage, threshold], list(labels)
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
    axes[1].plot(table.guessing, places, "x", color=NULL_COLOUR, label="a guesser's coverage")
    axes[0].set_yticks(places, names)
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    plotted = [f"{column}{end}" for column in _FIGURES for end in ("", "_low", "_high")]
    findings = "; ".join(f"{name}: {finding}" for name, finding in zip(names, table.finding, strict=True))
    show(
        figure,
        f"{title}. Plain success, coverage and success when trying, with intervals. {findings}.",
        caption,
        table.assign(row=names)[["row", *plotted, "guessing"]],
        main,
    )


def show_verdicts(summary: pd.Series) -> None:
    """Show the three accounts' verdicts with their reasons, from a row of a report's `summary`."""
    rows = [
        (account, summary[account], summary[f"why_{account}"]) for account in ("naive", "orthodox", "CAMA")
    ]
    show_table(pd.DataFrame(rows, columns=["account", "verdict", "because"]), index=False)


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
