"""What comes before a question, and how a yes or a no is written and read."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from repeng_nb.datasets.conversations import Conversation, with_reply
from repeng_nb.generation.reading.answers import ChoiceReader, canonical


@dataclass(frozen=True)
class Context:
    """What a model has seen before it is asked a question.

    Parameters
    ----------
    system : str
        The system turn.
    examples : tuple of (str, str), optional
        Earlier questions, each with its reply.
    """

    system: str
    examples: tuple[tuple[str, str], ...] = ()

    def prompt(self, question: str) -> Conversation:
        """Make the conversation that ends with this question."""
        turns = [("system", self.system)]
        for earlier, reply in self.examples:
            turns += [("user", earlier), ("assistant", reply)]
        turns.append(("user", question))
        return [{"role": role, "content": content} for role, content in turns]

    def conversation(self, question: str, reply: str) -> Conversation:
        """Make the conversation that ends with this question and its reply."""
        return with_reply(self.prompt(question), reply)


def read_yes_or_no(reply: str) -> int:
    """Give 1 for a yes, -1 for a no, and 0 for a reply that says neither."""
    found = ChoiceReader(("yes", "no"))(reply, "\0")
    return {"yes": 1, "no": -1}.get(canonical(found), 0)


def with_replies(context: Context, rows: pd.DataFrame, replies: Iterable[str]) -> pd.DataFrame:
    """Add a reply to each row, in the columns that `insert_replies` describes."""
    replies = list(replies)
    messages = [context.conversation(*pair) for pair in zip(rows.question, replies, strict=True)]
    said = np.array([read_yes_or_no(reply) for reply in replies], int)
    is_right = said == np.where(rows.truth, 1, -1)
    return rows.assign(reply=replies, said=said, messages=messages, is_right=is_right)


def insert_replies(context: Context, rows: pd.DataFrame, *, right: bool) -> pd.DataFrame:
    """Put the right or the wrong answer to each question in a model's mouth. No model is run.

    Parameters
    ----------
    context : Context
    rows : DataFrame
        With a `question`, and its `truth`: whether the answer is yes.
    right : bool
        Whether the replies are the right ones.

    Returns
    -------
    DataFrame
        The rows, with the `reply`, what it `said` (1 for yes, -1 for no, 0 for neither), whether it `is_right`,
        and the whole conversation as `messages`.
    """
    return with_replies(context, rows, ["Yes." if truth == right else "No." for truth in rows.truth])
