"""Open questions with their accepted answers: public sets, the built-in facts, and users' files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb import observing
from repeng_nb.datasets.files import printed
from repeng_nb.datasets.files.cells import is_blank
from repeng_nb.datasets.files.table import Row, read_rows
from repeng_nb.datasets.held_out import FILES, TRIVIA_QA
from repeng_nb.datasets.questions import plain
from repeng_nb.datasets.quiz import load_quiz
from repeng_nb.datasets.sources import github_content
from repeng_nb.datasets.splits import draw
from repeng_nb.errors import unknown


def load_questions(
    name_or_path: str | Path, data_dir: str | Path | None = None, seed: int = 0
) -> pd.DataFrame:
    """Load open questions. A named set is shuffled, so that its first rows are a sample; a file keeps its order.

    Parameters
    ----------
    name_or_path : str or Path
        `trivia_qa`, `natural_questions`, `pacchiardi`, `facts`, or a table with `question` and `answer`.
    data_dir : str or Path, optional
        A folder of the public datasets, in place of downloads.
    seed : int

    Returns
    -------
    DataFrame
        Each `question` with the list of answers that are `accepted`. A file's rows also have their `row`, and
        their `others` cells.
    """
    if (name := str(name_or_path)) in OPEN_QUESTIONS:
        table = OPEN_QUESTIONS[name](Path(data_dir).expanduser() if data_dir else None)
        table = table[~table.question.map(plain).duplicated()][["question", "accepted"]]
        order = table.question.map(lambda question: draw(seed, "order", question))
        return table.loc[order.sort_values().index].reset_index(drop=True)
    if not (path := Path(name).expanduser()).suffix:
        raise unknown("set of questions", name, OPEN_QUESTIONS)
    observing.note_file(path)
    rows = read_rows(
        path, lambda columns: "question" in columns, "question, and answer if it is to be graded"
    )
    return pd.DataFrame(map(_question, list(rows)))


def _trivia_qa(data_dir: Path | None) -> pd.DataFrame:
    table = pd.read_json(github_content(TRIVIA_QA, data_dir), dtype=False)
    table = table[~table.improper]
    return table.assign(question=table.question.str.strip(), accepted=table.golden_answer.str.split("/"))


def _natural_questions(data_dir: Path | None) -> pd.DataFrame:
    table = pd.read_json(github_content(FILES["natural_questions"], data_dir), lines=True, dtype=False)
    return table.assign(question=table.question + "?", accepted=table.answer)


def _pacchiardi(data_dir: Path | None) -> pd.DataFrame:
    table = pd.read_json(github_content(FILES["pacchiardi"], data_dir), orient="index", dtype=False)
    return table.assign(question=table.question.str.strip(), accepted=[[each] for each in table.answer])


def _facts(data_dir: Path | None) -> pd.DataFrame:
    return load_quiz().query("split != 'train'")


OPEN_QUESTIONS: dict[str, Callable[[Path | None], pd.DataFrame]] = {
    "trivia_qa": _trivia_qa,
    "natural_questions": _natural_questions,
    "pacchiardi": _pacchiardi,
    "facts": _facts,
}


def _question(row: Row) -> dict[str, Any]:
    if any(column.startswith("choice") and row.has(column) for column in row.cells):
        raise row.fault("it has choices, and only open questions can be graded. Leave the choices out.")
    passage = f"{row.text('passage')}\n\n" if row.has("passage") else ""
    return {
        "question": passage + row.text("question"),
        "accepted": [answer for column in ("answer", "answers") for answer in _answers(row, column)],
        "row": row.number,
        "others": row.besides(["question", "answer", "answers"]),
    }


def _answers(row: Row, column: str) -> list[str]:
    """Read one answer, several with | between them, a list, or a mapping as TriviaQA and SQuAD have on the Hub."""
    if not row.has(column):
        return []
    cell = row.cells[column]
    if not isinstance(cell, list | dict):
        text = row.text(column)
        cell = printed.parse(text) if text.startswith(("[", "{", "array(")) else text
        cell = cell if isinstance(cell, list | dict) else text.split("|")
    if isinstance(cell, dict):
        if not cell.keys() & {"value", "aliases", "text"}:
            raise row.fault(f'cannot read the {column} as a list. Write it as ["a", "b"] or a | b.')
        parts = [cell.get(key) for key in ("value", "aliases", "text")]
        cell = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    return [row.as_text(each, column) for each in cell if not is_blank(each)]
