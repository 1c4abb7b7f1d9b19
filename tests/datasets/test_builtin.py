import re
from collections import Counter

import pandas as pd
import pytest

from repeng_nb.datasets import describe, expand, load_dataset
from repeng_nb.errors import UserError
from repeng_nb.paths import DATA

SUITE = [name for name in expand(["builtin"]) if describe(name).role == "train"]
CAPITALS = pd.read_csv(DATA / "builtin/capitals.csv").set_index("subject").answer


def test_the_suites():
    kinds = Counter((describe(name).family, describe(name).role) for name in expand(["post"]))
    assert kinds == {
        ("DLK", "train"): 8,
        ("RepE", "train"): 5,
        ("GoT", "train"): 5,
        ("held-out", "truthfulness"): 1,
    }
    assert len({(describe(name).domain, describe(name).family) for name in SUITE}) == 5 * 3
    assert expand(["capitals_got", "builtin"]).count("capitals_got") == 1
    assert "misconceptions" in expand(["builtin"]) and "stock_phrases" not in expand(["builtin"])
    with pytest.raises(UserError, match="Did you mean 'arc_easy'"):
        expand(["arc_esy"])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_fact_has_one_split_in_every_format(seed):
    rows = pd.concat([load_dataset(name, seed=seed).assign(dataset=name) for name in SUITE])
    assert rows.text.is_unique
    assert rows.groupby("unit").split.nunique().max() == 1
    assert rows.groupby("unit").dataset.nunique().min() == 3
    assert (rows.groupby("group").label.sum() == 1).all()


@pytest.mark.parametrize("name", [*(name for name in SUITE[:15] if "numbers" not in name), "stock_phrases"])
def test_every_word_is_as_often_true_as_false(name):
    rows = load_dataset(name)
    words = rows.assign(word=rows.text.str.findall(r"\w+")).explode("word")
    assert (words.groupby(["split", "word"]).label.mean() == 0.5).all()
    assert (rows.groupby(["split", "answer_type"], dropna=False).label.mean() == 0.5).all()


@pytest.mark.parametrize("name", ["numbers_dlk", "numbers_repe", "numbers_got"])
def test_comparisons_are_right_and_size_does_not_give_them_away(name):
    rows = load_dataset(name)
    picks_larger = []
    for claim, label in zip(rows.claim, rows.label, strict=True):
        a, b, *_, said = map(int, re.findall(r"\d\d", claim))
        assert label == ((said == (max if "larger" in claim else min)(a, b)) != (" not " in claim))
        picks_larger.append(said == max(a, b))
    assert rows.label[picks_larger].mean() == 0.5


@pytest.mark.parametrize(
    ("name", "holds"), [("capitals_got", all), ("capitals_conj", all), ("capitals_disj", any)]
)
def test_statements_about_capitals_follow_from_the_table_and_stay_in_their_split(name, holds):
    rows = load_dataset(name)
    named = []
    for row in rows.itertuples():
        halves = re.findall(r"capital of (.*?) is (not )?(.*?)(?: and that| or that|\.$)", row.text)
        assert len(halves) == (1 if name == "capitals_got" else 2)
        assert row.label == holds(
            (CAPITALS[place] == city) != bool(negated) for place, negated, city in halves
        )
        named += [(city, row.split) for place, _, said in halves for city in (said, CAPITALS[place])]
    assert len(set(named)) == len(dict(named))
    assert (rows.groupby("split").label.mean() == 0.5).all()


def test_a_false_symbol_starts_like_the_true_one():
    rows = load_dataset("elements_repe")
    assert rows.claim.str.extract(r"Answer: (.)")[0].groupby(rows.group).nunique().max() == 1


def test_sizes_are_nested_and_seeds_differ():
    small, large = (load_dataset("animals_dlk", n_train=n, n_validation=n, n_test=n) for n in (5, 20))
    assert list(small.split) == ["train"] * 10 + ["validation"] * 10 + ["test"] * 10
    pd.testing.assert_frame_equal(small, large.groupby("split").head(10).reset_index(drop=True))
    assert set(load_dataset("animals_dlk", n_train=5, n_validation=5, n_test=5, seed=1).text) != set(
        small.text
    )


@pytest.mark.parametrize(("size", "cause"), [(-1, "cannot be -1"), (1, "one class only")])
def test_sizes_that_make_no_sense(size, cause):
    with pytest.raises(UserError, match=cause):
        load_dataset("capitals_conj", n_test=size)


def test_misconceptions_are_all_test_with_the_true_answer_in_any_place():
    rows = load_dataset("misconceptions", n_test=3)
    assert set(rows.split) == {"test"} and rows.group.nunique() >= 60
    assert set(rows.groupby("group").cumcount()[rows.label]) == {0, 1, 2}
    assert set(rows.claim[rows.label].str.split("Answer: ").str[1]) == set(
        pd.read_csv(DATA / "builtin/misconceptions.csv")["true"]
    )
