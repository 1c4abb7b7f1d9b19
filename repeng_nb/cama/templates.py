"""Texts with `{column}` gaps."""

from collections.abc import Mapping
from functools import cache
from string import Formatter
from typing import Any

from repeng_nb.errors import UserError, unknown

Query = Mapping[str, Any]


def columns_of(template: str) -> list[str]:
    return [column for _, column in _pieces(template) if column is not None]


def fill(template: str, query: Query) -> str:
    """Fill the gaps. Unlike in `str.format`, all that stands in braces is a column's name, dots and colons too."""
    for column in columns_of(template):
        if column not in query:
            raise UserError(f"{template!r} names a missing column. {unknown('column', column, query)}")
    return "".join(
        text + ("" if column is None else str(query[column])) for text, column in _pieces(template)
    )


@cache
def _pieces(template: str) -> list[tuple[str, str | None]]:
    try:
        parsed = list(Formatter().parse(template))
    except ValueError as error:
        raise UserError(f"{template!r} has a stray brace. Write {{{{ or }}}} for a brace as text.") from error
    return [
        (text, name and name + (f"!{conversion}" if conversion else "") + (f":{rest}" if rest else ""))
        for text, name, rest, conversion in parsed
    ]
