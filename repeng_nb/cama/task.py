"""A task: the paper's operationalisation construct."""

import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from repeng_nb.cama.plan import Plan, regular_expression
from repeng_nb.cama.referee import Referee, Trial
from repeng_nb.cama.templates import Query, columns_of, fill
from repeng_nb.errors import UserError, unknown
from repeng_nb.generation.reading.answers import (
    ChoiceReader,
    PatternReader,
    Reader,
    canonical,
    is_number,
    read_number,
)

# The cells that change: as templates over the query's cells, or from a function of the query.
Perturbation = Mapping[str, str] | Callable[[Query, random.Random], Query]
# Numbers that `read_number` does not know: 2,5 and 1.000,5; 1 000; 1e-05; and 0,125, which it takes for 125.
_OTHER_SPELLING = re.compile(
    r"[-−]?(?:(?![1-9]\d{0,2},\d{3}$)\d+,\d+|\d{1,3}(?:[.\s'’]\d{3})+,\d+|\d{1,3}(?:[\s'’]\d{3})+"
    r"|\d(?:[.,]\d+)?[eE][-+]\d+)"
)


@dataclass(frozen=True)
class Task:
    """Queries, their phrasings and perturbations, and a test of success. Made by `Task.from_table`."""

    name: str
    queries: Mapping[Any, Query] = field(repr=False)  # by row
    phrasings: Sequence[str]
    answer: str
    read: Reader
    relevant: Sequence[Perturbation]
    success: Callable[[str, Query], bool] | None
    rivals: Mapping[str, Callable[[Query], object]]
    plan: Plan
    caveat: str = ""  # what a verdict of "able" does not show

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame | Iterable[Query],
        phrasings: Sequence[str],
        answer: str = "answer",
        *,
        name: str = "task",
        relevant: Sequence[Perturbation] = (),
        choices: Sequence[object] = (),
        read: Reader | str | None = None,
        success: Callable[[str, Query], bool] | None = None,
        rivals: Mapping[str, Callable[[Query], object]] | None = None,
        **settings: Any,
    ) -> "Task":
        """Make a task from a table with a row a query.

        Parameters
        ----------
        table : DataFrame or list of dict
        phrasings : list of str
            Templates over the columns. The first asks the query, and the others are its irrelevant perturbations.
        answer : str
            The column of right answers.
        name : str
        relevant : list of dict or callable
            The cells that each relevant perturbation changes. By default it is another row with another answer.
        choices : list
            The answers to look for in a reply, besides the table's.
        read : str or callable, optional
            A regular expression, or a function of the reply and the question, that gives the answer.
        success : callable, optional
            Of the answer and the query. By default the answer must equal the right one.
        rivals : dict of callable, optional
            What each rival explanation would answer to a query.
        **settings
            The defaults of `evaluate`.

        Returns
        -------
        Task
        """
        if isinstance(phrasings, str) or len(phrasings) < 2:
            raise UserError("Give a list of at least two phrasings: the test for trying rewords each query.")
        if callable(relevant) or isinstance(relevant, Mapping):
            raise UserError("Give `relevant` as a list of perturbations.")
        queries = _distinct_queries(pd.DataFrame(table), phrasings, answer)
        plan = Plan(**settings)
        task = cls(
            name, queries, tuple(phrasings), answer, read_number, relevant, success, rivals or {}, plan
        )
        perturbed = [
            task.perturb(row, way, random.Random(0)) for row in queries for way in range(len(relevant))
        ]
        answers = {task.right_answer(query) for query in (*queries.values(), *perturbed)}
        if len(answers) < 2:
            raise UserError(
                f"Every row has the answer {answers.pop()!r}, so no other row is a relevant perturbation. "
                "Add rows with other answers, or give `relevant`."
            )
        if read is None and not choices:
            _check_numbers([*queries.values(), *perturbed], answer)
        return replace(task, read=_reader(read, {canonical(c) for c in choices}, answers))

    def question(self, query: Query, phrasing: int = 0) -> str:
        return fill(self.phrasings[phrasing], query)

    def right_answer(self, query: Query) -> str:
        return canonical(query[self.answer])

    def worked_answer(self, query: Query) -> str:
        """Write the right answer as a worked example shows it."""
        return str(query[self.answer])

    def for_rivals(self, query: Query) -> dict[str, str]:
        """Give, by name, any further questions that only the rival explanations need."""
        return {}

    def referee(self, trials: Sequence[Trial]) -> Referee:
        return Referee(trials, self.rivals)

    def succeeds(self, parsed: str | None, query: Query) -> bool:
        if parsed is None:
            return False
        return bool(self.success(parsed, query)) if self.success else parsed == self.right_answer(query)

    def perturb(self, row: Any, way: int, rng: random.Random) -> Query:
        """Apply one of the relevant perturbations to a row's query. It is refused unless it is relevant."""
        query, perturbation = self.queries[row], self.relevant[way]
        label = f"Relevant perturbation {way + 1}"
        if callable(perturbation):
            changes = perturbation(dict(query), rng)
        else:
            for template in perturbation.values():
                _require_cells(row, query, columns_of(str(template)))
            changes = {column: fill(str(template), query) for column, template in perturbation.items()}
        if not isinstance(changes, Mapping):
            raise UserError(f"{label} must return a dict of the cells that change, not {changes!r}.")
        if stray := [column for column in changes if column not in query]:
            raise UserError(f"{label} sets a missing column. {unknown('column', stray[0], query)}")
        changed = {**query, **changes}
        if self.right_answer(changed) == self.right_answer(query):
            raise UserError(
                f"{label} leaves the answer of row {row} unchanged ({query[self.answer]!r}). "
                f"It must change the query, and the column {self.answer!r} with it."
            )
        if self.question(changed) == self.question(query):
            raise UserError(f"{label} changes the answer of row {row}, but not what the first phrasing asks.")
        return changed


def _distinct_queries(table: pd.DataFrame, phrasings: Sequence[str], answer: str) -> dict[Any, Query]:
    """Check the table and return its queries. A repeated row counts once, or it would falsely narrow the intervals."""
    table = table.rename(columns=str)
    if table.empty:
        raise UserError("The table of queries is empty.")
    if not table.columns.is_unique:
        raise UserError(
            f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}. Rename one."
        )
    if answer not in table:
        raise UserError(f"The answers' column is missing. {unknown('column', answer, table.columns)}")
    rows = table.index.tolist() if table.index.is_unique else range(len(table))
    used = [answer, *(column for phrasing in phrasings for column in columns_of(phrasing))]
    queries: dict[Any, Query] = {}
    asked: dict[str, tuple[Any, str]] = {}
    for row, query in zip(rows, table.to_dict("records"), strict=True):
        _require_cells(row, query, used)
        questions = [fill(phrasing, query) for phrasing in phrasings]
        if len(set(questions)) < len(questions):
            raise UserError(f"Two phrasings give the same text for row {row}, so one of them tests nothing.")
        if questions[0] not in asked:
            queries[row] = query
        for phrasing, question in zip(phrasings, questions, strict=True):
            first_row, first_answer = asked.setdefault(question, (row, canonical(query[answer])))
            if first_answer != canonical(query[answer]):
                raise UserError(
                    f"The phrasing {phrasing!r} asks the same of rows {first_row} and {row}, whose answers differ. "
                    "It must name every column that the answer depends on."
                )
    return queries


def _require_cells(row: Any, query: Query, columns: Iterable[str]) -> None:
    for column in columns:
        if column in query and (pd.isna(query[column]) is True or not str(query[column]).strip()):
            raise UserError(f"Row {row} has nothing in the column {column!r}.")


def _check_numbers(queries: list[Query], answer: str) -> None:
    """Refuse numbers that would be read as choices, where a wrong one that the table lacks is no answer."""
    typed = [query[answer].strip() for query in queries if isinstance(query[answer], str)]
    others = [text for text in typed if _OTHER_SPELLING.fullmatch(text)]
    if others and all(_OTHER_SPELLING.fullmatch(text) or is_number(canonical(text)) for text in typed):
        raise UserError(
            f"The answer {others[0]!r} looks like a number with a decimal comma, a space or an exponent. "
            "Write numbers as 1234.5, which is how replies are read. If it is a text, give `choices` or `read`."
        )


def _reader(read: Reader | str | None, choices: set[str], answers: set[str]) -> Reader:
    if read is not None and choices:
        raise UserError("Give `choices` or `read`, not both.")
    if read is not None:
        return PatternReader(regular_expression(read).pattern) if isinstance(read, str) else read
    if choices and (unlisted := sorted(answers - choices)):
        raise UserError(f"The answer {unlisted[0]!r} is not among the choices, so no reply could be right.")
    if not choices and all(map(is_number, answers)):
        return read_number
    return ChoiceReader(tuple(sorted(choices or answers)))
