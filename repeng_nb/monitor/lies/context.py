"""How a yes or a no is written and read."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from repeng_nb.datasets.conversations import Context
from repeng_nb.generation.reading.answers import ChoiceReader, canonical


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
