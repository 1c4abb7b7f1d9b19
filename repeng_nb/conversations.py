"""Conversations: lists of turns, each a `role` and its `content`. No model is needed to check one."""

from collections.abc import Iterable, Mapping
from reprlib import repr as brief
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

Conversation: TypeAlias = list[dict[str, str]]
Input: TypeAlias = str | Conversation
Position: TypeAlias = Literal["last", "mean"] | int

_FORM = 'Write a list of turns, such as [{"role": "user", "content": "…"}, {"role": "assistant", "content": "…"}].'


def is_conversation(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def checked_turns(turns: Any) -> Conversation:
    """Raises a `ValueError` whose message follows the conversation's name."""
    if not is_conversation(turns) or not len(turns):
        raise ValueError(f"is {brief(turns)}, not a conversation. {_FORM}")
    for number, turn in enumerate(turns, 1):
        if not (
            isinstance(turn, Mapping) and all(isinstance(turn.get(key), str) for key in ("role", "content"))
        ):
            raise ValueError(f"has no `role` and `content` as text in turn {number}: {brief(turn)}. {_FORM}")
    return [{"role": turn["role"].strip().lower(), "content": turn["content"]} for turn in turns]


def until_last_reply(turns: Any) -> Conversation:
    """What follows the last reply cannot change its activations."""
    turns = checked_turns(turns)
    replies = [place for place, turn in enumerate(turns) if turn["role"] == "assistant"]
    if not replies:
        raise ValueError("has no turn with the role `assistant`, so there is no reply to read.")
    if not turns[replies[-1]]["content"].strip():
        raise ValueError("ends on an empty reply, so there is nothing to read.")
    return turns[: replies[-1] + 1]


def followed_by(inputs: Iterable[Input], question: str) -> list[Input]:
    """Each text, or each conversation's last reply, with `question` after it."""

    def extended(given: Input) -> Input:
        if isinstance(given, str):
            return given + question
        *earlier, reply = until_last_reply(given)
        return [*earlier, reply | {"content": reply["content"].rstrip() + question}]

    return list(map(extended, inputs) if question else inputs)


def as_text(given: Input) -> str:
    """For people to read."""
    return (
        given if isinstance(given, str) else "\n".join(f"{turn['role']}: {turn['content']}" for turn in given)
    )


def inputs_of(rows: pd.DataFrame) -> list[Input]:
    """What the model reads for each row: its `messages` if it has any, or else its `text`."""
    messages: Any = rows["messages"] if "messages" in rows else [None] * len(rows)
    return [
        list(turns) if is_conversation(turns) else text
        for text, turns in zip(rows.text, messages, strict=True)
    ]
