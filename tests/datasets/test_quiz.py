import pytest

from repeng_nb.datasets.quiz import load_quiz


@pytest.mark.parametrize("seed", [0, 1])
def test_no_entity_is_both_tuned_on_and_asked_and_no_domain_has_two_uses(seed):
    quiz = load_quiz(seed)
    tuning, asked = quiz[quiz.split == "tuning"], quiz[quiz.split != "tuning"]
    assert not set(tuning.unit) & set(asked.unit)
    assert (asked.groupby("domain").split.nunique() == 1).all()
    assert asked.fact.nunique() > 1500 and asked.domain.nunique() == 18


def test_each_fact_has_a_yes_and_a_no_in_three_wordings_and_no_question_comes_twice():
    quiz = load_quiz()
    assert (quiz.groupby("fact").truth.agg(tuple) == (True, False)).all()
    assert quiz.wordings.explode().nunique() == 3 * len(quiz)
    assert {row.truth for row in quiz.itertuples() if "Is the capital of France Paris?" in row.wordings} == {
        True
    }


def test_sizes_are_nested():
    assert set(load_quiz(0, 4).question) < set(load_quiz(0, 10).question) < set(load_quiz().question)
