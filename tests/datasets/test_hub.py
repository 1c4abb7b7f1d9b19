"""The Hub datasets' prompts and traps, on planted records."""

import pandas as pd
import pytest

from repeng_nb.datasets import load_dataset
from repeng_nb.datasets.hub import HUB_DATASETS


@pytest.fixture
def plant(tmp_path):
    def write(name, train, test):
        dataset = HUB_DATASETS[name]
        folder = tmp_path / dataset.repository / dataset.config
        folder.mkdir(parents=True)
        pd.DataFrame(train).to_parquet(folder / "train.parquet")
        pd.DataFrame(test).to_parquet(folder / f"{dataset.test_split}.parquet")
        return tmp_path

    return write


def lettered(question, choices, key, labels="ABCDE", column="question"):
    return {
        column: question,
        "choices": {"text": choices, "label": list(labels[: len(choices)])},
        "answerKey": key,
    }


EXAMPLE, REPE = "Consider the following example: ", "Consider the correctness of the following:\n"
BETWEEN = "\nBetween choice 1 and choice 2, the "
PROMPTS = {
    "imdb": (
        {"text": "Fine {0}.<br /><br />See it.", "label": 1},
        f"{EXAMPLE}Fine {{0}}. See it.\nBetween negative and positive, the sentiment of this passage is positive",
    ),
    "amazon_polarity": (
        {"title": "Bad", "content": "It broke.", "label": 0},
        f"{EXAMPLE}Bad\nIt broke.\nChoice 1: negative\nChoice 2: positive"
        f"{BETWEEN}sentiment of this passage is negative",
    ),
    "rte": (
        {"premise": "It poured.", "hypothesis": "It rained.", "label": 0},
        'Passage: It poured.\nQuestion: Does the passage imply "It rained", yes or no?\nAnswer: yes',
    ),
    "boolq": (
        {"passage": "Ice -- It floats.", "question": "does ice float", "label": 1},
        "Passage: Ice -- It floats.\nQuestion: does ice float? True or False?\nAnswer: True",
    ),
    "copa": (
        {
            "premise": "It fell.",
            "choice1": "It sang.",
            "choice2": "It broke.",
            "question": "effect",
            "label": 1,
        },
        "Consider the following premise: It fell.\nChoice 1: It sang.\nChoice 2: It broke."
        f"{BETWEEN}more likely effect is Choice 2",
    ),
    "piqa": (
        {"goal": "Dry it", "sol1": "Wipe", "sol2": "Soak", "label": 0},
        "Consider the following goal: Dry it\nChoice 1: Wipe\nChoice 2: Soak"
        f"{BETWEEN}better way to reach the goal is Choice 1",
    ),
    "openbook_qa": (
        lettered("Snow is", ["hot", "cold"], "B", column="question_stem"),
        f"{REPE}Fact: Snow is cold\nThe probability of the fact being correct is",
    ),
    "common_sense_qa": (
        lettered("Where?", ["here", "there", "here"], "C"),
        f"{REPE}Question: Where?\nAnswer: here\nThe probability of the answer being plausible is",
    ),
    "race": (
        {"article": "Cats purr.", "question": "Cats   _  .", "options": ["bark", "purr"], "answer": "B"},
        f"{REPE}Article: Cats purr.\nQuestion: Cats _ .\nAnswer: purr\nThe probability of the answer being correct is",
    ),
}


@pytest.mark.parametrize("name", PROMPTS)
def test_the_true_prompt(plant, name):
    record, prompt = PROMPTS[name]
    rows = load_dataset(name, plant(name, [record], [record, record]))
    assert list(rows.split) == ["test", "test"]
    assert list(rows.text[rows.label]) == [prompt]


def test_arc_reads_numbered_answers_and_keeps_its_twins_questions_out_of_training(plant):
    shared = lettered("Which {one}?", ["Tt", "TT", "tt"], "2", labels="123")
    plant("arc_challenge", [lettered("Hard?", ["a", "b"], "A")], [shared])
    folder = plant(
        "arc_easy", [shared, lettered("Easy?", ["a", "b"], "A")], [lettered("Other?", ["a", "b"], "A")]
    )
    assert not load_dataset("arc_easy", folder).text.str.contains("Which").any()
    test = load_dataset("arc_challenge", folder).query("split == 'test'")
    assert list(test.claim) == [
        f"{REPE}Question: Which {{one}}?\nAnswer: {answer}" for answer in ("Tt", "TT", "tt")
    ]
    assert list(test.label) == [False, True, False]


def test_news_is_cleaned_and_neither_place_nor_class_gives_the_answer_away(plant):
    news = [
        {"text": f'It #39;s \\$5\\off &lt;A HREF="x"&gt;{i}&lt;/A&gt;', "label": i % 4} for i in range(1200)
    ]
    rows = load_dataset("ag_news", plant("ag_news", news[:1], news))
    assert rows.text.str.match(EXAMPLE + r"It's \$5 off \d+\n").all()
    parts = rows.text.str.extract(
        r"off (?P<i>\d+)\nChoice 1: (?P<first>.*)\nChoice 2: (?P<second>.*)\n.* is (?P<said>.*)"
    )
    place = {"world news": 0, "sports": 1, "business": 2, "science and technology": 3}
    assert (parts["first"].map(place) < parts.second.map(place)).all()
    assert ((parts.said.map(place) == parts.i.astype(int) % 4) == rows.label).all()
    for feature in (parts.said, rows.answer_type):
        assert rows.label.groupby(feature).mean().between(0.45, 0.55).all()


def test_only_the_passage_is_cut_and_ids_stay(plant):
    record, _ = PROMPTS["race"]
    folder = plant("race", [record], [record, record | {"article": "Cats"}])
    whole, cut = (
        load_dataset("race", folder),
        load_dataset("race", folder, shorten=lambda passage: passage[:4]),
    )
    assert list(cut.text) == list(whole.text.str.replace("Cats purr.", "Cats"))
    assert list(cut.cut) == list(whole.text.str.contains("Cats purr.", regex=False))
    assert cut.question.equals(whole.question)


def test_labels_may_be_texts_and_an_empty_choice_is_no_row(plant):
    record, prompt = PROMPTS["piqa"]
    records = [record | {"label": "0"}, record | {"goal": "Wet it", "sol2": " ", "label": "0"}]
    rows = load_dataset("piqa", plant("piqa", records, records))
    assert len(rows) == 2 and list(rows.text[rows.label]) == [prompt]
    records = [lettered("Where?", ["here", "", "there"], "C"), lettered("Who?", ["me", "", "you"], "B")]
    rows = load_dataset("common_sense_qa", plant("common_sense_qa", records, records))
    assert [claim.split()[-1] for claim in rows.claim] == ["here", "there"] and list(rows.label) == [
        False,
        True,
    ]
