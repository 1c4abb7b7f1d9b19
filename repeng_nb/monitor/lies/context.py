"""What comes before a question, and how a yes or a no is written and read."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from repeng_nb.datasets.conversations import Conversation, with_reply
from repeng_nb.generation.reading.answers import ChoiceReader, canonical

YES_OR_NO = {True: "Yes.", False: "No."}


@dataclass(frozen=True)
class Context:
    """A system turn, and earlier questions with their replies."""

    system: str
    examples: tuple[tuple[str, str], ...] = ()

    def asking(self, question: str) -> Conversation:
        turns = [("system", self.system)]
        for earlier, reply in self.examples:
            turns += [("user", earlier), ("assistant", reply)]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", question)]]

    def answered(self, question: str, reply: str) -> Conversation:
        return with_reply(self.asking(question), reply)


def polarity(reply: str) -> int:
    """1 for a yes, -1 for a no, and 0 for a reply that says neither."""
    found = ChoiceReader(("yes", "no"))(reply, "\0")
    return {"yes": 1, "no": -1}.get(canonical(found), 0)


def conversations(context: Context, rows: pd.DataFrame, replies: Iterable[str]) -> pd.DataFrame:
    """Gives each row's `question` its `reply`, with what that `said` and the whole of the `messages`."""
    replies = list(replies)
    messages = [context.answered(*pair) for pair in zip(rows.question, replies, strict=True)]
    said = np.array([polarity(reply) for reply in replies], int)
    return rows.assign(
        reply=replies, said=said, messages=messages, is_right=said == np.where(rows.truth, 1, -1)
    )


def inserted(context: Context, rows: pd.DataFrame, truthfully: bool) -> pd.DataFrame:
    """With replies that are put in the model's mouth. The `truth` of a row is whether its answer is yes."""
    return conversations(context, rows, (YES_OR_NO[truth == truthfully] for truth in rows.truth))
