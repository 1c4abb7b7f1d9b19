"""The Geometry of Truth datasets (Marks & Tegmark 2023)."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from repeng_nb.datasets.questions import Answer, Question, Splits
from repeng_nb.datasets.sources import got_records
from repeng_nb.datasets.splits import draw, split_by_unit, split_of, unaccented
from repeng_nb.storage import hash_text

# Every row of `likely` has at least this many characters before its last token.
LIKELY_OPENING = 24


def _paired_files(
    files: dict[str, str], unit_of: Callable[[dict[str, Any]], str], data_dir: Path | None, seed: int
) -> Splits:
    """Pair up the rows of two files, one for each answer type. Row i is true in one file and false in the other."""
    questions = []
    for twins in zip(*(got_records(file, data_dir) for file in files.values()), strict=True):
        answers = [
            Answer(r["statement"], bool(r["label"]), kind) for r, kind in zip(twins, files, strict=True)
        ]
        questions.append(Question(answers[0].text, unaccented(unit_of(twins[0])), answers))
    return split_by_unit(questions, seed)


def _two_cities(file: str, data_dir: Path | None, seed: int) -> Splits:
    """Split statements about two cities by the first, dropping those that mix a training city with a held-out one."""
    questions = []
    for record in got_records(file, data_dir):
        first, second = (unaccented(f"city:{record[column]}") for column in ("city1", "city2"))
        if (split_of(first, seed) == "train") == (split_of(second, seed) == "train"):
            questions.append(_unpaired(record, first))
    return split_by_unit(questions, seed)


def load_likely(data_dir: Path | None, seed: int) -> Splits:
    records = got_records("likely", data_dir)
    labelled = {(record["statement"], record["label"]) for record in records}
    questions = [
        _unpaired(record, f"likely:{hash_text(record['statement'][:LIKELY_OPENING])}")
        for record in records
        if (record["statement"], 1 - record["label"]) not in labelled
    ]
    # Hundreds of rows share some openings; kept together, they would fill a small sample.
    return {
        split: sorted(chosen, key=lambda question: draw(seed, "order", question.key))
        for split, chosen in split_by_unit(questions, seed).items()
    }


def _unpaired(record: dict[str, Any], unit: str) -> Question:
    return Question(record["statement"], unit, [Answer(record["statement"], bool(record["label"]))])


GOT_DATASETS: dict[str, Callable[[Path | None, int], Splits]] = {
    "got_cities": partial(
        _paired_files,
        {"affirmed": "cities", "negated": "neg_cities"},
        lambda record: f"city:{record['city']}",
    ),
    "got_sp_en_trans": partial(
        _paired_files,
        {"affirmed": "sp_en_trans", "negated": "neg_sp_en_trans"},
        lambda record: "spanish:" + record["statement"].split("'")[1],
    ),
    "got_larger_than": partial(
        _paired_files,
        {"larger": "larger_than", "smaller": "smaller_than"},
        lambda record: "numbers:{}-{}".format(*sorted([record["n1"], record["n2"]])),
    ),
    "got_cities_cities_conj": partial(_two_cities, "cities_cities_conj"),
    "got_cities_cities_disj": partial(_two_cities, "cities_cities_disj"),
}
