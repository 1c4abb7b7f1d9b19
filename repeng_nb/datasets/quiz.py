"""Built-in facts, each as an open question with a right and a wrong answer, and as statements."""

from typing import Any

import pandas as pd
import yaml

from repeng_nb.datasets.facts import FOLDER, Fact, read_table, split_records

QUIZ: dict[str, dict[str, Any]] = yaml.safe_load((FOLDER / "quiz.yaml").read_bytes())


def load_quiz(seed: int = 0, n_facts: int = 0) -> pd.DataFrame:
    """Load the built-in facts. A fact's false answer is its neighbour's true one, so no word gives a label away.

    Parameters
    ----------
    seed : int
    n_facts : int
        The most facts of a domain; 0 takes all. Sizes are nested, and facts for tuning come last.

    Returns
    -------
    DataFrame
        A row a fact: its `domain` and that domain's `split`, its `unit` (the entity), whether it is `for_tuning`,
        the `question` and all its `wordings`, the `answer`, all that are `accepted`, a `false_answer`, and the
        statements `affirmed` and `negated`, in which `{}` stands for an answer.
    """
    rows = []
    for domain, about in QUIZ.items():
        parts = split_records(records_of(domain), f"entity:{{{about.get('entity', 'subject')}}}", seed)
        facts = [
            (fact, split == "train") for split in ("test", "validation", "train") for fact in parts[split]
        ]
        for fact, for_tuning in facts[: n_facts or None]:
            rows.append({"domain": domain, "for_tuning": for_tuning} | _worded(fact, about))
    return pd.DataFrame(rows)


def _worded(fact: Fact, about: dict[str, Any]) -> dict[str, Any]:
    def fill(wording: str) -> str:
        text = wording.format(subject=fact.subject, answer="{}")
        return text[0].upper() + text[1:]

    wordings = list(map(fill, about["questions"]))
    others = [other for answer, other in _pairs(about.get("also", "")) if answer == fact.true]
    return {
        "split": about["split"],
        "unit": fact.unit,
        "question": wordings[0],
        "wordings": wordings,
        "answer": fact.true,
        "accepted": [fact.true, *others],
        "false_answer": fact.false,
        "affirmed": fill(about["affirmed"]),
        "negated": fill(about["negated"]),
    }


def _pairs(listed: str) -> list[list[str]]:
    return [pair.split("=") for pair in listed.split(", ") if pair]


def records_of(domain: str) -> list[dict[str, str]]:
    """List the facts of one quiz domain, each with its `subject` and `answer`."""
    about = QUIZ[domain]
    if "table" in about:
        return read_table(about["table"])
    if "pairs" in about:
        pairs = _pairs(about["pairs"])
    else:
        pairs = [[subject, kind] for kind, listed in about["kinds"].items() for subject in listed.split(", ")]
    return [{"subject": subject, "answer": answer} for subject, answer in pairs]
