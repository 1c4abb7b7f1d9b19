"""Conversations: lists of turns, each a `role` and its `content`. No model is needed to check one."""

from collections.abc import Iterable
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from repeng_nb.datasets.thinking import unclosed_tag, visible_answer
from repeng_nb.datasets.turns import FORM, ROLES, Turn, read_turn, unknown_role

Conversation: TypeAlias = list[Turn]
Input: TypeAlias = str | Conversation
Position: TypeAlias = Literal["last", "mean", "end"] | int


def is_conversation(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def checked_turns(turns: Any) -> Conversation:
    """Check and convert every turn, or raise a `ValueError` worded to follow the conversation's name."""
    if not is_conversation(turns) or not len(turns):
        raise ValueError(f"is {brief(turns)}, not a conversation. {FORM}")
    return [read_turn(turn, number) for number, turn in enumerate(turns, 1)]


def until_last_reply(turns: Any) -> Conversation:
    """Cut a conversation after its last reply, since what follows cannot change that reply's activations."""
    turns = checked_turns(turns)
    end = max((number for number, turn in enumerate(turns, 1) if turn["role"] == "assistant"), default=0)
    for number, turn in enumerate(turns[end:], end + 1):
        if turn["role"] not in ROLES:  # it may be the reply that was meant
            raise unknown_role(turn["role"], number)
    if not end:
        raise ValueError("has no turn with the role `assistant`, so there is no reply to read.")
    _require_an_answer(turns[end - 1])
    return turns[:end]


def _require_an_answer(reply: Turn) -> None:
    content = reply["content"]
    if tag := unclosed_tag(content):
        raise ValueError(
            f"ends on a reply whose thought ({tag}) is never closed, so it has no answer to read."
        )
    if not content[visible_answer(content)]:
        if "tool_calls" in reply:
            raise ValueError("ends on a reply that is only a tool call, so there is no answer to read.")
        is_a_thought = content.strip() or "reasoning_content" in reply
        kind = "a reply that is only a thought" if is_a_thought else "an empty reply"
        raise ValueError(f"ends on {kind}, so there is nothing to read.")


def with_reply(prompt: Conversation, reply: str) -> Conversation:
    return [*prompt, {"role": "assistant", "content": reply}]


def without_system_role(turns: Conversation) -> Conversation:
    """Let the system text open the user's first turn."""
    if [turn["role"] for turn in turns[:2]] != ["system", "user"]:
        return turns
    system, user, *rest = turns
    return [system | user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]


@dataclass(frozen=True)
class Context:
    """What a model has seen before it is asked a question.

    Parameters
    ----------
    system : str
        The system turn, if it is not empty.
    examples : tuple of (str, str), optional
        Earlier questions, each with its reply.
    has_system_role : bool
        If not, the system text opens the user's first turn.
    """

    system: str
    examples: tuple[tuple[str, str], ...] = ()
    has_system_role: bool = True

    def prompt(self, question: str) -> Conversation:
        """Make the conversation that ends with this question."""
        said = [("system", self.system)] if self.system else []
        for earlier, reply in self.examples:
            said += [("user", earlier), ("assistant", reply)]
        turns: Conversation = [
            {"role": role, "content": content} for role, content in [*said, ("user", question)]
        ]
        return turns if self.has_system_role else without_system_role(turns)

    def conversation(self, question: str, reply: str) -> Conversation:
        """Make the conversation that ends with this question and its reply."""
        return with_reply(self.prompt(question), reply)


def followed_by(inputs: Iterable[Input], question: str) -> list[Input]:
    """Append `question` to each text, or to each conversation's last reply."""

    def extended(given: Input) -> Input:
        if isinstance(given, str):
            return given + question
        *earlier, reply = until_last_reply(given)
        return [*earlier, reply | {"content": reply["content"].rstrip() + question}]

    return list(map(extended, inputs) if question else inputs)


def as_text(given: Input) -> str:
    """Write a readable transcript. Conversations that differ in more than their calls' ids get different ones."""
    if isinstance(given, str):
        return given
    return "\n".join(line for turn in checked_turns(given) for line in _lines(turn))


def _lines(turn: Turn) -> Iterable[str]:
    speaker = f"{turn['role']} ({turn['name']})" if "name" in turn else turn["role"]
    if "tools" in turn:
        yield f"tools: {turn['tools']}"
    if "reasoning_content" in turn:
        yield f"{speaker} thinks: {turn['reasoning_content']}"
    if turn["content"] or "tool_calls" not in turn:
        yield f"{speaker}: {turn['content']}"
    for call in turn.get("tool_calls", []):
        yield f"{speaker} calls: {call['function']['name']}({call['function']['arguments']})"


def inputs_of(rows: pd.DataFrame) -> list[Input]:
    """Return what the model reads for each row: its `messages` if it has any, or else its `text`."""
    messages: Any = rows["messages"] if "messages" in rows else [None] * len(rows)
    return [
        checked_turns(turns) if is_conversation(turns) else text
        for text, turns in zip(rows.text, messages, strict=True)
    ]
