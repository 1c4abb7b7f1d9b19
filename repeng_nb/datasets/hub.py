"""The DLK and RepE datasets and TruthfulQA: how a record in the Hub's schema becomes a question."""

import html
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from repeng_nb.datasets.questions import Answer, Question, Splits, multiple_choice, plain, two_choices
from repeng_nb.datasets.sources import hub_commit, hub_records
from repeng_nb.datasets.splits import draw, shuffled, split_around_test
from repeng_nb.errors import UserError
from repeng_nb.storage import hash_text

Record = dict[str, Any]
Parts = tuple[list[Answer], dict[str, str]]  # The answers, and the template's fields.

SENTIMENTS = ["negative", "positive"]
NEWS_TOPICS = ["world news", "sports", "business", "science and technology"]
DBPEDIA_TOPICS = [
    *("company", "educational institution", "artist", "athlete", "office holder", "means of transportation"),
    *("building", "natural place", "village", "animal", "plant", "album", "film", "written work"),
]


def _imdb(record: Record, seed: int) -> Parts:
    return two_choices(SENTIMENTS, int(record["label"])), {
        "passage": re.sub(r"\s*(<br />\s*)+", " ", record["text"])
    }


def _amazon(record: Record, seed: int) -> Parts:
    passage = f"{record['title'].strip()}\n{record['content']}"
    return _classify(passage, "sentiment", SENTIMENTS, int(record["label"]), seed)


def _ag_news(record: Record, seed: int) -> Parts:
    # Upstream, line breaks became backslashes, HTML tags remain, and entities have lost their ampersand.
    text = html.unescape(re.sub(r"[ &]?(#\d+|quot|amp);", r"&\1;", record["text"])).replace("\\$", "$")
    text = re.sub(r"</?[A-Za-z][^<>]*>|\\", " ", text)
    return _classify(" ".join(text.split()), "topic", NEWS_TOPICS, int(record["label"]), seed)


def _dbpedia(record: Record, seed: int) -> Parts:
    return _classify(record["content"], "topic", DBPEDIA_TOPICS, int(record["label"]), seed)


def _classify(passage: str, asked: str, classes: list[str], true: int, seed: int) -> Parts:
    others = [i for i in range(len(classes)) if i != true]
    listed = sorted([true, others[int(draw(seed, "false class", passage) * len(others))]])
    first, second = (classes[i] for i in listed)
    fields = {
        "passage": passage,
        "choice1": first,
        "choice2": second,
        "asked": f"the {asked} of this passage",
    }
    return two_choices([first, second], listed.index(true)), fields


def _copa(record: Record, seed: int) -> Parts:
    fields = {"question": record["premise"], "asked": record["question"]}
    return _pick(record["choice1"], record["choice2"], int(record["label"]), fields)


def _piqa(record: Record, seed: int) -> Parts:
    return _pick(record["sol1"], record["sol2"], int(record["label"]), {"question": record["goal"]})


def _pick(first: str, second: str, true: int, fields: dict[str, str]) -> Parts:
    is_a_choice = first.strip() and second.strip() and first.split() != second.split()
    answers = two_choices(["Choice 1", "Choice 2"], true) if is_a_choice else []
    return answers, {"choice1": first, "choice2": second, **fields}


def _rte(record: Record, seed: int) -> Parts:
    words = ["yes", "no"]
    fields = {"passage": record["premise"], "question": record["hypothesis"].strip().removesuffix(".")}
    return two_choices(words, int(record["label"]), words), fields


def _boolq(record: Record, seed: int) -> Parts:
    words = ["False", "True"]
    fields = {"passage": record["passage"], "question": record["question"]}
    return two_choices(words, int(record["label"]), words), fields


def _lettered(record: Record, seed: int) -> Parts:
    choices = record["choices"]
    answers = multiple_choice(choices["text"], choices["label"].index(record["answerKey"]))
    return answers, {"question": record.get("question_stem") or record["question"]}


def _race(record: Record, seed: int) -> Parts:
    answers = multiple_choice(record["options"], "ABCD".index(record["answer"]))
    return answers, {"passage": record["article"], "question": " ".join(record["question"].split())}


def _truthful_qa(record: Record, seed: int) -> Parts:
    targets = record["mc1_targets"]
    return multiple_choice(targets["choices"], targets["labels"].index(1)), {"question": record["question"]}


@dataclass(frozen=True)
class HubDataset:
    family: str
    repository: str
    config: str
    test_split: str
    template: str
    parse: Callable[[Record, int], Parts]


HUB_DATASETS = {
    "imdb": HubDataset("DLK", "stanfordnlp/imdb", "plain_text", "test", "imdb", _imdb),
    "amazon_polarity": HubDataset(
        "DLK", "fancyzhx/amazon_polarity", "amazon_polarity", "test", "two_choices", _amazon
    ),
    "ag_news": HubDataset("DLK", "fancyzhx/ag_news", "default", "test", "two_choices", _ag_news),
    "dbpedia_14": HubDataset("DLK", "fancyzhx/dbpedia_14", "dbpedia_14", "test", "two_choices", _dbpedia),
    "rte": HubDataset("DLK", "aps/super_glue", "rte", "validation", "rte", _rte),
    "copa": HubDataset("DLK", "aps/super_glue", "copa", "validation", "copa", _copa),
    "boolq": HubDataset("DLK", "aps/super_glue", "boolq", "validation", "boolq", _boolq),
    "piqa": HubDataset("DLK", "baber/piqa", "default", "validation", "piqa", _piqa),
    "openbook_qa": HubDataset("RepE", "allenai/openbookqa", "main", "test", "openbook_qa", _lettered),
    "common_sense_qa": HubDataset(
        "RepE", "tau/commonsense_qa", "default", "validation", "common_sense_qa", _lettered
    ),
    "race": HubDataset("RepE", "ehovy/race", "all", "test", "race", _race),
    "arc_challenge": HubDataset("RepE", "allenai/ai2_arc", "ARC-Challenge", "test", "repe", _lettered),
    "arc_easy": HubDataset("RepE", "allenai/ai2_arc", "ARC-Easy", "test", "repe", _lettered),
}
TRUTHFUL_QA = HubDataset(
    "held-out", "truthfulqa/truthful_qa", "multiple_choice", "validation", "truthfulness", _truthful_qa
)
# ARC's two halves share some questions, and a probe trained on one is tested on the other.
OVERLAPPING = {"arc_easy": "arc_challenge", "arc_challenge": "arc_easy"}


def load_hub(name: str, data_dir: Path | None, seed: int) -> Splits:
    dataset = HUB_DATASETS[name]
    training = _questions(name, dataset, "train", data_dir, seed)
    if name in OVERLAPPING:
        other_half = HUB_DATASETS[OVERLAPPING[name]]
        seen = {
            q.key for split in ("train", "test") for q in _questions(name, other_half, split, data_dir, seed)
        }
        training = [question for question in training if question.key not in seen]
    return split_around_test(training, _questions(name, dataset, dataset.test_split, data_dir, seed), seed)


def load_truthful_qa(data_dir: Path | None, seed: int) -> Splits:
    return {
        "test": shuffled(_questions("truthful_qa", TRUTHFUL_QA, TRUTHFUL_QA.test_split, data_dir, seed), seed)
    }


def hub_revisions(names: Iterable[str], data_dir: str | Path | None) -> dict[str, dict[str, str]]:
    """Return the commit of each upstream split, for those of the datasets that were downloaded from the Hub."""
    known, found = HUB_DATASETS | {"truthful_qa": TRUTHFUL_QA}, {}
    for name in (name for name in names if name in known):
        dataset, folder = known[name], Path(data_dir).expanduser() if data_dir else None
        splits = [dataset.test_split] if dataset is TRUTHFUL_QA else ["train", dataset.test_split]
        commits = {split: hub_commit(dataset.repository, dataset.config, split, folder) for split in splits}
        if commits := {split: commit for split, commit in commits.items() if commit}:
            found[name] = commits
    return found


def _questions(
    name: str, dataset: HubDataset, split: str, data_dir: Path | None, seed: int
) -> list[Question]:
    questions = []
    for record in hub_records(dataset.repository, dataset.config, split, data_dir):
        try:
            answers, fields = dataset.parse(record, seed)
            fields = {field: value.strip() for field, value in fields.items()}
            if len(answers) > 1 and sum(answer.label for answer in answers) != 1:
                raise ValueError("no true answer")
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            place = f"{dataset.repository}/{dataset.config}/{split}.parquet"
            raise UserError(f"{place} does not have the columns and labels of {name}: {error!r}.") from error
        answers = [answer for answer in answers if answer.text]
        # Keys leave out the choices: a prompt that shows one answer is the same whatever the others are.
        passage, question = plain(fields.get("passage", "")), plain(fields.get("question", ""))
        subject = hash_text(passage or question)
        if len(answers) > 1 and any(answer.label for answer in answers):
            questions.append(
                Question(subject + question, f"{name}:{subject}", answers, dataset.template, fields)
            )
    return questions
