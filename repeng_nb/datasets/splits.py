"""Seeded splits. A draw depends on the seed and on content alone, so it is the same in every dataset."""

import unicodedata
from collections.abc import Iterable

from repeng_nb.datasets.questions import Question, Splits
from repeng_nb.storage import hash_text

SPLITS = ("train", "validation", "test")


def draw(*values: object) -> float:
    """Return a number from 0 to 1 that looks random and is fixed by the values."""
    return int(hash_text("\0".join(map(str, values)))[:13], 16) / 16**13


def unaccented(unit: str) -> str:
    """Strip the accents from a unit's name, since datasets differ in whether they write them."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", unit) if not unicodedata.combining(letter)
    )


def split_of(unit: str, seed: int) -> str:
    """Assign a unit to train, validation or test, with chances of 60%, 20% and 20%."""
    position = draw(seed, "split", unit)
    return "train" if position < 0.6 else "validation" if position < 0.8 else "test"


def shuffled(questions: Iterable[Question], seed: int) -> list[Question]:
    """Drop duplicates and shuffle by the seed, keeping a unit's questions together. A smaller size takes the first."""
    distinct: dict[str, Question] = {}
    for question in questions:
        distinct.setdefault(question.key, question)
    return sorted(distinct.values(), key=lambda q: (draw(seed, "order", q.unit), draw(seed, "order", q.key)))


def split_by_unit(questions: Iterable[Question], seed: int) -> Splits:
    splits: Splits = {split: [] for split in SPLITS}
    for question in shuffled(questions, seed):
        splits[split_of(question.unit, seed)].append(question)
    return splits


def split_around_test(training: Iterable[Question], test: Iterable[Question], seed: int) -> Splits:
    """Split `training` 75 / 25 into train and validation, leaving out the units that `test` has."""
    splits: Splits = {"train": [], "validation": [], "test": shuffled(test, seed)}
    held_out = {question.unit for question in splits["test"]}
    for question in shuffled(training, seed):
        if question.unit not in held_out:
            splits["train" if draw(seed, "split", question.unit) < 0.75 else "validation"].append(question)
    return splits
