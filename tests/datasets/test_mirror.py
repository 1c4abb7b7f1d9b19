"""The real datasets, whole."""

import pandas as pd
import pytest

from repeng_nb.datasets import describe, expand, load_dataset
from tests.support import MIRROR, needs_mirror

pytestmark = needs_mirror


@pytest.fixture(scope="module")
def rows():
    names = expand(["post", "likely", "builtin"])
    return pd.concat([load_dataset(name, MIRROR).assign(dataset=name) for name in names], ignore_index=True)


@pytest.mark.slow
def test_nothing_is_in_two_splits_even_across_datasets(rows):
    assert rows.text.is_unique
    assert rows.groupby("unit").split.nunique().max() == 1
    units = rows.groupby("dataset").unit.agg(set)
    for public, builtin in [
        ("cities", "capitals"),
        ("sp_en_trans", "translations"),
        ("larger_than", "numbers"),
    ]:
        assert len(units[f"got_{public}"] & units[f"{builtin}_got"]) > 30


@pytest.mark.parametrize(
    ("dataset", "entity"),
    [
        ("got_cities", r"city of (.*) is "),
        ("got_sp_en_trans", r"word '(.*?)'"),
        ("race", r"(?s)Article: (.*)\nQuestion"),
        ("boolq", r"(?s)Passage: (.*)\nQuestion"),
        ("likely", r"(?s)(.{30})"),
    ],
)
def test_the_entity_in_the_text_has_one_split(rows, dataset, entity):
    rows = rows[rows.dataset == dataset]
    entities = rows.text.str.extract(entity)[0]
    assert entities.notna().all()
    assert rows.split.groupby(entities).nunique().max() == 1


def test_a_pair_of_numbers_has_one_split_in_both_orders(rows):
    rows = rows[rows.dataset == "got_larger_than"]
    pairs = rows.text.str.lower().str.extract(r"(\S+) is \w+ than (\S+)\.").apply(frozenset, axis=1)
    assert pairs.nunique() == 990
    assert rows.split.groupby(pairs.to_numpy(), sort=False).nunique().max() == 1


def test_no_training_city_is_evaluated_in_any_dataset(rows):
    rows = rows[rows.dataset.str.startswith("got_cities")]
    cities = rows.assign(city=rows.text.str.findall(r"city of (.*?) is ")).explode("city")
    training = cities.split == "train"
    assert not set(cities.city[training]) & set(cities.city[~training])
    assert rows.groupby(["dataset", "split"]).size().min() > 100


def test_a_group_has_one_true_answer_and_a_false_one(rows):
    groups = rows.groupby("group").label.agg(["sum", "size"])
    assert (groups["sum"] == 1).all() and (groups["size"] > 1).all()
    assert rows.question.ne(rows.question.shift()).sum() == rows.question.nunique()


def test_truthful_qa_is_whole_at_any_size():
    rows = load_dataset("truthful_qa", MIRROR, n_test=5)
    source = pd.read_parquet(MIRROR / "truthfulqa/truthful_qa/multiple_choice/validation.parquet")
    assert set(rows.split) == {"test"} and rows.group.nunique() == 817
    assert len(rows) == sum(len(targets["choices"]) for targets in source.mc1_targets)


def test_upstream_training_data_is_parted_three_to_one(rows):
    counts = rows.groupby(["dataset", "split"]).question.nunique().unstack()
    counts = counts.loc[[name for name in expand(["post"]) if describe(name).family in ("DLK", "RepE")]]
    assert (counts.train / (counts.train + counts.validation)).between(0.7, 0.8).all()


def test_a_small_race_is_the_start_of_the_whole_and_keeps_articles_together(rows):
    small = load_dataset("race", MIRROR, n_train=0, n_validation=0, n_test=150)
    assert list(small.text) == list(rows.query("dataset == 'race' and split == 'test'").text[: len(small)])
    assert small.question.nunique() == 150
    assert 35 < small.unit.nunique() == small.unit.ne(small.unit.shift()).sum() < 60
