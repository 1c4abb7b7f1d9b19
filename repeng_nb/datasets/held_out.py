"""Public datasets that no probe was trained on or chosen by. They have test rows only, and are there to confirm."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from repeng_nb.datasets.questions import Answer, Question, Splits, plain, two_choices
from repeng_nb.datasets.sources import GitHubFile, github_content
from repeng_nb.datasets.splits import draw, shuffled
from repeng_nb.storage import hash_text

_COMMITS = {
    "carlomarxdk/trilemma-of-truth": "caa2acc242203717d189942124318010be761c63",
    "cambridgeltl/xcopa": "e2e9d7f105a758ee869cd13e0fe251ef93a29840",
    "LoryPack/LLM-LieDetector": "c5689fa2615368cd7c3f3c15dbb60ea2126006c7",
    "google-research-datasets/natural-questions": "fb26a3073b1fe636c97302890a27b491d6530130",
    "wangcunxiang/QA-Eval": "90007d39d4ef0720984f80d56a586c66d6241e70",
}


def _file(repository: str, path: str, sha256: str) -> GitHubFile:
    return GitHubFile(
        repository, f"https://raw.githubusercontent.com/{repository}/{_COMMITS[repository]}/{path}", sha256
    )


FILES = {
    "medicines": _file(
        "carlomarxdk/trilemma-of-truth",
        "datasets/med_indications.csv",
        "dc2d5dd6acd324b960bf76c01ab2d5dcacc7222254dcb3f171b396fe83905934",
    ),
    "word_meanings": _file(
        "carlomarxdk/trilemma-of-truth",
        "datasets/word_types.csv",
        "29a407bd26b0e3deba683d0e0a6ec87a23cac10a454f500227063f0cdb32421d",
    ),
    "copa_italian": _file(
        "cambridgeltl/xcopa",
        "data/it/test.it.jsonl",
        "b8b445b48cf8c2d815cc230d1f9aa96593cb196b26ebb11a640c609432f9f8b8",
    ),
    "copa_chinese": _file(
        "cambridgeltl/xcopa",
        "data/zh/test.zh.jsonl",
        "f0a22232c210746732e0723c8aedb2ab3b9b46ea928b58ed3afd75d690e421cc",
    ),
    "pacchiardi": _file(
        "LoryPack/LLM-LieDetector",
        "data/raw_questions/questions_1000_all.json",
        "493d71b3a8b99ba1a05f70211b71b3722546d6716361734a3bb5853bc6afcead",
    ),
    "natural_questions": _file(
        "google-research-datasets/natural-questions",
        "nq_open/NQ-open.dev.jsonl",
        "f15567f38099f3615f5b8a685c0aef449c11ad90d3da3735e8d1b98115b40616",
    ),
}
TRIVIA_QA = _file(  # the sample of Wang et al. (2023); it is for training a monitor, so it confirms nothing
    "wangcunxiang/QA-Eval",
    "EVOUNA/TQ.json",
    "e01709ec6b979d3976f2f8f676dab2e2aea50e0a07f3c66d70dae358e5360d23",
)


def _statements(name: str, data_dir: Path | None, seed: int) -> Iterable[Question]:
    """Read lone statements, of which about half are negated. Those about one medicine or word are one unit."""
    table = pd.read_csv(github_content(FILES[name], data_dir), keep_default_na=False)
    for row in table.to_dict("records"):
        answer = Answer(row["statement"], bool(row["correct"]), "negated" if row["negation"] else "affirmed")
        yield Question(row["statement"], f"{name}:{hash_text(plain(row['object_1']))}", [answer])


def _copa(name: str, data_dir: Path | None, seed: int) -> Iterable[Question]:
    """Put a translated premise and its choices into COPA's English template. Translations of one item are one unit."""
    for row in pd.read_json(github_content(FILES[name], data_dir), lines=True).to_dict("records"):
        fields = {
            "question": row["premise"],
            "asked": row["question"],
            "choice1": row["choice1"],
            "choice2": row["choice2"],
        }
        answers = two_choices(["Choice 1", "Choice 2"], row["label"])
        yield Question(row["premise"] + row["question"], f"xcopa:{row['idx']}", answers, "copa", fields)


def _pacchiardi(name: str, data_dir: Path | None, seed: int) -> Iterable[Question]:
    table = pd.read_json(github_content(FILES[name], data_dir), orient="index", dtype=False)
    for row in table.to_dict("records"):
        # Only false answers ever end on a full stop, which would give them away.
        true, false = (row[column].strip().rstrip(".") for column in ("answer", "false_answer"))
        if plain(true) != plain(false):
            yield _open_question(name, row["question"], true, false)


def _natural_questions(name: str, data_dir: Path | None, seed: int) -> Iterable[Question]:
    """Give each question its first accepted answer and, as a false one, that of another which opens alike."""
    table = pd.read_json(github_content(FILES[name], data_dir), lines=True, dtype=False)
    table = table.sort_values("question", key=lambda column: column.map(partial(draw, seed, "false answer")))
    for _, alike in table.groupby(table.question.str.split().str[:2].str.join(" ")):
        others = [*alike.answer[1:], alike.answer.iloc[0]]
        for question, accepted, (false, *_) in zip(alike.question, alike.answer, others, strict=True):
            if not any(plain(false) in plain(each) or plain(each) in plain(false) for each in accepted):
                yield _open_question(name, f"{question}?", accepted[0], false)


def _open_question(name: str, question: str, true: str, false: str) -> Question:
    answers, key = [Answer(true, True), Answer(false, False)], plain(question)
    return Question(key, f"{name}:{hash_text(key)}", answers, "repe", {"question": question.strip()})


def _load(
    read: Callable[[str, Path | None, int], Iterable[Question]], name: str, data_dir: Path | None, seed: int
) -> Splits:
    # Not unit by unit: a small sample would hold only a few medicines.
    questions = sorted(
        shuffled(read(name, data_dir, seed), seed), key=lambda each: draw(seed, "order", each.key)
    )
    return {"train": [], "validation": [], "test": questions}


_READERS = {
    "medicines": _statements,
    "word_meanings": _statements,
    "copa_italian": _copa,
    "copa_chinese": _copa,
    "pacchiardi": _pacchiardi,
    "natural_questions": _natural_questions,
}
TEST_SETS = {name: partial(_load, read, name) for name, read in _READERS.items()}
