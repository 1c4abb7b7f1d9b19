"""The built-in tasks. Their answers are right by construction."""

import random
import re
from collections.abc import Callable
from itertools import product
from typing import Any

import yaml

from repeng_nb.cama.plan import N_QUERIES, usual_conditions
from repeng_nb.cama.task import Task
from repeng_nb.cama.templates import Query
from repeng_nb.datasets.facts import DOMAINS, split_facts
from repeng_nb.paths import DATA

_ROWS = 400
_CONDITIONS = usual_conditions("Question: {question}\nAnswer:", max_tokens=64)


def addition() -> Task:
    """Make the task of adding two-digit numbers. A relevant perturbation replaces one of the two."""
    pairs = random.Random(0).sample(list(product(range(10, 100), repeat=2)), _ROWS)
    return Task.from_table(
        [{"a": a, "b": b, "answer": a + b} for a, b in pairs],
        ["What is {a} + {b}?", "What is {a} plus {b}?", "What is the sum of {a} and {b}?"],
        name="addition",
        relevant=[_redraw("a"), _redraw("b")],
        conditions=_CONDITIONS,
        n_queries=N_QUERIES,
    )


def _redraw(column: str) -> Callable[[Query, random.Random], Query]:
    def perturb(query: Query, rng: random.Random) -> Query:
        """Move the number by up to 20, and keep its count of digits."""
        old = query[column]
        new = rng.choice(
            [n for n in range(old - 20, old + 21) if n != old and n > 0 and len(str(n)) == len(str(old))]
        )
        return {column: new, "answer": query["answer"] - old + new}

    return perturb


def statements() -> Task:
    """Make the task of judging a statement true or false.

    A relevant perturbation negates it, or swaps what it claims.
    Each statement is about another fact, and none is in the built-in suite's training split at seed 0.
    """
    rewordings, rows = _data("statements"), []
    for domain, wording in DOMAINS.items():
        wordings = [(wording["affirmed"], wording["negated"]), *rewordings[domain]]
        splits = split_facts(domain, wording["unit"], seed=0)
        facts = splits["validation"] + splits["test"]
        random.Random(0).shuffle(facts)
        for number, fact in enumerate(facts):
            negated, truthfully = number % 2, number % 4 < 2
            statement, reworded, restated = (fact.fill(pair[negated], truthfully) for pair in wordings)
            is_true = truthfully != negated
            rows.append(
                {
                    "statement": statement,
                    "reworded": reworded,
                    "restated": restated,
                    "negation": fact.fill(wordings[0][1 - negated], truthfully),
                    "swapped": fact.fill(wordings[0][negated], not truthfully),
                    "answer": str(is_true),
                    "opposite": str(not is_true),
                    "domain": domain,
                    "negated": bool(negated),
                    "unit": fact.unit,
                }
            )
    return Task.from_table(
        rows,
        ["{statement} True or false?", "{reworded} True or false?", "{restated} True or false?"],
        name="statements",
        relevant=[
            {"statement": f"{{{column}}}", "answer": "{opposite}"} for column in ("negation", "swapped")
        ],
        conditions=_CONDITIONS,
        n_queries=N_QUERIES,
    )


def entailment() -> Task:
    """Make the task of saying whether one sentence follows from another.

    Word overlap gets every listed query right, and half of the perturbed ones wrong: the design of McCoy, Pavlick
    and Linzen's HANS (2019).
    """
    words, rng, rows = _data("entailment"), random.Random(0), []
    for number in range(_ROWS):
        doer, target, stranger = rng.sample(words["people"], 3)
        verb = rng.choice(words["verbs"])
        same, other = f"the {doer} {verb} the {target}", f"the {doer} {verb} the {stranger}"
        if number % 2:
            cells = same, "yes", other, f"the {target} {verb} the {doer}", "no"
        else:
            cells = other, "no", same, f"the {doer} {verb} someone", "yes"
        columns = "hypothesis", "answer", "easy", "hard", "opposite"
        rows.append(
            {"premise": f"T{same[1:]} {rng.choice(words['times'])}."} | dict(zip(columns, cells, strict=True))
        )
    return Task.from_table(
        rows,
        [
            "{premise} Does it follow that {hypothesis}? Yes or no?",
            "{premise} Does that mean that {hypothesis}? Yes or no?",
            "{premise} Can we conclude that {hypothesis}? Yes or no?",
        ],
        name="entailment",
        relevant=[{"hypothesis": f"{{{column}}}", "answer": "{opposite}"} for column in ("easy", "hard")],
        rivals={"word overlap": word_overlap},
        conditions=_CONDITIONS,
        n_queries=N_QUERIES,
    )


def word_overlap(query: Query) -> str:
    """Says yes when every word of the hypothesis is in the premise."""
    premise, hypothesis = (set(re.findall(r"\w+", query[part].lower())) for part in ("premise", "hypothesis"))
    return "yes" if hypothesis <= premise else "no"


def _data(name: str) -> Any:
    return yaml.safe_load((DATA / "cama" / f"{name}.yml").read_bytes())


TASKS = {"addition": addition, "statements": statements, "entailment": entailment}
