"""A user's rows as questions: labelled statements, grouped or not, or questions with choices."""

import logging
import unicodedata
from collections.abc import Collection
from pathlib import Path
from reprlib import repr as brief

from repeng_nb.datasets.conversations import as_text
from repeng_nb.datasets.files.cells import LABELS
from repeng_nb.datasets.files.choices import choices_of, correct_choices
from repeng_nb.datasets.files.limits import fault
from repeng_nb.datasets.files.logs import are_conversations, read_input
from repeng_nb.datasets.files.splitting import all_for_testing, split_questions
from repeng_nb.datasets.files.table import Row, read_rows
from repeng_nb.datasets.grading import NO_VERDICT
from repeng_nb.datasets.questions import Answer, Question, Splits, multiple_choice

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def _are_statements(columns: Collection[str]) -> bool:
    has_input = "text" in columns or (are_conversations(columns) and not _are_questions(columns))
    return has_input and "label" in columns


def _are_questions(columns: Collection[str]) -> bool:
    return (
        "question" in columns and "answer" in columns and any(name.startswith("choice") for name in columns)
    )


def load_file(path: Path, data_dir: Path | None, seed: int, test_only: bool = False) -> Splits:
    needed = "text and label, messages and label, or question, choices and answer"
    rows = list(read_rows(path, lambda columns: _are_statements(columns) or _are_questions(columns), needed))
    rows = _without_ungraded(rows)
    columns = {column for row in rows for column in row.cells}
    if _are_statements(columns) and _are_questions(columns):
        raise fault(
            path, None, f"it has the headings of both forms ({needed}). Rename those that are not meant."
        )
    questions = _statements(rows) if _are_statements(columns) else _questions(rows)
    _check_labels(path, questions)
    entities = {row.number: row.code("entity") for row in rows if row.has("entity")}
    if test_only:
        return all_for_testing(path, questions, entities)
    if len(labels := {answer.label for question in questions for answer in question.answers}) == 1:
        cause = f"every row is {str(labels.pop()).lower()}. A probe needs both classes, true and false."
        raise fault(path, None, f"{cause} To score it and no more, name it in `test_only`.")
    given = (
        {row.number: row.meaning("split", SPLIT_NAMES) for row in rows}
        if _is_column_filled(rows, "split")
        else {}
    )
    return split_questions(path, questions, given, seed, entities)


def _without_ungraded(rows: list[Row]) -> list[Row]:
    """Leave out the replies that `repeng-nb answer` could call neither right nor wrong."""
    kept = [row for row in rows if row.has("label") or row.cells.get("grade") not in NO_VERDICT]
    if not kept:
        raise fault(rows[0].path, None, "none of its replies is graded right or wrong.")
    if left_out := len(rows) - len(kept):
        cause = f"{left_out} replies are left out, since they are graded neither right nor wrong."
        logging.getLogger(__name__).warning(str(fault(rows[0].path, None, cause)))
    return kept


def _is_column_filled(rows: list[Row], column: str) -> bool:
    """Say whether an optional column is filled. It must be filled in all rows or in none."""
    filled = next((row for row in rows if row.has(column)), None)
    empty = next((row for row in rows if not row.has(column)), None)
    if filled and empty:
        raise empty.fault(
            f"the {column} is empty, but row {filled.number} has one. Give it in every row or in none."
        )
    return filled is not None


def _statements(rows: list[Row]) -> list[Question]:
    grouped, typed = _is_column_filled(rows, "group"), _is_column_filled(rows, "answer_type")
    groups: dict[str, list[Answer]] = {}
    for row in rows:
        answer_type = row.code("answer_type") if typed else None
        given = read_input(row)
        turns = None if isinstance(given, str) else given
        answer = Answer(as_text(given), row.meaning("label", LABELS), answer_type, row.number, turns)
        groups.setdefault(_group_of(row) if grouped else str(row.number), []).append(answer)
    for group, answers in groups.items() if grouped else ():
        true = {_spelling(answer.text): answer.row for answer in answers if answer.label}
        if len(true) != 1 or all(answer.label for answer in answers):
            found = (
                f"{len(true)} true answers (rows {brief(list(true.values()))[1:-1]})"
                if true
                else "no true answer"
            )
            cause = f"group {brief(group)} has {'no false answer' if len(true) == 1 else found}."
            raise fault(
                rows[0].path, answers[0].row, f"{cause} A group needs one true answer and at least one false."
            )
    return [_question(answers, "statement", {}) for answers in groups.values()]


def _group_of(row: Row) -> str:
    """Return a row's group. A name stays as typed, since 1.0 and 1.00 may be two groups."""
    return row.text("group") if isinstance(row.cells["group"], str) else row.code("group")


def _questions(rows: list[Row]) -> list[Question]:
    choices = [choices_of(row) for row in rows]
    questions = []
    for row, offered, correct in zip(rows, choices, correct_choices(rows, choices), strict=True):
        answers = [
            answer._replace(row=row.number) for answer in multiple_choice(offered, correct) if answer.text
        ]
        fields = {"question": row.text("question")} | (
            {"passage": row.text("passage")} if row.has("passage") else {}
        )
        questions.append(_question(answers, "race" if "passage" in fields else "repe", fields))
    return questions


def _question(answers: list[Answer], template: str, fields: dict[str, str]) -> Question:
    """Make a question with no unit yet. That is left to `split_questions`, which sees the whole file."""
    key = [*map(_spelling, fields.values()), *sorted({_spelling(answer.text) for answer in answers})]
    return Question("\0".join(key), "", answers, template, fields)


def _spelling(text: str) -> str:
    """Normalise spacing and Unicode. Case is kept: "CO is a gas" and "Co is a gas" may well differ in truth."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _check_labels(path: Path, questions: list[Question]) -> None:
    first: dict[tuple[str, ...], Answer] = {}
    for question in questions:
        context = tuple(map(_spelling, question.fields.values()))
        for answer in question.answers:
            earlier = first.setdefault((*context, _spelling(answer.text)), answer)
            if earlier.label != answer.label:
                here, there = str(answer.label).lower(), str(earlier.label).lower()
                cause = (
                    f"the same text has both labels: {brief(answer.text)} is {here} here and {there} in row"
                )
                raise fault(path, answer.row, f"{cause} {earlier.row}.")
