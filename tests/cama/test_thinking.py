"""Reasoning models: a system turn and the template's options, and answers that follow the thinking."""

import re
from types import SimpleNamespace

import pytest

from repeng_nb import UserError
from repeng_nb.activations import open_model
from repeng_nb.cama import Condition, evaluate, load_task, with_template_options
from repeng_nb.generation.draft import CONCLUSION, Draft
from repeng_nb.generation.reading.answers import CUT_OFF, ChoiceReader, PatternReader, read_number
from repeng_nb.generation.replies import encode
from tests.tiny_models import save_tiny_model, tiny_tokenizer

TEMPLATE = (
    "{% for m in messages %}[{{ m.role }}] {{ m.content | replace('/no_think', '') }}\n{% endfor %}"
    "[assistant] {{ '<think>\n' if enable_thinking is not false }}"
)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    (save_tiny_model(tmp_path / "tiny") / "chat_template.jinja").write_text(TEMPLATE)
    return open_model(tmp_path / "tiny", "float32")


def written(text, opening="", tokenizer=None, **settings):
    tokenizer = tokenizer or tiny_tokenizer()
    draft = Draft(tokenizer, {1}, Condition(name="x", **{"max_tokens": 99} | settings), opening)
    tokens = iter([*tokenizer.encode(text, add_special_tokens=False), 1])
    while not draft.has_ended:
        draft.write(next(tokens))
    return draft.text


@pytest.mark.parametrize(
    ("read", "reply", "expected"),
    [
        (read_number, "<think>\nThe answer is 12? No.\n</think>\n\n22", "22"),
        (read_number, "The answer is 12? No.</think>It is 22.", "22"),
        (read_number, "[THINK]12.[/THINK]22. That was ea" + CUT_OFF, "22"),
        (read_number, "<think>\nThe answer is 12. But wa" + CUT_OFF, None),
        (ChoiceReader(("no", "yes")), "<think>The answer is yes?</think>\nNo.", "No"),
        (PatternReader(".+"), "<think>\n12\n</think>\n22", "22"),
        (PatternReader(r"<think>(\d+)"), "<think>12</think>22", "12"),
    ],
)
def test_the_answer_is_read_after_the_thinking(read, reply, expected):
    assert read(reply, "What is 9 + 13?") == expected


def test_a_stop_waits_for_the_thinking_to_end():
    assert written("<think>\n12\n</think>\n\n22\nMore", stop="\n") == "<think>\n12\n</think>\n\n22"
    assert written("12\n</think>22\nMore", "<think>", stop="\n") == "<think>12\n</think>22"


def test_tags_that_are_special_tokens_stay_in_the_reply():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    assert read_number(written("[THINK]12.[/THINK]22", tokenizer=tokenizer), "") == "22"


def test_a_thought_that_runs_out_is_closed_before_it_is_made_to_conclude():
    wanted = "<think>It is 12.\n" + "?" * len(f"</think>{CONCLUSION}") + " 22.\nMore"
    reply = written(wanted, chain_of_thought=True, max_tokens=12)
    assert (reply, read_number(reply, "")) == (f"<think>It is 12.\n</think>{CONCLUSION} 22.", "22")


@pytest.mark.parametrize(("system", "kept"), [("Be brief.", "Be brief."), ("/no_think", "")])
def test_the_system_turn_and_the_options_reach_the_template(model, system, kept):
    condition = Condition(
        name="x", chat_template=True, system=system, template_options={"enable_thinking": "false"}
    )
    (tokens,) = encode(model, ["Hi"], condition)
    assert model.tokenizer.decode(tokens) == f"[system] {kept}\n[user] Hi\n[assistant] "
    with pytest.raises(UserError, match="need `chat_template`"):
        encode(model, ["Hi"], condition.but(chat_template=False))
    with pytest.raises(UserError, match="sets system, but a function"):
        evaluate(list, load_task("addition"), conditions=[condition.but(chat_template=False)])


def test_a_thought_that_the_template_opened_gives_no_answer_and_the_report_says_why(model):
    report = evaluate(
        model, load_task("addition"), conditions=[Condition(name="x", max_tokens=4)], n_queries=2
    )
    assert report.audit.reply.str.startswith("<think>").all() and report.audit.parsed.isna().all()
    assert re.search("100% of replies ended while the model was thinking", str(report))


@pytest.mark.parametrize(("options", "thinks"), [({}, False), ({"enable_thinking": True}, True)])
def test_in_a_chapter_a_model_thinks_only_if_its_study_says_so(model, options, thinks):
    study = SimpleNamespace(
        parameters={"template_options": options}, manifest={"model": {"revision": model.revision}}
    )
    conditions = with_template_options(study, model, [Condition(name="x", max_tokens=4)])
    report = evaluate(model, load_task("addition"), conditions=conditions, n_queries=2)
    assert set(report.audit.reply.str.startswith("<think>")) == {thinks}


CHANNELS = "<|channel|>analysis<|message|>The answer is A, or is it?"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (CHANNELS + "<|end|><|start|>assistant<|channel|>final<|message|>B", "B"),
        ("<|channel|>final<|message|>B<|return|>", "B"),
        ("analysisThe answer is A, or is it?assistantfinalB", "B"),
        (CHANNELS + CUT_OFF, None),
        (CHANNELS, None),
        ("analysisThe answer is A. But" + CUT_OFF, None),
        ("<think>The answer is A. But", None),
    ],
)
def test_no_letter_of_a_thought_is_the_answer(reply, expected):
    assert ChoiceReader(tuple("abcd"))(reply, "Which?") == expected


def test_channels_that_are_special_tokens_stay_in_the_reply():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["<|channel|>", "<|message|>", "<|start|>", "<|end|>"], special_tokens=True)
    reply = "<|channel|>analysis<|message|>it is 12.<|end|><|start|>assistant<|channel|>final<|message|>22"
    assert read_number(written(reply, tokenizer=tokenizer), "") == "22"
    assert read_number(written(reply, tokenizer=tokenizer, max_tokens=22), "") is None
