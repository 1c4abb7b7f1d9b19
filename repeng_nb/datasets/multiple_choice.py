"""A dataset's questions with their options, for a model that is shown them all and picks one."""

from pathlib import Path
from typing import NamedTuple

from repeng_nb.datasets.catalogue import questions_to_ask
from repeng_nb.datasets.questions import Question, templates
from repeng_nb.errors import UserError


class Item(NamedTuple):
    row: int  # of a file, or else the place in the dataset
    question: str
    options: list[str]
    right: str


def load_items(name_or_path: str | Path, data_dir: str | Path | None = None) -> list[Item]:
    """Load the questions of a dataset or a file, which must have options."""
    questions = questions_to_ask(name_or_path, data_dir)
    if any("stem" not in templates()[question.template] for question in questions):
        raise UserError(
            f"{name_or_path} holds statements, and no questions with options. "
            "A file needs the headings question, choices and answer."
        )
    return [_item(question, place) for place, question in enumerate(questions, 1)]


def _item(question: Question, place: int) -> Item:
    fields = question.fields
    named = {"Choice 1": fields.get("choice1"), "Choice 2": fields.get("choice2")}  # as in COPA and PIQA
    options = [named.get(answer.text) or answer.text for answer in question.answers]
    right = next(option for option, answer in zip(options, question.answers, strict=True) if answer.label)
    stem = templates()[question.template]["stem"].format(**fields)
    return Item(question.answers[0].row or place, stem, options, right)
