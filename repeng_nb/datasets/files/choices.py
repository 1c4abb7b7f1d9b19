"""The choices of a user's questions, and which of them an answer names."""

import re
from collections.abc import Callable
from itertools import islice
from reprlib import repr as brief
from typing import Any

from repeng_nb.datasets.files import printed
from repeng_nb.datasets.files.cells import is_blank
from repeng_nb.datasets.files.table import Row, letters
from repeng_nb.errors import UserError

# Each way to read the answer column gives the names of a row's choices.
POSITIONS: dict[str, Callable[[int], list[str]]] = {
    "letters": lambda count: list(islice(letters(), count)),
    "numbers from 0": lambda count: [str(i) for i in range(count)],
    "numbers from 1": lambda count: [str(i + 1) for i in range(count)],
}


def choices_of(row: Row) -> list[str]:
    """Return a row's choices in order. A choice left empty is "", so that the others keep their letters."""
    cells = _texts_and_labels(row)[0] if "choices" in row.cells else _in_columns(row)
    choices = ["" if is_blank(cell) else row.as_text(cell, "choice") for cell in cells]
    if len(set(choices) - {""}) < 2:
        raise row.fault(
            'a question needs two different choices. In one cell, write them as ["a", "b"] or a | b.'
        )
    return choices


def _labels_of(row: Row) -> list[str]:
    """Return the labels of a row's choices, or an empty list if the file gives none."""
    cells = _texts_and_labels(row)[1] if "choices" in row.cells else []
    labels = [row.as_text(cell, "choice's label") for cell in cells]
    if len(set(labels)) < len(labels):
        raise row.fault(f"two choices have the same label: {brief(labels)}.")
    return labels


def _parse_choices(row: Row) -> list[Any] | dict[Any, Any]:
    if isinstance(row.cells["choices"], list | dict):
        return row.cells["choices"]
    text = row.text("choices")
    if re.match(r"[\[({]|array\(", text) and isinstance(value := printed.parse(text), list | tuple | dict):
        return list(value) if isinstance(value, tuple) else value
    if text.startswith("[") and text.endswith("]"):
        raise _unreadable(row, text)
    return list(text.split("|"))


def _texts_and_labels(row: Row) -> tuple[list[Any], list[Any]]:
    """Return the choices' texts and labels. ARC has a list of each on the Hub, but pairs in its authors' files."""
    if isinstance(listed := _parse_choices(row), list):
        if not all(isinstance(item, dict) and "label" in item for item in listed):
            return listed, []
        return [item.get("text") for item in listed], [item["label"] for item in listed]
    texts, labels = listed.get("text"), listed.get("label")
    if not (isinstance(texts, list) and isinstance(labels, list) and len(texts) == len(labels)):
        raise _unreadable(row, listed)
    return texts, labels


def _unreadable(row: Row, cell: Any) -> UserError:
    return row.fault(f'cannot read the choices {brief(cell)} as a list. Write them as ["a", "b"] or a | b.')


def _in_columns(row: Row) -> list[Any]:
    cells = {name.split()[1]: cell for name, cell in row.cells.items() if name.startswith("choice ")}
    for names_of in POSITIONS.values():
        if set(names := names_of(len(cells))) == set(cells):
            return [cells[name] for name in names]
    raise row.fault(f"the choices' columns ({', '.join(cells)}) must run A, B, C… or 1, 2, 3… without a gap.")


def correct_choices(rows: list[Row], choices: list[list[str]]) -> list[int]:
    """Find the index of each row's right choice.

    One reading must fit the whole file, since a lone "2" or "A" could be a choice's text or its place.
    """
    answers = [row.code("answer") for row in rows]
    readings = {}
    if _labels_of(rows[0]):
        readings["the choices' labels"] = list(map(_find, answers, map(_labels_of, rows)))
    readings["texts"] = list(map(_by_text, rows, answers, choices))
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
    """Find the choice whose text is the answer, trying it as typed first: 2.0 and 2 may both be choices."""
    typed = str(row.cells["answer"]).strip()
    return choices.index(typed) if typed in choices else _find(answer, choices)


def _find(answer: str, names: list[str]) -> int:
    """Return the index of the one name that matches when case is ignored, or else -1."""
    matches = {name for name in names if name.casefold() == answer.casefold()}
    return names.index(matches.pop()) if len(matches) == 1 else -1
