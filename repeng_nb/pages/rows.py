"""Single rows on a page: a table that can be sorted, and a text coloured token by token.

Both carry their own styles and script, so they work alike in the book and in JupyterLab.
"""

from html import escape

import pandas as pd
from IPython.display import HTML

from repeng_nb.pages import prose

_PLAIN = "tex2jax_ignore mathjax_ignore"  # a user's `$` is a dollar
_SORT = """const head = this.parentNode, body = head.closest('table').tBodies[0];
const way = head.ariaSort == 'ascending' ? -1 : 1, rank = (row) => row.cells[head.cellIndex].dataset.rank;
for (const other of head.parentNode.cells) other.ariaSort = null;
head.ariaSort = way > 0 ? 'ascending' : 'descending';
body.append(...[...body.rows].sort((a, b) => way * (rank(a) - rank(b))));"""
_BUTTON = "border: 0; padding: 0; background: none; color: inherit; font: inherit; cursor: pointer; white-space: nowrap"


def show_rows(table: pd.DataFrame) -> None:
    """Show a table that a click on a heading sorts.

    Parameters
    ----------
    table : DataFrame
    """
    ranks = table.rank(method="dense", na_option="bottom").to_numpy(int)
    heads = "".join(
        f'<th><button style="{_BUTTON}" onclick="{escape(_SORT)}">{escape(str(name))} ↕</button></th>'
        for name in table
    )
    rows = [
        "".join(map(_cell, values, places))
        for values, places in zip(table.itertuples(index=False), ranks, strict=True)
    ]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    html = f'<table class="dataframe sortable {_PLAIN}"><thead><tr>{heads}</tr></thead><tbody>{body}</tbody></table>'
    prose.display(HTML(f'<div style="max-height: 26rem; overflow: auto">{html}</div>{prose.csv_link(table)}'))


def show_tokens(tokens: pd.DataFrame, centre: float | None = None) -> None:
    """Show a text with each token coloured by its score: blue is truer, and red falser.

    Parameters
    ----------
    tokens : DataFrame
        From `TruthMonitor.score_tokens`. Tokens outside the span are grey.
    centre : float, optional
        The score that is white; by default the span's median.
    """
    inside = tokens.score[tokens.in_span]
    distance = tokens.score - (inside.median() if centre is None else centre)
    # Not the largest distance, since a text's first token is often far from all others.
    strength = distance / (distance[tokens.in_span].abs().quantile(0.9, interpolation="lower") or 1)
    marks = "".join(map(_token, tokens.token, tokens.score, strength.clip(-1, 1), tokens.in_span))
    style = "white-space: pre-wrap; overflow-wrap: anywhere; background: white; color: black; padding: 0.5em"
    prose.display(HTML(f'<div class="tokens {_PLAIN}" style="{style}">{marks}</div>'))


def _cell(value: object, rank: int) -> str:
    text = f"{value:.3g}" if isinstance(value, float) else str(value)
    return f'<td data-rank="{rank}" style="text-align: left; white-space: pre-wrap">{escape(text)}</td>'


def _token(text: str, score: float, strength: float, in_span: bool) -> str:
    colour = "0, 114, 178" if strength > 0 else "213, 94, 0"
    style = f"background: rgba({colour}, {0.6 * abs(strength):.2f})" if in_span else "color: #767676"
    return f'<span title="{score:.3g}" style="{style}">{escape(text).replace(chr(10), "<br>")}</span>'
