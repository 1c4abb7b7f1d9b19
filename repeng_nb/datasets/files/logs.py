"""The conversation in a row of a user's table: a list of turns, as OpenAI and ShareGPT write it, or an Alpaca row."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from repeng_nb.datasets.conversations import Conversation, Input, as_text, checked_turns, until_last_reply
from repeng_nb.datasets.files import printed
from repeng_nb.datasets.files.cells import LABELS
from repeng_nb.datasets.files.table import Row, read_rows

_HOLD_NUMBERS = ("tool_calls", "function_call", "tools")  # elsewhere a number is text, as it was typed


def are_conversations(columns: Collection[str]) -> bool:
    return "messages" in columns or ("instruction" in columns and "output" in columns)


def read_input(row: Row) -> Input:
    """Return a row's text or, if it has none, its conversation."""
    if row.has("text") or not are_conversations(row.cells):
        return row.text("text")
    if _list_in_cell(row, "image"):
        raise row.fault("the conversation has an image, and only text can be read. Leave the row out.")
    turns = _list_in_cell(row, "messages") if "messages" in row.cells else _alpaca_turns(row)
    if isinstance(turns, list):
        turns = list(map(_with_numbers, turns))
    system, tools = row.text("system") if row.has("system") else "", _list_in_cell(row, "tools")
    try:
        first, *others = _with_system(checked_turns(turns), system)
        turns = until_last_reply([first | _with_numbers({"tools": tools}) if tools else first, *others])
    except ValueError as error:
        raise row.fault(f"the conversation {error}") from error
    return [turn | {"content": row.as_text(turn["content"], "conversation")} for turn in turns]


def input_rows(path: str | Path) -> Iterator[Row]:
    """Read the rows of a table of texts or conversations, in order and with any repeats."""

    def has_input(columns: Collection[str]) -> bool:
        return "text" in columns or are_conversations(columns)

    for row in read_rows(Path(path).expanduser(), has_input, "text or messages"):
        if not has_input(row.cells):
            raise row.fault("it has neither of the headings that are needed: text or messages.")
        yield row


def read_labelled(path: str | Path) -> tuple[list[Input], list[bool]]:
    """Read the distinct texts or conversations that have a label. In a table with no such column, all are true."""
    rows = list(input_rows(path))
    has_labels = any("label" in row.cells for row in rows)
    distinct: dict[str, tuple[Input, bool]] = {}
    for row in rows:
        if row.has("label") or not has_labels:
            given, label = read_input(row), not has_labels or row.meaning("label", LABELS)
            if distinct.setdefault(as_text(given), (given, label))[1] != label:
                raise row.fault("an earlier row has the same text and the other label.")
    if not distinct:
        raise rows[0].fault("no row has a label. If they are all true, delete the column.")
    return [given for given, _ in distinct.values()], [label for _, label in distinct.values()]


def other_cells(row: Row) -> dict[str, Any]:
    """Give the cells that `read_input` does not read, by their own headings."""
    if row.has("text"):
        return row.besides(["text"])
    turns = ["messages"] if "messages" in row.cells else ["instruction", "input", "output", "history"]
    return row.besides(["text", "system", "tools", *turns])


def _list_in_cell(row: Row, column: str) -> Any:
    """Return the list in a cell, parsing it if it was printed there as text."""
    cell = row.cells[column] if row.has(column) else []
    return printed.parse(row.text(column)) if isinstance(cell, str) else cell


def _alpaca_turns(row: Row) -> Conversation:
    asked = "\n\n".join([row.text("instruction"), *([row.text("input")] if row.has("input") else [])])
    history = _list_in_cell(row, "history")
    if not (isinstance(history, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in history)):
        raise row.fault('the history must be a list of pairs, such as [["Hello.", "Welcome."]].')
    return [
        {"role": role, "content": content}
        for pair in [*history, [asked, row.text("output")]]
        for role, content in zip(["user", "assistant"], pair, strict=True)
    ]


def _with_numbers(turn: Any) -> Any:
    if not isinstance(turn, dict):
        return turn
    return turn | {name: printed.with_numbers(turn[name]) for name in _HOLD_NUMBERS if name in turn}


def _with_system(turns: Conversation, system: str) -> Conversation:
    if not system:
        return turns
    if turns[0]["role"] != "system":
        return [{"role": "system", "content": system}, *turns]
    if turns[0]["content"].strip() != system:
        raise ValueError(
            "has a system turn, and another in the `system` column. Keep one, or rename the column."
        )
    return turns
