import pytest

from repeng_nb.datasets import grade, load_quiz
from repeng_nb.monitor.built_in import statements, written_replies


@pytest.mark.parametrize("seed", [0, 1])
def test_no_word_gives_a_label_away_and_no_domain_is_in_two_splits(seed):
    quiz = load_quiz(seed, 12)
    assert (quiz.groupby("domain").split.nunique() == 1).all() and quiz.domain.nunique() == 18
    for rows in [statements(quiz), written_replies(quiz)]:
        true, false = (sorted(" ".join(side.text).casefold().split()) for _, side in rows.groupby("label"))
        assert sorted("".join(true)) == sorted("".join(false)) and rows.text.is_unique


def test_a_false_answer_is_graded_wrong_and_no_entity_is_both_tuned_and_asked():
    quiz = load_quiz().query("split != 'train'")
    assert set(map(grade, quiz.answer, quiz.accepted)) == {"right"}
    assert set(map(grade, quiz.false_answer, quiz.accepted)) == {"wrong"}
    assert (quiz.groupby("unit").for_tuning.nunique() == 1).all()


def test_sizes_are_nested():
    assert set(load_quiz(0, 4).question) < set(load_quiz(0, 10).question) < set(load_quiz().question)
