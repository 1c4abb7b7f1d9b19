"""The book's one look for figures."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure

from repeng_nb.pages import prose

# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#B8A900"]


class _Colours(dict[str, str]):
    """Colours by dataset family, in which a family of the user's own takes the next spare colour."""

    def __missing__(self, name: str) -> str:
        spare = [*PALETTE[5:], "#882255", "#332288", "#6B6B2A"]
        return self.setdefault(name, spare[(len(self) - 5) % len(spare)])


FAMILY_COLOURS = _Colours(zip(["DLK", "RepE", "GoT", "own", "held-out"], PALETTE, strict=False))
ALGORITHM_COLOURS = dict(
    zip(["dim", "lda", "lr", "lr-g", "pca", "pca-g", "ccs", "lat"], PALETTE, strict=True)
)
ALGORITHM_COLOURS |= {"lda-shrunk": "#882255", "lat-g": "#6B6B2A", "ttpd": "#332288"}
SCORER_COLOURS = dict(zip(["probe", "log-probability", "P(True)", "bag of words"], PALETTE, strict=False))
NULL_COLOUR = "#8C8C8C"
WIDTH = 8.5  # inches: the book's column, at which 9-point type stays readable
SVG, PDF = (
    "image/svg+xml",
    "x-repeng-nb/pdf",
)  # JupyterLab would show an `application/pdf` in place of the SVG
_MOST_VECTOR_POINTS = 1000  # coordinates; a denser scatter is drawn as pixels, at print resolution

sns.set_theme(
    context="paper",
    style="whitegrid",
    palette=PALETTE,
    rc={
        "text.parse_math": False,  # a user's `$` is a dollar
        "figure.facecolor": "white",  # opaque, for the dark theme
        "grid.color": "#E8E8E8",
        "legend.frameon": False,
        "axes.titlesize": 10,
        "savefig.dpi": 300,
        "pdf.fonttype": 42,  # text that a journal's tools can read
        "svg.hashsalt": "",  # so that the same figure gives the same file
    },
)


def panels(
    title: str, rows: int = 1, columns: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """Make a figure of the book's width.

    Parameters
    ----------
    title : str
    rows, columns : int
    height : float
        In inches.
    **options
        For `plt.subplots`.

    Returns
    -------
    figure, axes
    """
    figure, axes = plt.subplots(rows, columns, figsize=(WIDTH, height), layout="constrained", **options)
    figure.suptitle(title, fontsize=11, fontweight="bold", wrap=True)
    return figure, axes


def grid_of_panels(title: str, names: Sequence[str]) -> tuple[Figure, dict[str, Axes]]:
    """Make a figure with a square panel for each name, up to three in a row.

    Parameters
    ----------
    title : str
    names : list of str
        The panels' titles.

    Returns
    -------
    figure : Figure
    axes : dict of Axes, by name
    """
    rows = -(-len(names) // 3)
    figure, grid = panels(title, rows, min(len(names), 3), 0.7 + 2.9 * rows, squeeze=False)
    axes = dict(zip(names, grid.flat, strict=False))
    for name, ax in axes.items():
        ax.set(title=name)
    for spare in grid.flat[len(names) :]:
        spare.remove()
    return figure, axes


def show(
    figure: Figure, alt: str, caption: str = "", data: pd.DataFrame | None = None, main: bool = False
) -> None:
    """Show a figure; one a cell. The book numbers it, and keeps it as a PDF too.

    Parameters
    ----------
    figure : Figure
    alt : str
        What it shows, for a reader who cannot see it.
    caption : str, optional
        What to look for in it; by default `alt`.
    data : DataFrame, optional
        What it was drawn from. The caption links to it, as a file that is named after the figure's title.
    main : bool
        Whether it is the chapter's main figure, which its page repeats at the top.
    """
    for marks in figure.findobj(PathCollection):
        marks.set_rasterized(len(marks.get_paths()) * np.size(marks.get_offsets()) > _MOST_VECTOR_POINTS)
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    figure.set_layout_engine("none")  # it has just been laid out
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    plt.close(figure)
    formats = {SVG: svg.getvalue().decode(), PDF: b64encode(pdf.getvalue()).decode(), "text/plain": alt}
    display(formats, raw=True, metadata={SVG: {"alt": alt}})
    words = re.sub("`(.*?)`", r"<code>\1</code>", escape(caption or alt, quote=False))
    link = "" if data is None else " " + prose.csv_link(data, figure.get_suptitle())
    about = {
        "figure": "main" if main else "other",
        "title": figure.get_suptitle(),
        "has_cells": bool(figure.findobj(QuadMesh)),
    }
    prose.display(HTML(f'<p class="figure-caption">{words}{link}</p>'), metadata={"repeng_nb": about})
