"""How chapters show things: computed sentences, tables and figures, alike in JupyterLab and in the book."""

from repeng_nb.pages.figures import ALGORITHM_COLOURS, FAMILY_COLOURS, NULL_COLOUR, PALETTE, panels, show
from repeng_nb.pages.prose import code, listed, percent, plain, say, show_source, show_table, with_range
from repeng_nb.pages.provenance import introduce
from repeng_nb.pages.results import (
    against_nulls,
    draw_heatmap,
    draw_intervals,
    draw_nothing,
    legend_below,
    legend_families,
    pick,
    result,
    show_results,
)

__all__ = [
    "ALGORITHM_COLOURS",
    "FAMILY_COLOURS",
    "NULL_COLOUR",
    "PALETTE",
    "against_nulls",
    "code",
    "draw_heatmap",
    "draw_intervals",
    "draw_nothing",
    "introduce",
    "legend_below",
    "legend_families",
    "listed",
    "panels",
    "percent",
    "pick",
    "plain",
    "result",
    "say",
    "show",
    "show_results",
    "show_source",
    "show_table",
    "with_range",
]
