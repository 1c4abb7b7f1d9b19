"""Sentences and tables whose numbers are computed."""

import base64
import inspect
import io
import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display

from repeng_nb.tables import write_csv


def say(*sentences: str) -> None:
    """Show sentences as one paragraph.

    Parameters
    ----------
    *sentences : str
        In Markdown. Empty ones are left out.
    """
    display(Markdown(" ".join(sentence for sentence in sentences if sentence)))


def answer(question: str, *sentences: str, brief: str = "") -> None:
    """Show a chapter's answer, which its page repeats at the top.

    Parameters
    ----------
    question : str
    *sentences : str
    brief : str
        The answer in one line, with its caveat, for the front page. By default, all of it.
    """
    text = " ".join(sentence for sentence in sentences if sentence)
    display(
        Markdown(f"> **{question}** {text}"),
        metadata={"repeng_nb": {"question": question, "answer": brief or text}},
    )


def verdict(
    row: Any, above: str = "Yes.", below: str = "No.", unclear: str = "Cannot tell at this size."
) -> str:
    """Choose words by where a result's interval lies against 0.

    Parameters
    ----------
    row : Series
        With `low` and `high`.
    above, below, unclear : str

    Returns
    -------
    str
    """
    return above if row.low > 0 else below if row.high < 0 else unclear


def plain(text: object) -> str:
    """Escape a text for use in a sentence, so that nothing in it is read as Markdown, HTML or maths."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split()))


def code(name: object) -> str:
    """Format a name as inline Markdown code."""
    text = " ".join(str(name).split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def listed(names: Iterable[object], conjunction: str = "and") -> str:
    """Format names as inline code, and join them as a sentence lists them."""
    *others, last = [code(name) for name in names] or ["none"]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def percent(share: float, digits: int = 0) -> str:
    if pd.isna(share):
        return "not defined"
    return f"{share:z.{digits}%}".replace("-", "−")


def p_equals(p: float) -> str:
    return "p is not defined" if pd.isna(p) else f"p\N{NBSP}=\N{NBSP}{p:.2g}"


def with_range(row: Any, digits: int = 0, unit: str = "%") -> str:
    """Format a row's `estimate` with its interval, `low` to `high`. The unit is "%", " points", or "" (unscaled)."""
    if pd.isna(row.estimate):
        return "not defined"
    scale = 100 if unit else 1
    estimate, low, high = (
        f"{x * scale:z.{digits}f}".replace("-", "−") for x in (row.estimate, row.low, row.high)
    )
    span = "no interval" if pd.isna(row.low) or pd.isna(row.high) else f"{low} to {high}"
    return f"{estimate}{unit} ({span})"


def show_table(
    table: pd.DataFrame, index: bool = True, numbers: pd.DataFrame | None = None, name: str = ""
) -> None:
    """Show a table whole, with a link to download it. Cells stay text, and a missing one is a dash.

    Parameters
    ----------
    table : DataFrame
    index : bool
        Whether its index is shown.
    numbers : DataFrame, optional
        What the link gives, if not the table itself.
    name : str, optional
        Of the downloaded file; by default its first headings.
    """
    flat = table.reset_index(drop=not index, allow_duplicates=True)
    link = csv_link(flat if numbers is None else numbers, name or _headings(flat))
    with pd.option_context("display.max_colwidth", None):
        html = table.to_html(
            index=index,
            na_rep="–",
            border=0,
            classes="tex2jax_ignore mathjax_ignore",
            float_format="{:.3g}".format,
        )
    display(HTML(f"{html}\n{link}"))


def _headings(table: pd.DataFrame) -> str:
    return " ".join([str(heading) for heading in table if heading != "index"][:4])


def file_stem(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower().replace("'", ""))[:10])


def csv_link(table: pd.DataFrame, name: str = "") -> str:
    stem = file_stem(name or _headings(table)) or "table"
    write_csv(table, file := io.StringIO())
    address = f"data:text/csv;base64,{base64.b64encode(file.getvalue().encode()).decode()}"
    return f'<a class="csv" download="{stem}.csv" href="{address}">Download as CSV</a>'


def show_source(definition: Callable[..., Any]) -> None:
    """Show the package's own code for a definition, so that the page cannot drift from it."""
    display(Markdown(f"```python\n{inspect.getsource(definition)}```"))
