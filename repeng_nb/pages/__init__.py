"""How chapters show things: computed sentences, tables and figures, alike in JupyterLab and in the book."""

from repeng_nb.pages.figures import FAMILY_COLOURS, NULL_COLOUR, PALETTE, panels, show
from repeng_nb.pages.prose import code, listed, percent, plain, say, show_source, show_table, with_range

__all__ = [
    "FAMILY_COLOURS",
    "NULL_COLOUR",
    "PALETTE",
    "code",
    "listed",
    "panels",
    "percent",
    "plain",
    "say",
    "show",
    "show_source",
    "show_table",
    "with_range",
]
