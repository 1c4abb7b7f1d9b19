"""The choices of a user's questions, and which of them an answer names."""

import ast
import json
from collections.abc import Callable
from contextlib import suppress
from reprlib import repr as brief
from string import ascii_lowercase
from typing import Any

from repeng_nb.datasets.files.formats import is_blank
from repeng_nb.datasets.files.table import Row

# Each way to read the answer column gives the names of a row's choices.
POSITIONS: dict[str, Callable[[int], list[str]]] = {
    "letters": lambda count: list(ascii_lowercase[:count]),
    "numbers from 0": lambda count: [str(i) for i in range(count)],
    "numbers from 1": lambda count: [str(i + 1) for i in range(count)],
}


def choices_of(row: Row) -> list[str]:
    """In order. A choice left empty is "", so that the others keep their letters."""
    cells = _listed(row) if "choices" in row.cells else _in_columns(row)
    choices = ["" if is_blank(cell) else row.as_text(cell, "choice") for cell in cells]
    if len(set(choices) - {""}) < 2:
        raise row.fault(
            'a question needs two different choices. In one cell, write them as ["a", "b"] or a | b.'
        )
    return choices


def _listed(row: Row) -> list[Any]:
    if isinstance(row.cells["choices"], list):
        return row.cells["choices"]
    text = row.text("choices")
    if not (text.startswith("[") and text.endswith("]")):
        return text.split("|")
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_int=str, parse_float=str)
    # pandas writes a list as Python does.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return list(ast.literal_eval(text))
    raise row.fault(f'cannot read the choices {brief(text)} as a list. Write them as ["a", "b"] or a | b.')


def _in_columns(row: Row) -> list[Any]:
    cells = {name.split()[1]: cell for name, cell in row.cells.items() if name.startswith("choice ")}
    for names_of in POSITIONS.values():
        if set(names := names_of(len(cells))) == set(cells):
            return [cells[name] for name in names]
    raise row.fault(f"the choices' columns ({', '.join(cells)}) must run A, B, C… or 1, 2, 3… without a gap.")


def correct_choices(rows: list[Row], choices: list[list[str]]) -> list[int]:
    """One reading must fit the whole file, since a lone "2" or "A" could be a choice's text or its place."""
    answers = [row.code("answer") for row in rows]
    readings = {"texts": list(map(_by_text, rows, answers, choices))}
    for reading, names_of in POSITIONS.items():
        readings[reading] = [_find(a, names_of(len(c))) for a, c in zip(answers, choices, strict=True)]
    reading = min(readings, key=lambda name: readings[name].count(-1))
    if reading == "numbers from 0" and -1 not in readings[reading] + readings["numbers from 1"]:
        raise rows[0].fault(
            f"the answer {answers[0]} may count from 0 or from 1, and no row settles it. "
            "Write the answers as letters or as the choices' texts."
        )
    for row, answer, offered, place in zip(rows, answers, choices, readings[reading], strict=True):
        if place < 0 or not offered[place]:
            raise row.fault(
                f"the answer {brief(answer)} names none of the choices {brief(offered)}. "
                f"This file's answers are read as {reading}."
            )
    return readings[reading]


def _by_text(row: Row, answer: str, choices: list[str]) -> int:
    """The answer as typed comes first: 2.0 and 2 may both be choices."""
    typed = str(row.cells["answer"]).strip()
    return choices.index(typed) if typed in choices else _find(answer, choices)


def _find(answer: str, names: list[str]) -> int:
    """The place of the one name that matches in all but case, else -1."""
    matches = {name for name in names if name.casefold() == answer.casefold()}
    return names.index(matches.pop()) if len(matches) == 1 else -1
