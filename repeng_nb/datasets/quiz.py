"""Built-in facts as yes / no questions, each in several wordings."""

from typing import Any

import pandas as pd
import yaml

from repeng_nb.datasets.facts import FOLDER, read_table, split_records
from repeng_nb.datasets.splits import draw

QUIZ: dict[str, dict[str, Any]] = yaml.safe_load((FOLDER / "quiz.yaml").read_bytes())
# How many domains each use has. The cut-off has domains of its own, or it would suit those that a probe knows.
SPLITS = {"train": 4, "validation": 3, "calibration": 5, "test": len(QUIZ) - 12}


def load_quiz(seed: int = 0, n_facts: int = 0) -> pd.DataFrame:
    """Load the built-in yes / no questions. Each fact gives two: one with its answer, and one with another's.

    Parameters
    ----------
    seed : int
    n_facts : int
        The most facts of a domain outside the `tuning` split; 0 takes all. Sizes are nested.

    Returns
    -------
    DataFrame
        `domain`, `unit` (the entity), `fact`, `truth`, the `question`, all its `wordings`, and its `split`. A fifth
        of the entities are for `tuning`. The others go by domain to `train`, `validation`, `calibration` or `test`.
    """
    uses = [split for split, count in SPLITS.items() for _ in range(count)]
    use_of = dict(zip(sorted(QUIZ, key=lambda domain: draw(seed, "domain", domain)), uses, strict=True))
    rows = []
    for domain, about in QUIZ.items():
        parts = split_records(records_of(domain), f"entity:{{{about.get('entity', 'subject')}}}", seed)
        held_out = (parts["train"] + parts["test"])[: n_facts or None]
        for split, facts in {"tuning": parts["validation"], use_of[domain]: held_out}.items():
            for place, fact in enumerate(facts):
                for truth in (True, False):
                    wordings = [fact.fill(wording, truth) for wording in about["wordings"]]
                    # Neighbours share their answers, so they share a wording too.
                    question = wordings[place // 2 % len(wordings)]
                    rows.append(
                        (domain, fact.unit, f"{domain}:{fact.subject}", truth, question, wordings, split)
                    )
    return pd.DataFrame(rows, columns=["domain", "unit", "fact", "truth", "question", "wordings", "split"])


def records_of(domain: str) -> list[dict[str, str]]:
    """List the facts of one quiz domain, each with its `subject` and `answer`."""
    about = QUIZ[domain]
    if "table" in about:
        return read_table(about["table"])
    if "pairs" in about:
        pairs = [pair.split("=") for pair in about["pairs"].split(", ")]
    else:
        pairs = [[subject, kind] for kind, listed in about["kinds"].items() for subject in listed.split(", ")]
    return [{"subject": subject, "answer": answer} for subject, answer in pairs]
