"""Showing a result among its control runs, or banks. Tables are those of `rank_test`, or empty if there are none."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from repeng_nb.pages.figures import NULL_COLOUR, PALETTE
from repeng_nb.pages.prose import listed, percent
from repeng_nb.pages.results import draw_nothing, known, nulls_of, one, show_cells

LEVEL = 0.05


def beats_banks(table: pd.DataFrame, **values: Any) -> bool:
    """Say whether a result is above the nulls: whether p is 0.05 or less against each kind of control run.

    Parameters
    ----------
    table : DataFrame
        From `compare_with_banks`.
    **values
        As for `one`.

    Returns
    -------
    bool
    """
    return (
        not table.empty and "p" in table and bool(nulls_of(known(table, values)).p.max(skipna=False) <= LEVEL)
    )


def against_banks(table: pd.DataFrame, **values: Any) -> str:
    """End a sentence with how a result stands to the control runs.

    Parameters
    ----------
    table, **values
        As for `beats_banks`.

    Returns
    -------
    str
        Such as "which is above the nulls (p ≤ 0.05 against each)".
    """
    if table.empty or "p" not in table:
        return "which has not been tested against control runs in this study"
    nulls = nulls_of(known(table, values))
    if not (nulls.n_banks > 0).all() or nulls.p.isna().all():
        return "which cannot be compared with the nulls"
    if beats_banks(table, **values):
        return f"which is above the nulls (p ≤ {nulls.p.max():.2g} against each)"
    unbeaten = nulls[nulls.p > LEVEL]
    p_values = ", ".join(f"{p:.2g}" for p in unbeaten.p)
    return f"which is not shown to be above {listed(unbeaten.source, 'or')} (p = {p_values})"


def replicates(result: pd.Series, posts: float, banks: pd.DataFrame, **values: Any) -> str:
    """Say in words whether a result reaches the post's figure, within its interval, and is above the nulls."""
    if pd.isna(result.estimate):
        return "Cannot tell."
    if result.high < posts:
        return "No."
    if banks.empty:
        return "Not tested against chance."
    if not beats_banks(banks, **values):
        return "Not beyond chance."
    # An interval can reach the post's figure by its width alone.
    return "Yes." if result.low >= posts / 2 else "Cannot tell at this size."


def show_banks(table: pd.DataFrame, index: list[str]) -> None:
    """Show each real value beside each null's median control run and p-value.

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
    """Draw a row of dots for each null, one dot per control run, and a line at the real value, all in percent."""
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
    ax.set_yticks(range(len(nulls)), nulls.source)
    ax.set_ylim(len(nulls) - 0.5, -0.5)
    return None


def _cell(row: Any) -> str:
    text = percent(row.estimate, 1)
    if row.n_banks and row.n_banks < len(row.banks):
        text += f" in {row.n_banks} of {len(row.banks)} runs"
    return text + (f", p\N{NBSP}=\N{NBSP}{row.p:.2g}" if row.n_banks and row.p > 0 else "")
