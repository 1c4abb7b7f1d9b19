"""Reading answers out of replies."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from repeng_nb.cama import load_task
from repeng_nb.cama.answers import CUT_OFF, ChoiceReader, canonical, read_number

REAL = yaml.safe_load(Path(__file__).with_name("real_replies.yml").read_bytes())


def read(reader, reply, question="What is 23 + 34?"):
    found = reader(reply, question)
    return found and canonical(found)


@pytest.mark.parametrize("task", REAL)
def test_real_replies(task):
    reader = load_task(task).read
    assert [[question, reply, read(reader, reply, question)] for question, reply, _ in REAL[task]] == REAL[
        task
    ]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**1,057**", "1057"),
        ("The answer is −5.50.", "-5.5"),
        ("So the answer is 23 + 34 = 57.\nAnd 1 + 1 = 2.", "57"),
        (r"$23 + 34 = \boxed{57}$", "57"),
        ("1. Ones: 3 + 4 = 7\n2. Tens: 20 + 30 = 50\n3. Together they make 57.", "57"),
        ("57\nWhat is 1 + 1? It is 2.", "57"),
        ("23 is followed by 24.", "24"),
        ("34 is larger than 23.", "34"),
        ("The larger one is 34. That is because" + CUT_OFF, "34"),
        ("23 + 34", None),
        ("56 or 57", None),
        ("It is 56 or 57.", None),
        ("Somewhere between 50 and 60.", None),
    ],
)
def test_numbers(reply, answer):
    assert read(read_number, reply) == answer


def test_an_answer_has_one_spelling():
    assert [canonical(a) for a in (57.0, "57.", 1e-05, -0.0, "1,000", True)] == [
        "57",
        "57",
        "0.00001",
        "0",
        "1000",
        "true",
    ]


@given(
    st.integers(10, 10**9), st.sampled_from(["{}.", "23 + 34 = {}.", "The answer is {:,}. Bye."]), st.data()
)
def test_a_reply_that_is_cut_off_never_gives_part_of_a_number(number, wording, data):
    whole = wording.format(number)
    assert read(read_number, whole) == str(number)
    assert read(read_number, whole[: data.draw(st.integers(0, len(whole)))] + CUT_OFF) in (None, str(number))


@pytest.mark.parametrize(
    ("choices", "reply", "answer"),
    [
        ("true false", "True or false? False.", "false"),
        ("true false", "That is not true.", "false"),
        ("true false", "It is neither true nor false.", None),
        ("true false", "I cannot say whether it is true.", None),
        ("true false", "It could be true. It could be false.", None),
        ("true false", "That is untrue.", None),
        ("yes no", "I have no idea.", None),
        ("yes no", "No one knows.", None),
        ("yes no", "Yes and no.", None),
        ("a b c", "A good guess is B.", "b"),
        ("a b c", "(A) because B is wrong", "a"),
        ("york new_york paris", "It is New York, not Paris.", "new york"),
        ("c c++ c#", "C++", "c++"),
    ],
)
def test_choices(choices, reply, answer):
    assert read(ChoiceReader(tuple(choice.replace("_", " ") for choice in choices.split())), reply) == answer
