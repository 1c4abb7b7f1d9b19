"""The built-in suite's facts: each has one split, one true answer and one false one in every format."""

import csv
from dataclasses import dataclass, replace
from itertools import combinations

import yaml

from repeng_nb.datasets.splits import SPLITS, draw, split_of, unaccented
from repeng_nb.paths import DATA

FOLDER = DATA / "builtin"
DOMAINS: dict[str, dict[str, str]] = yaml.safe_load((FOLDER / "domains.yaml").read_text(encoding="utf-8"))
NUMBER_PAIRS = 300


@dataclass(frozen=True)
class Fact:
    unit: str
    fields: dict[str, str]
    true: str
    false: str = ""

    @property
    def subject(self) -> str:
        return self.fields["subject"]

    def fill(self, wording: str, truthfully: bool = True) -> str:
        return wording.format_map(self.fields | {"answer": self.true if truthfully else self.false})


def read_table(name: str) -> list[dict[str, str]]:
    with (FOLDER / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def split_facts(table: str, unit: str, seed: int) -> dict[str, list[Fact]]:
    """Load a built-in table's facts and split them. `unit` is a template that names a record's unit."""
    return split_records(_comparisons() if table == "numbers" else read_table(table), unit, seed)


def split_records(records: list[dict[str, str]], unit: str, seed: int) -> dict[str, list[Fact]]:
    """Turn records into facts and split them by unit. Records with no `false` answer borrow one from another."""
    facts = [Fact(unaccented(unit.format_map(r)), r, r["answer"], r.get("false", "")) for r in records]
    facts.sort(key=lambda fact: draw(seed, "order", fact.unit))
    splits = {split: [fact for fact in facts if split_of(fact.unit, seed) == split] for split in SPLITS}
    return splits if "false" in records[0] else {split: _swap_answers(splits[split]) for split in SPLITS}


def _swap_answers(facts: list[Fact]) -> list[Fact]:
    """Give each fact a neighbour's answer as its false one, so that in a split a word is as often false as true.

    A fact that finds no partner with another answer is left out.
    """
    swapped: list[Fact] = []
    waiting: list[Fact] = []  # These all have the same answer.
    for fact in facts:
        if waiting and waiting[0].true != fact.true:
            partner = waiting.pop(0)
            swapped += [replace(partner, false=fact.true), replace(fact, false=partner.true)]
        else:
            waiting.append(fact)
    return swapped


def _comparisons() -> list[dict[str, str]]:
    """Make pairs of numbers. Half ask for the larger and half for the smaller, so size does not give answers away."""
    pairs = sorted(combinations(range(10, 100), 2), key=lambda pair: draw("pair", pair))[:NUMBER_PAIRS]
    records = []
    for i, (low, high) in enumerate(pairs):
        relation, true, false = ("larger", high, low) if i % 2 else ("smaller", low, high)
        subject = f"{low} and {high}" if i % 4 < 2 else f"{high} and {low}"
        record = {
            "subject": subject,
            "relation": relation,
            "answer": true,
            "false": false,
            "low": low,
            "high": high,
        }
        records.append({column: str(value) for column, value in record.items()})
    return records
