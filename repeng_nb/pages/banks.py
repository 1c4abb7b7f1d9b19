"""Showing a selected result beside the random-search baseline. Tables are those of `rank_test`, or empty."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from repeng_nb.pages.figures import NULL_COLOUR, PALETTE
from repeng_nb.pages.prose import percent
from repeng_nb.pages.results import draw_nothing, known, nulls_of, one, show_cells


def against_banks(table: pd.DataFrame, **values: Any) -> str:
    """End a sentence with what the same selection gives among random directions.

    Parameters
    ----------
    table : DataFrame
        From `compare_with_banks`.
    **values
        As for `one`.

    Returns
    -------
    str
        Such as "where random search gets 77.4% (75.1 to 79.0 over 39 runs)".
    """
    runs = None if table.empty else known(table, values).query("source == 'random' and n_banks > 0")
    if runs is None or runs.empty:
        return "with no random-search baseline to set beside it"
    return f"where random search gets {_cell(runs.iloc[0])}"


def show_banks(table: pd.DataFrame, index: list[str]) -> None:
    """Show each real value beside the median control run, and the range of the runs.

    Parameters
    ----------
    table : DataFrame
        From `compare_with_banks`.
    index : list of str
        The columns that name a row.
    """
    if not table.empty:
        show_cells(table, [_cell(row) for row in table.itertuples()], index, "source", "control runs")


def draw_banks(ax: Axes, table: pd.DataFrame, **values: Any) -> None:
    """Draw a dot for each control run and a line at the real value, all in percent."""
    if table.empty or pd.isna(real := one(table, **values).estimate):
        return draw_nothing(ax)
    nulls = nulls_of(known(table, values))
    for height, banks in enumerate(nulls.banks):
        heights = height + np.linspace(-0.25, 0.25, len(banks))
        ax.scatter(
            100 * np.asarray(banks), heights, s=7, color=NULL_COLOUR, linewidths=0, label="a control run"
        )
    ax.axvline(100 * real, color=PALETTE[0], linewidth=1.8, label="the probes")
    if pd.Series(np.concatenate([[real], *nulls.banks])).nunique() == 1:  # no spread to scale the axis by
        ax.set_xlim(min(0, 100 * real) - 3, max(1, real) * 100 + 3)
    ax.set_yticks([])
    ax.set_ylim(len(nulls) - 0.5, -0.5)
    return None


def _cell(row: Any) -> str:
    if not row.n_banks:
        return percent(row.estimate, 1)
    low, high = (percent(end(row.banks), 1).removesuffix("%") for end in (np.nanmin, np.nanmax))
    runs = f"{row.n_banks} of {len(row.banks)}" if row.n_banks < len(row.banks) else row.n_banks
    return f"{percent(row.estimate, 1)} ({low} to {high} over {runs} runs)"
