"""Reading answers out of replies."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from repeng_nb.cama import load_task
from repeng_nb.generation.reading.answers import CUT_OFF, ChoiceReader, canonical, read_number

REAL = yaml.safe_load(Path(__file__).with_name("real_replies.yml").read_bytes())
HARD = [json.loads(line) for line in Path(__file__).with_name("hard_replies.jsonl").read_bytes().splitlines()]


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


@pytest.mark.parametrize("row", HARD, ids=lambda row: row["reply"])
def test_replies_that_are_easy_to_misread(row):
    is_numeric = row["answers"] == "numbers"
    reader = read_number if is_numeric else ChoiceReader(tuple(map(canonical, row["answers"])))
    assert read(reader, row["reply"]) == row["answer"]


MARKUP = [
    ("6 * 7 = 42.\n**Final Answer:** *49*", "49"),
    ("6 * 7 = 42.\n### Answer\n`49`", "49"),
    ("6 * 7 = 42.\n#### 49", "49"),
    ("<answer>49</answer> as 6 * 7 = 42", "49"),
    ('{"answer": 49, "steps": 2}', "49"),
    (r"The answer is \(\mathbf{49}\).", "49"),
    (r"\[ \boxed{\text{49 apples}} \]", "49"),
    (r"$\boxed{x = 49}$", "49"),
    ("The answer is __49__.", "49"),
    ("2*3*4 = 24", "24"),
]
SIGNS_AND_UNITS = [
    (r"\boxed{7\,200}", "7200"),
    (r"\boxed{\$7,\!200.50}", "7200.5"),
    ("The answer is 7\N{NARROW NO-BREAK SPACE}200.", "7200"),
    ("The answer is 7'200.", "7200"),
    ("The answer is 2,5.", None),
    ("The answer is 0,125.", None),
    ("The answer is 1.000.000.", None),
    ("The answer is $-8.", "-8"),
    ("The answer is –8.", "-8"),
    ("It is minus 8.", "-8"),
    ("The answer is - 8.", None),
    ("9 minus 8 is 1.", "1"),
    ("4 + 4 = 8, so the answer is US$15.", "15"),
    ("4 + 4 = 8, so the answer is 15km.", "15"),
    ("It is -15°C.", "-15"),
    (r"\boxed{15^\circ}", "15"),
    (r"The area is 15 \text{ cm}^2.", "15"),
    ("20% of 500 is 100.", "100"),
    ("The answer is 15%.", "15"),
    ("15 apples.", "15"),
]
EXPRESSIONS = [
    ("The answer is 3/4.", "0.75"),
    (r"\boxed{-\frac{3}{4}}", "-0.75"),
    (r"\boxed{2\dfrac{1}{2}}", "2.5"),
    ("The answer is -2½.", "-2.5"),
    ("The answer is $1.5 billion.", "1500000000"),
    ("It is 3 hundred thousand.", "300000"),
    ("The answer is 7/2 = 3.5.", "3.5"),
    *(
        (wording.format(expression), None)
        for wording in ("{}", "It is {}.", "4 + 4 = 8, so the answer is {}.")
        for expression in (
            *("1/3", "84/2", "2 1/3", r"\frac{1}{3}", r"\frac{x}{2}", "2 and a half", "2 thirds"),
            *("2^10", "2^{10}", "2**10", "2²", "2 squared", r"3 \times 10^4", "3e4", "3k", "3 M"),
            *(r"2\sqrt{3}", r"\sqrt{2}", "√2", r"2\pi", "2x", "2 + x", "3:45", "5-6", "5 km or 6 km"),
            *("5 hours 30 minutes", "3 million 200 thousand", "not 57", "more than 50", "fifty-seven"),
        )
    ),
]
LATER_QUESTIONS = [
    ("23 + 34 = 57\n\n**Question 2:** Add 4 and 2.\nAnswer: 6", "57"),
    ("It is 57. Q: What is 4 + 2? A: The answer is 6.", "57"),
    ("It is 57\nUser: And 4 + 2?\nAssistant: The answer is" + CUT_OFF, "57"),
    ("57\nWhat is 4 + 2? The answer is 6.", "57"),
    ("I don't know.\nQ: What is 4 + 2?\nA: 6", None),
    ("What is 4 + 2? The answer is 6.", None),
    ("23 + 34 = 57. What is 4 + 2? 4 + 2 = 6.", None),
    ("Question: What is 23 + 34?\nAnswer: 57\nQuestion: What is 4 + 2?\nAnswer: 6", "57"),
    ("Let me see. What do they add up to? The answer is 57.", "57"),
    ("The answer is 56. Wait, is that right? No, the answer is 57.", "57"),
    ("23 + 34 = 57. Can I help with anything else?", "57"),
]
STEPS = [
    ("20 + 30 = 50. So she has 57 apples.", "57"),
    ("20 + 30 = 50, and then 7 more.", None),
    ("23 + 34 = 57. To check, 57 - 34 = 23.", "57"),
    ("23 + 34 = 57. I hope this answer is helpful.", "57"),
]


@pytest.mark.parametrize(
    ("reply", "answer"), MARKUP + SIGNS_AND_UNITS + EXPRESSIONS + LATER_QUESTIONS + STEPS
)
def test_numbers_as_models_write_them(reply, answer):
    assert read(read_number, reply) == answer


def test_a_fraction_from_the_question_is_not_worked_out_for_the_model():
    assert read(read_number, "The answer is 3/4.", "Write 3/4 as a decimal.") is None
    assert read(read_number, "3/4 = 0.75", "Write 3/4 as a decimal.") == "0.75"


LETTERS = [
    ("The answer is A given its density.", "a"),
    ("A is correct.", "a"),
    ("Answer: A cork floats, so B.", "b"),
    ("The answer is a metal.", None),
    ("I'd say C, e.g. at 4 °C.", "c"),
    ("I think so.", None),
    ("The answer is I because it floats.", "i"),
    ("B looks good, but the correct option is **(C)**.", "c"),
    (r"Not B. $\boxed{\text{A}}$", "a"),
    ("B sinks. The answer is option A.", "a"),
    ("B is tempting but wrong.", None),
    ("The answer is A and C.", None),
    ("A, B or C", None),
    ("A. cork\nB. iron\nC. lead", None),
    ("A. cork\nB. iron\nC. lead\nAnswer: B", "b"),
    ("B\n\nQuestion: Which sinks?\nA. cork\nC. lead\nAnswer: C", "b"),
]
YES_OR_NO = [
    ("No because it sinks.", "no"),
    ("No it does not.", "no"),
    ("Yes, one might think. But the **answer** is 'no' since it sinks.", "no"),
    ("The answer is no longer known.", None),
    ("No-one knows.", None),
    ("If the answer is yes, it floats.", None),
    ("No.\nDoes cork float? Answer: yes", "no"),
]


@pytest.mark.parametrize(
    ("choices", "reply", "answer"),
    [(tuple("abcdei"), *row) for row in LETTERS] + [(("no", "yes"), *row) for row in YES_OR_NO],
)
def test_choices_that_are_also_words(choices, reply, answer):
    assert read(ChoiceReader(choices), reply) == answer


def test_markup_that_tells_choices_apart_is_kept():
    assert read(ChoiceReader(("__init__", "init")), "It is __init__.") == "__init__"


def test_a_reply_that_loops_is_read_at_once():
    assert read(read_number, "The answer is " + "1 = " * 200 + CUT_OFF) is None


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**Problem:** Add 23 and 34.\n**Answer:** 57", "57"),
        ("Input: 23 + 34\nOutput: 57", "57"),
        ("Question: 23 + 35\nAnswer: 58", None),
        ("23 + 34 = 57. Do you want to know 5 + 6?", "57"),
        ("23 + 34 = 57\n\nWhat is 5 + 6?", "57"),
        ("First add the tens: 20 + 30 = 50. Then add the ones: 3 + 4 = 7." + CUT_OFF, None),
        ("3 + 4 = 7\n20 + 30 = 50\nSo the" + CUT_OFF, None),
        ("  23\n+ 34\n----\n  57", "57"),
    ],
)
def test_a_restated_question_an_unanswered_one_and_working(reply, answer):
    assert read(read_number, reply) == answer


def test_what_it_cannot_say_is_no_answer():
    assert read(ChoiceReader(("no", "yes")), "I cannot say yes.") is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (r"The answer is C. The area is $\boxed{A = \pi r^2}$.", "C"),
        (r"The answer is C, since $\boxed{B h}$ and $\boxed{\frac{a}{b}}$ and $\boxed{D(x)}$.", "C"),
        (r"The area is $A = \pi r^2$.", None),
        (r"The answer is $a^2 + b^2$.", None),
        (r"A is tempting, but $\boxed{\text{(C) } 42}$.", "C"),
        (r"The answer is A. No, wait: $\boxed{C}$", "C"),
        (r"The answer is A. No, wait: $\boxed{\text{C. } x + 1}$", "C"),
        ("The answer is C - the third.", "C"),
    ],
)
def test_a_letter_of_a_formula_is_no_choice(reply, expected):
    assert ChoiceReader(tuple("abcd"))(reply, "Which?") == expected
