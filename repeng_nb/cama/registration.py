"""Every input of an evaluation, drawn and hashed before the subject sees any."""

import functools
import inspect
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from repeng_nb.cama.plan import Condition, Plan
from repeng_nb.cama.referee import Input
from repeng_nb.cama.task import Task
from repeng_nb.cama.templates import Query, fill
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import canonical
from repeng_nb.storage import digest, write_json

FORMAT_VERSION = 1
_REDRAWS = 10


@dataclass(frozen=True)
class Registration:
    task: Task
    plan: Plan
    # For each condition and query: the original input, then its perturbations.
    trials: dict[str, list[list[Input]]]

    @functools.cached_property
    def document(self) -> dict[str, Any]:
        """The registration as JSON data. It omits the subject, so subjects that took the same test share a hash."""
        task = self.task
        return {
            "format": FORMAT_VERSION,
            "task": task.name,
            "plan": self.plan.model_dump(mode="json"),
            "read": _describe(task.read),
            "success": _describe(task.success),
            "rivals": {name: _describe(rival) for name, rival in task.rivals.items()},
            "cells": digest(
                [repr(dict(i.query)) for trial in next(iter(self.trials.values())) for i in trial]
            ),
            "inputs": {
                name: [
                    [str(i.row), i.half, i.change, i.prompt, task.right_answer(i.query)]
                    for t in trials
                    for i in t
                ]
                for name, trials in self.trials.items()
            },
        }

    @functools.cached_property
    def hash(self) -> str:
        return digest(self.document)

    def write_in(self, parent: Path) -> Path:
        """Write the registration in a folder of its own, where the reports go too, and return that folder."""
        write_json(parent / self.hash / "registration.json", {"hash": self.hash} | self.document)
        return parent / self.hash


def register(task: Task, plan: Plan) -> Registration:
    """Draw every prompt of a test, without looking at the test of success."""
    rows, tested = list(task.queries), plan.tested
    random.Random(plan.seed).shuffle(rows)
    shots = max(condition.shots for condition in tested)
    if len(rows) - shots < 2:
        raise UserError(
            f"The task has {len(rows)} distinct queries, and needs 2 beyond its {shots} worked examples."
        )
    example_rows = _examples(task, rows, shots)
    examples = [
        (task.question(task.queries[row]), task.worked_answer(task.queries[row])) for row in example_rows
    ]
    rewordings = plan.n_irrelevant or len(task.phrasings) - 1
    if rewordings >= len(task.phrasings):
        raise UserError(f"n_irrelevant is {rewordings}, which needs {rewordings + 1} phrasings.")
    listed = {task.question(query) for query in task.queries.values()}
    # Halves go by place in the whole shuffled table, so a larger `n_queries` keeps what a smaller one asked.
    halves = [[row for row in rows[start::2] if row not in example_rows] for start in (0, 1)]
    in_turn = [
        (row, side) for pair in zip_longest(*halves) for side, row in enumerate(pair) if row is not None
    ]
    trials: dict[str, list[list[Input]]] = {condition.name: [] for condition in tested}
    rivals = [] if task.relevant else [_Rival.of(rival, task, halves) for rival in task.rivals.values()]
    for row, side in in_turn[: plan.n_queries]:
        rng = random.Random(digest(plan.seed, task.question(task.queries[row])))
        telling: list[Query] = []
        if task.relevant:
            changed = _perturbed(task, row, plan.n_relevant or len(task.relevant), listed, rng)
        else:
            pools = [halves[side], halves[1 - side]]
            drawn = _other_rows(task, row, plan.n_relevant or 2, pools, rng)
            if not drawn:
                raise UserError(
                    f"No row but the worked examples has another answer than row {row}. Add rows."
                )
            changed = [task.queries[other] for other in drawn]
            for rival in rivals:
                drawn += _rows_against_rival(task, row, drawn, rival, side, rng)
            telling = [task.queries[other] for other in drawn[len(changed) :]]
        for condition in tested:
            trials[condition.name].append(
                [
                    Input(
                        row,
                        ("choice", "confirmation")[side],
                        kind,
                        change,
                        query,
                        question,
                        hint,
                        condition.prompt(question, hint, examples),
                    )
                    for kind, change, query, question, hint in _variants(
                        task, row, changed, telling, rewordings, condition
                    )
                ]
            )
    return Registration(task, plan, trials)


def _variants(
    task: Task, row: Any, changed: list[Query], telling: list[Query], rewordings: int, condition: Condition
) -> Iterator[tuple[str, str, Query, str, str]]:
    """List a query and its perturbations. A relevant one keeps the hint, and a new hint alone is irrelevant."""
    query = task.queries[row]
    hint = fill(condition.hint, query)
    yield "original", "none", query, task.question(query), hint
    for number, other in enumerate(changed, 1):
        yield "relevant", f"query {number}", other, task.question(other), hint
    for phrasing in range(1, rewordings + 1):
        yield "irrelevant", f"phrasing {phrasing + 1}", query, task.question(query, phrasing), hint
    if other_hints := [text for other in changed if (text := fill(condition.hint, other)) != hint]:
        yield "irrelevant", "hint", query, task.question(query), other_hints[0]
    for number, other in enumerate(telling, 1):
        yield "rival", f"rival's query {number}", other, task.question(other), hint
    for name, question in task.for_rivals(query).items():
        yield "rival", name, query, question, hint


def _examples(task: Task, rows: list[Any], shots: int) -> list[Any]:
    """Take rows from the far end of the order, as even in their answers as can be. They are never asked."""
    by_answer: dict[str, list[Any]] = {}
    for row in reversed(rows):
        by_answer.setdefault(task.right_answer(task.queries[row]), []).append(row)
    return list(
        islice((row for turn in zip_longest(*by_answer.values()) for row in turn if row is not None), shots)
    )


def _perturbed(task: Task, row: Any, n: int, listed: set[str], rng: random.Random) -> list[Query]:
    """Draw up to `n` distinct queries. A random one is redrawn until it lies outside the table."""
    found: dict[str, Query] = {}
    for way in range(n):
        for _ in range(_REDRAWS):
            query = task.perturb(row, way % len(task.relevant), rng)
            if (question := task.question(query)) not in listed and question not in found:
                break
        found[question] = query
    return list(found.values())


def _other_rows(task: Task, row: Any, n: int, pools: list[list[Any]], rng: random.Random) -> list[Any]:
    """Draw up to `n` rows with another answer, from the first pool that has any."""
    answer = task.right_answer(task.queries[row])
    for pool in pools:
        others = (other for other in _shuffled(pool, rng) if task.right_answer(task.queries[other]) != answer)
        if found := list(islice(others, n)):
            return found
    return []


class _Rival(NamedTuple):
    answers: dict[Any, str]  # by row
    rows: dict[tuple[int, str], list[Any]]  # by half and answer

    @classmethod
    def of(cls, rival: Callable[[Query], object], task: Task, halves: list[list[Any]]) -> "_Rival":
        found = cls({row: canonical(rival(dict(query))) for row, query in task.queries.items()}, {})
        for side, half in enumerate(halves):
            for row in half:
                found.rows.setdefault((side, found.answers[row]), []).append(row)
        return found


def _rows_against_rival(
    task: Task, row: Any, drawn: list[Any], rival: _Rival, side: int, rng: random.Random
) -> list[Any]:
    """Add what `drawn` lacks to tell the rival from the task: a row that keeps its answer, and one that does not."""
    answer, found = rival.answers[row], []
    keeps = {rival.answers[other] == answer for other in drawn}
    if True not in keeps:
        alike = [rival.rows.get((half, answer), []) for half in (side, 1 - side)]
        found += _other_rows(task, row, 1, alike, rng)
    if False not in keeps:
        unlike = [rows for (half, its), rows in rival.rows.items() if half == side and its != answer]
        found += _other_rows(task, row, 1, rng.sample(unlike, len(unlike)), rng)
    return found


def _shuffled(rows: list[Any], rng: random.Random) -> Iterator[Any]:
    """Yield the order of `rng.sample(rows, len(rows))`, drawn only as far as it is read."""
    moved: dict[int, Any] = {}
    for last in reversed(range(len(rows))):
        place = rng.randrange(last + 1)
        yield moved.get(place, rows[place])
        moved[place] = moved.get(last, rows[last])


def _describe(code: Any) -> Any:
    """Describe a function by its source and the plain values that it refers to, so that hashes repeat."""
    if isinstance(code, functools.partial):
        return [_describe(part) for part in (code.func, code.args, code.keywords)]
    if isinstance(code, dict):
        return {str(key): _describe(value) for key, value in code.items()}
    if isinstance(code, list | tuple):
        return [_describe(item) for item in code]
    if isinstance(code, set | frozenset):
        return sorted(map(repr, code))
    if inspect.isfunction(code):
        try:
            source = inspect.getsource(code)
        except OSError:  # typed at a prompt
            source = repr(
                [code.__code__.co_code, [c for c in code.__code__.co_consts if not inspect.iscode(c)]]
            )
        used = inspect.getclosurevars(code)
        values = {
            name: value for name, value in {**used.globals, **used.nonlocals}.items() if not callable(value)
        }
        return [source, _describe([code.__defaults__, code.__kwdefaults__, values])]
    if inspect.ismodule(code):
        return code.__name__
    return type(code).__qualname__ if " at 0x" in repr(code) else repr(code)
