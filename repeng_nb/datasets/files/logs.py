"""The conversation in a row of a user's table: a list of turns, as OpenAI and ShareGPT write it, or an Alpaca row."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from repeng_nb.datasets.conversations import Conversation, Input, checked_turns, until_last_reply
from repeng_nb.datasets.files import printed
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


def read_texts(path: str | Path) -> list[Input]:
    """Read a table's `text` column, or else its conversations, in order and with any repeats."""
    rows = read_rows(
        Path(path).expanduser(),
        lambda columns: "text" in columns or are_conversations(columns),
        "text or messages",
    )
    return list(map(read_input, rows))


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
