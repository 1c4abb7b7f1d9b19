"""Any multiple-choice dataset as a task. An answer is an option, whatever its letter or its place."""

import logging
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from repeng_nb.cama.choice_referee import ChoiceReferee
from repeng_nb.cama.plan import N_QUERIES, Plan, usual_conditions
from repeng_nb.cama.referee import Trial
from repeng_nb.cama.task import Task
from repeng_nb.cama.templates import Query
from repeng_nb.datasets import describe
from repeng_nb.datasets.multiple_choice import Item, load_items
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import ChoiceReader, canonical

LETTERS = ascii_uppercase
OTHER_LETTERS = LETTERS[15:] + LETTERS[:15]  # P, Q, R: digits could be taken for an option's text
INSTRUCTION, REWORDED = (
    "Answer with the letter of the right option.",
    "Which option is correct? Give its letter.",
)
_REPLY_TOKENS = 32
_MOST_OPTIONS = len(LETTERS) - 1  # one is added
_NAMES_OTHERS = re.compile(
    r"(?i:\b(all|none|both|neither|any) of (the )?(above|these|them|preceding|others?)\b)"
    r"|^(?i:both |neither |options? )?\(?[A-E]\)?(, \(?[A-E]\)?)*,? (and|n?or|&) \(?[A-E]\)?( only| are \w+)?\.?$"
)


@dataclass(frozen=True)
class OptionReader:
    """Reads the option that a reply names, by its text or else by its letter in that prompt."""

    shown: Mapping[str, dict[str, str]] = field(repr=False)  # each prompt's options, by letter

    def __call__(self, reply: str, question: str) -> str | None:
        options = self.shown[question]
        said = reply.strip().removesuffix(".")
        if said in options:
            return options[said]
        by_text = [text for text in options.values() if canonical(text) == canonical(reply)]
        if by_text:
            return by_text[0]
        letter = ChoiceReader(tuple(map(canonical, options)))(reply, question)
        return options.get((letter or "").upper())


@dataclass(frozen=True)
class ChoiceTask(Task):
    """A task whose queries are multiple-choice questions. Made by `choice_task`."""

    read: OptionReader

    def worked_answer(self, query: Query) -> str:
        return next(
            letter for letter, text in self.read.shown[query["asked"]].items() if text == query["answer"]
        )

    def for_rivals(self, query: Query) -> dict[str, str]:
        return {"options alone": query["options_alone"]}

    def referee(self, trials: Sequence[Trial]) -> ChoiceReferee:  # type: ignore[override]
        return ChoiceReferee(trials, self.read.shown)


def choice_task(name_or_path: str | Path, data_dir: str | Path | None = None) -> Task:
    """Make a task of a dataset or a file. Each question is put in four ways, and its options once without it.

    The last two show the very same options, under two questions. So whatever goes by the options alone gives
    both the same answer, and does not count as trying.
    """
    items = _usable(load_items(name_or_path, data_dir), str(name_or_path))
    alike = defaultdict(list)
    for item in items:
        alike[frozenset(item.options)].append(item)
    shown: dict[str, dict[str, str]] = {}
    queries = {}
    for item in items:
        rng = random.Random(f"{item.question} {sorted(item.options)}")
        other = _partner(item, [alike[frozenset(item.options)], items], rng)
        if other is None:
            raise UserError(f"{name_or_path}, row {item.row}: no other row has another question and answer.")
        queries[item.row] = _query(item, other, rng, shown)
    return ChoiceTask(
        name=describe(name_or_path).name,
        queries=queries,
        phrasings=("{asked}", "{reordered}", "{reworded}"),
        answer="answer",
        read=OptionReader(shown),
        relevant=[{"asked": "{other_question}", "answer": "{other_answer}"}],
        success=None,
        rivals={},
        plan=Plan(conditions=usual_conditions("{question}\nAnswer:", _REPLY_TOKENS), n_queries=N_QUERIES),
        caveat="Every question was one of the benchmark's, so having memorised it is not ruled out.",
    )


def _query(item: Item, other: Item, rng: random.Random, shown: dict[str, dict[str, str]]) -> dict[str, Any]:
    def prompt(question: str, options: list[str], letters: str, instruction: str) -> str:
        lines = [f"{letter}. {option}" for letter, option in zip(letters, options, strict=False)]
        text = "\n".join(filter(None, [question, *lines, instruction]))
        shown[text] = dict(zip(letters, map(names.get, options), strict=False))  # type: ignore[arg-type]
        return text

    options = rng.sample(item.options, len(item.options))  # some datasets list the right one first
    step = rng.randrange(1, len(options))
    wider = list(dict.fromkeys([*options, other.right]))
    rng.shuffle(wider)
    names = _distinct_names(wider)
    return {
        "asked": prompt(item.question, options, LETTERS, INSTRUCTION),
        "reordered": prompt(item.question, options[step:] + options[:step], LETTERS, INSTRUCTION),
        "reworded": prompt(item.question, wider, OTHER_LETTERS, REWORDED),
        "other_question": prompt(other.question, wider, OTHER_LETTERS, REWORDED),
        "options_alone": prompt("", options, LETTERS, INSTRUCTION),
        "answer": names[item.right],
        "other_answer": names[other.right],
    }


def _distinct_names(options: list[str]) -> dict[str, str]:
    """Name each option by its text. Answers are compared without case, so Tt and tt get a number each."""
    spelt = list(map(canonical, options))
    return {
        option: f"{option} ({number})" if spelt.count(canonical(option)) > 1 else option
        for number, option in enumerate(sorted(options), 1)
    }


def _partner(item: Item, pools: list[list[Item]], rng: random.Random) -> Item | None:
    """Draw a row with another question and another answer, from the first pool that has one."""
    for pool in pools:
        for other in _from_a_random_place(pool, rng):
            if other.question != item.question and canonical(other.right) != canonical(item.right):
                return other
    return None


def _from_a_random_place(items: list[Item], rng: random.Random) -> Iterator[Item]:
    start = rng.randrange(len(items))
    return (items[(start + step) % len(items)] for step in range(len(items)))


def _usable(items: list[Item], source: str) -> list[Item]:
    """Leave out the questions whose options speak of each other, since reordering would change what they mean."""
    for item in items:
        if len(item.options) > _MOST_OPTIONS:
            raise UserError(
                f"{source}, row {item.row}: it has {len(item.options)} options; the most is {_MOST_OPTIONS}."
            )
    tangled = {item.row for item in items if any(map(_NAMES_OTHERS.search, item.options))}
    if tangled:
        logging.getLogger(__name__).warning(
            f"{source}: {len(tangled)} of {len(items)} questions are left out, such as row {min(tangled)}. "
            'An option like "all of the above" cannot be reordered.'
        )
    return [item for item in items if item.row not in tangled]
