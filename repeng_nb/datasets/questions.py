"""The `Question` that every source is read into, and its rendering as a table of rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import pandas as pd
import yaml

from repeng_nb.datasets.conversations import Conversation
from repeng_nb.paths import DATA
from repeng_nb.storage import digest

COLUMNS = {
    "text": "str",
    "label": "bool",
    "group": "str",
    "answer_type": "str",
    "split": "str",
    "question": "str",
    "unit": "str",
    "claim": "str",
    "cut": "bool",
    "row": "Int64",
}


class Answer(NamedTuple):
    text: str
    label: bool
    type: str | None = None
    row: int | None = None
    messages: Conversation | None = None  # of which `text` is then a transcript


@dataclass(slots=True)
class Question:
    """A question with its answers. It becomes one group of rows, or one unpaired row if it has a single answer."""

    key: str  # Questions with the same key are duplicates.
    unit: str
    answers: list[Answer]
    template: str = "statement"
    fields: dict[str, str] = field(default_factory=dict)


Splits = dict[str, list[Question]]


def multiple_choice(choices: Sequence[str], correct: int) -> list[Answer]:
    """Make an answer of each choice. A repeated choice is kept once, so that no text is both true and false."""
    texts = [choice.strip() for choice in choices]
    return [Answer(text, text == texts[correct]) for text in dict.fromkeys(texts)]


def two_choices(
    texts: Sequence[str], correct: int, types: Sequence[str] = ("first", "second")
) -> list[Answer]:
    return [Answer(texts[i], i == correct, types[i]) for i in range(2)]


def plain(text: str) -> str:
    """Return the text with its case folded and all its spacing removed."""
    return "".join(text.casefold().split())


def render(
    name: str, splits: Mapping[str, Iterable[Question]], shorten: Callable[[str], str] | None
) -> pd.DataFrame:
    """Fill each question's template, and return a table with a row for each answer."""
    shorten = cache(shorten or str)
    rows, messages = [], []
    for split, questions in splits.items():
        for question in questions:
            template = templates()[question.template]
            fields = dict(question.fields)
            if "passage" in fields:
                fields["passage"] = shorten(fields["passage"])
            cut = fields != question.fields
            identifier = f"{name}:{digest(question.key)}"
            group = identifier if len(question.answers) > 1 else None
            for answer, label, answer_type, row, turns in question.answers:
                messages.append(turns)
                claim = template["claim"].format(answer=answer, **fields)
                text = claim + template.get("suffix", "")
                rows.append(
                    (text, label, group, answer_type, split, identifier, question.unit, claim, cut, row)
                )
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.assign(messages=pd.Series(messages, dtype=object)) if any(messages) else table


@cache
def templates() -> dict[str, dict[str, str]]:
    return yaml.safe_load((DATA / "templates.yaml").read_text(encoding="utf-8"))
