"""Sentences and tables whose numbers are computed."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display


def say(*sentences: str) -> None:
    """Shows the sentences as one paragraph of Markdown."""
    display(Markdown(" ".join(sentence for sentence in sentences if sentence)))


def plain(text: object) -> str:
    """Somebody's text, made safe to put in a sentence: nothing in it is read as Markdown, HTML or maths."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split()))


def code(name: object) -> str:
    """A name in code type."""
    text = " ".join(str(name).split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def listed(names: Iterable[object], conjunction: str = "and") -> str:
    """Names in code type, as a sentence lists them."""
    *others, last = [code(name) for name in names] or ["none"]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def percent(share: float, digits: int = 0) -> str:
    if pd.isna(share):
        return "not defined"
    return f"{share:z.{digits}%}".replace("-", "−")


def with_range(row: Any, digits: int = 0, unit: str = "%") -> str:
    """A row's `estimate` with its interval from `low` to `high`. The unit is "%", " points", or "" for no scaling."""
    if pd.isna(row.estimate):
        return "not defined"
    scale = 100 if unit else 1
    estimate, low, high = (
        f"{x * scale:z.{digits}f}".replace("-", "−") for x in (row.estimate, row.low, row.high)
    )
    span = "no finite interval" if pd.isna(row.low) or pd.isna(row.high) else f"{low} to {high}"
    return f"{estimate}{unit} ({span})"


def show_table(table: pd.DataFrame, index: bool = True) -> None:
    """Shows a table whole. Its cells stay text, and a missing value is a dash."""
    with pd.option_context("display.max_colwidth", None):
        html = table.to_html(
            index=index,
            na_rep="–",
            border=0,
            classes="tex2jax_ignore mathjax_ignore",
            float_format="{:.3g}".format,
        )
    display(HTML(html))


def show_source(definition: Callable[..., Any]) -> None:
    """Shows the package's own code for a definition, so that the page cannot drift from it."""
    display(Markdown(f"```python\n{inspect.getsource(definition)}```"))
