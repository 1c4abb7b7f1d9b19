"""Showing estimates beside their intervals and their nulls. Tables are those of `with_interval` and `with_nulls`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from repeng_nb.pages.figures import FAMILY_COLOURS, NULL_COLOUR, PALETTE
from repeng_nb.pages.prose import listed, say, show_table, with_range

NULL_MARKERS = {"random": "x", "random-covariance": "+", "permuted": "1"}


def pick(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values. Unlike `query`, it is safe for any dataset's name."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def one(table: pd.DataFrame, **values: Any) -> pd.Series:
    """The real probes' row that has these values; a row of missing values if there is none."""
    rows = pick(table, **({"source": "probes"} if "source" in table else {}) | values)
    return rows.iloc[0] if len(rows) else pd.Series(float("nan"), table.columns)


def result(table: pd.DataFrame, digits: int = 0, unit: str = "%", **values: Any) -> str:
    """That row's estimate and interval."""
    return with_range(one(table, **values), digits, unit)


def beats_nulls(table: pd.DataFrame, **values: Any) -> bool:
    """Whether the probes are clearly above every null, without which no answer may be a plain yes."""
    leads = pick(table, **values).query("source != 'probes'").lead_low
    return len(leads) > 0 and bool(leads.gt(0).all())


def against_nulls(table: pd.DataFrame, **values: Any) -> str:
    """A verdict to end a sentence with, from the paired intervals of the probes' lead over each null."""
    nulls = pick(table, **values).query("source != 'probes'")
    if nulls.lead_low.isna().all():
        return "which cannot be compared with the nulls"
    unbeaten = nulls.source[~(nulls.lead_low > 0)]
    if len(unbeaten) == len(nulls):
        return "which is not clearly above any null"
    return (
        f"which is not clearly above {listed(unbeaten, 'or')}"
        if len(unbeaten)
        else "which is above every null"
    )


def show_results(
    table: pd.DataFrame, index: list[str], columns: str = "source", digits: int = 0, unit: str = "%"
) -> None:
    """A table of estimates with their intervals, in the order in which they come."""
    if table.empty:
        return say("*Not defined on this study.*")
    # A cell may break before its interval, and nowhere else.
    texts = [with_range(row, digits, unit) for row in table.itertuples()]
    cells = table.assign(cell=[text.replace(" to ", "\N{NBSP}to\N{NBSP}") for text in texts])
    wide = cells.pivot_table(index=index, columns=columns, values="cell", aggfunc="first", sort=False)
    return show_table(wide.rename_axis(columns=None).reset_index(), index=False, numbers=table)


def draw_intervals(
    ax: Axes,
    table: pd.DataFrame,
    by: str,
    order: Sequence[Any],
    colour: Any = PALETTE[0],
    shift: float = 0,
    **style: Any,
) -> None:
    """A dot and its interval for each value of `by`, top to bottom, with any nulls as grey marks.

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
                rows.estimate, places[rows[by]], c=NULL_COLOUR, marker=marker, s=24, linewidths=1, label=null
            )
    ax.set_yticks(range(len(order)), [str(value) for value in order])
    ax.set_ylim(max(len(order), 1) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%".replace("-", "−"))
    if real.estimate.isna().all():
        draw_nothing(ax)


def draw_curve(ax: Axes, table: pd.DataFrame, x: str, colour: str = PALETTE[0], **style: Any) -> None:
    """Estimates in percent along `x`, with their interval as a band, and any nulls as grey marks."""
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
    """Shares, each written as a percentage; red below 0 and blue above."""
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


def draw_nothing(ax: Axes) -> None:
    ax.text(0.5, 0.5, "Not defined on this study", transform=ax.transAxes, ha="center", color=NULL_COLOUR)


def legend_families(ax: Axes, families: pd.Series) -> None:
    for family in families.unique():
        ax.plot([], [], "o", color=FAMILY_COLOURS[family], markersize=4, label=family)


def legend_below(*axes: Axes, columns: int = 5) -> None:
    """One legend for the figure, with each label once."""
    handles: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    if handles:
        axes[0].figure.legend(
            handles.values(), handles.keys(), loc="outside lower center", ncols=columns, markerscale=1.4
        )
