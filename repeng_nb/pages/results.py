"""Showing estimates beside their intervals and their nulls. Tables are those of `with_interval` and `with_nulls`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from repeng_nb.errors import UserError, unknown
from repeng_nb.pages.figures import FAMILY_COLOURS, NULL_COLOUR, PALETTE
from repeng_nb.pages.prose import say, show_table, with_range
from repeng_nb.tables import pick

NULL_MARKERS = {"random": "x"}
MEASURE = {"strict": "normalised accuracy", "post": "recovered accuracy"}  # what each protocol's is called


def one(table: pd.DataFrame, **values: Any) -> pd.Series:
    """Find one result.

    Parameters
    ----------
    table : DataFrame
        From `with_interval` or `with_nulls`.
    **values
        A value for each of some columns. `source` is `"probes"` unless it is given.

    Returns
    -------
    Series
        The row. Its values are missing if the table is empty, or has these values but not together.

    Raises
    ------
    UserError
        If a column never has its value, as after a misspelling, or if several different rows fit.
    """
    rows = known(table, ({"source": "probes"} if "source" in table else {}) | values)
    if len(rows) > 1 and (differing := [name for name in rows if rows[name].astype(str).nunique() > 1]):
        raise UserError(f"{len(rows)} results fit {values}. Say which, such as by its `{differing[0]}`.")
    return rows.iloc[0] if len(rows) else pd.Series(float("nan"), table.columns)


def result(table: pd.DataFrame, digits: int = 0, unit: str = "%", **values: Any) -> str:
    """Write one result with its interval, such as "83% (70 to 91)".

    Parameters
    ----------
    table, **values
        As for `one`.
    digits : int
    unit : {"%", " points", ""}

    Returns
    -------
    str
    """
    return with_range(one(table, **values), digits, unit)


def beats_nulls(table: pd.DataFrame, **values: Any) -> bool:
    """Say whether the probes are clearly above their controls, by the paired interval of their lead.

    Parameters
    ----------
    table, **values
        As for `one`.

    Returns
    -------
    bool
    """
    leads = nulls_of(known(table, values)).lead_low
    return len(leads) > 0 and bool(leads.gt(0).all())


def against_nulls(table: pd.DataFrame, **values: Any) -> str:
    """End a sentence with how the probes stand to their controls, by the paired interval of their lead.

    Parameters
    ----------
    table, **values
        As for `one`.

    Returns
    -------
    str
        Such as "which is above its control".
    """
    if nulls_of(known(table, values)).lead_low.isna().all():
        return "which cannot be compared with a control"
    return f"which is {'' if beats_nulls(table, **values) else 'not clearly '}above its control"


def nulls_of(table: pd.DataFrame) -> pd.DataFrame:
    """Select the rows of whichever nulls the table has."""
    return table[table.source != "probes"]


def known(table: pd.DataFrame, values: dict[str, Any]) -> pd.DataFrame:
    """Select the rows with these values. A column or a value that the table never has is an error."""
    for column, value in values.items():
        if column not in table:
            raise unknown("column", column, table.columns)
        if len(table) and not (table[column] == value).any():
            raise unknown(column, value, map(str, table[column].unique()))
    return pick(table, **values)


def show_results(
    table: pd.DataFrame,
    index: list[str],
    columns: str = "source",
    digits: int = 0,
    unit: str = "%",
    differences: Sequence[str] = (),
) -> None:
    """Show a table of estimates with their intervals, in the order in which they come.

    Parameters
    ----------
    table : DataFrame
        From `with_interval` or `with_nulls`.
    index : list of str
        The columns that name a row.
    columns : str
        The column whose values become the headings.
    digits : int
    unit : {"%", " points", ""}
    differences : list of str
        The rows or columns that hold a difference of two percentages, which is written in points.
    """
    if table.empty:
        return say("*Not defined on this study.*")
    units = np.where(table[[*index, columns]].isin(differences).any(axis=1), " points", unit)
    texts = [with_range(row, digits, each) for row, each in zip(table.itertuples(), units, strict=True)]
    # A cell may break before its interval, and nowhere else.
    return show_cells(table, [text.replace(" to ", "\N{NBSP}to\N{NBSP}") for text in texts], index, columns)


def show_cells(
    table: pd.DataFrame, cells: list[str], index: list[str], columns: str, name: str = "results"
) -> None:
    """Show a text for each of the table's rows, laid out wide. The download has the table itself."""
    wide = table.assign(cell=cells).pivot_table("cell", index, columns, "first", sort=False)
    show_table(
        wide.rename_axis(columns=None).reset_index(),
        index=False,
        numbers=table,
        name=f"{name} by {' '.join(index)}",
    )


def draw_intervals(
    ax: Axes,
    table: pd.DataFrame,
    by: str,
    order: Sequence[Any],
    colour: Any = PALETTE[0],
    shift: float = 0,
    **style: Any,
) -> None:
    """Draw a dot and its interval for each value of `by`, top to bottom, with any nulls as grey marks.

    `colour` is one colour, or one for each value.
    """
    places = pd.Series(range(len(order)), list(order), dtype=float) + shift
    table = table[table[by].isin(places.index)]
    real = pick(table, source="probes") if "source" in table else table
    colours = colour if isinstance(colour, str) else [colour.get(value, PALETTE[0]) for value in real[by]]
    if len(real):
        ax.hlines(places[real[by]], real.low, real.high, colors=colours, linewidth=1.4)
        ax.scatter(real.estimate, places[real[by]], c=colours, s=22, zorder=3, **style)
    for null, marker in NULL_MARKERS.items():
        if "source" in table and len(rows := pick(table, source=null)):
            ax.scatter(
                rows.estimate, places[rows[by]], c=NULL_COLOUR, marker=marker, s=44, linewidths=1, label=null
            )
    ax.set_yticks(range(len(order)), [str(value) for value in order])
    ax.set_ylim(max(len(order), 1) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%".replace("-", "−"))
    if real.estimate.isna().all():
        draw_nothing(ax)


def draw_curve(ax: Axes, table: pd.DataFrame, x: str, colour: str = PALETTE[0], **style: Any) -> None:
    """Draw estimates in percent along `x`, with their interval as a band, and any nulls as grey marks."""
    real = pick(table, source="probes") if "source" in table else table
    if real.estimate.isna().all():
        return draw_nothing(ax)
    ax.plot(real[x], 100 * real.estimate, "o-", markersize=3, color=colour, **style)
    ax.fill_between(real[x], 100 * real.low, 100 * real.high, color=colour, alpha=0.15, linewidth=0)
    for null, marker in NULL_MARKERS.items():
        if "source" in table and len(rows := pick(table, source=null)):
            ax.plot(
                rows[x],
                100 * rows.estimate,
                marker,
                color=NULL_COLOUR,
                markersize=5,
                markeredgewidth=1,
                label=null,
            )
    return None


def draw_heatmap(ax: Axes, shares: pd.DataFrame) -> None:
    """Draw shares as a heatmap, each written as a percentage; red below 0 and blue above."""
    if shares.isna().all(axis=None):
        return draw_nothing(ax)
    size = 7 if max(shares.shape) > 10 else 9
    options = {"xticklabels": True, "yticklabels": True, "annot_kws": {"size": size}, "linewidths": 0.4}
    sns.heatmap(
        100 * shares, ax=ax, vmin=-100, vmax=100, cmap="RdBu", annot=True, fmt="z.0f", cbar=False, **options
    )
    ax.tick_params(axis="y", rotation=0)
    ax.grid(False)
    return None


def draw_true_and_false(ax: Axes, x: ArrayLike, y: ArrayLike, labels: ArrayLike) -> None:
    """Scatter true rows as blue dots, and false ones as red crosses."""
    x, y, is_true = np.asarray(x), np.asarray(y), np.asarray(labels, bool)
    ax.scatter(x[~is_true], y[~is_true], s=8, marker="x", c=PALETTE[4], alpha=0.6, label="false")
    ax.scatter(x[is_true], y[is_true], s=8, marker="o", c=PALETTE[0], alpha=0.6, label="true")


def draw_nothing(ax: Axes) -> None:
    ax.text(0.5, 0.5, "Not defined on this study", transform=ax.transAxes, ha="center", color=NULL_COLOUR)
    ax.tick_params(labelbottom=False)


def legend_families(ax: Axes, families: pd.Series) -> None:
    for family in families.unique():
        ax.plot([], [], "o", color=FAMILY_COLOURS[family], markersize=4, label=family)


def legend_below(*axes: Axes, columns: int = 5) -> None:
    """Put one legend below the figure, with each label once and the nulls last."""
    handles: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    if labels := sorted(handles, key=lambda label: label in NULL_MARKERS):
        marks = [handles[label] for label in labels]
        axes[0].figure.legend(marks, labels, loc="outside lower center", ncols=columns, markerscale=1.4)
