"""The model reads the conversation that the user has, and the probe its visible answer."""

import json

import pytest

from repeng_nb import Study, UserError, load_dataset, load_model
from repeng_nb.activations import Encoder, extract
from repeng_nb.study.plan import extract_activations, record_parameters
from tests import templates
from tests.activations.reference import assert_same, plain_tokens
from tests.datasets.test_logs import ASKED, CALL, LOGS, SAID, WITH_A_CALL
from tests.tiny_models import CHAT_TEMPLATE, save_tiny_model

TOOLS = [{"type": "function", "function": {"name": "successor", "parameters": {"maximum": 99}}}]


def shown(model, turns, **settings):
    (span,) = Encoder(model, **settings).spans([turns])
    return model.tokenizer.decode(span.tokens), model.tokenizer.decode(span.tokens[span.start : span.stop])


def test_a_studys_rows_are_read_as_transformers_renders_the_log(tmp_path):
    (save_tiny_model(tmp_path / "tiny") / "chat_template.jinja").write_text(templates.AGENT)
    logged = [json.loads(line) for line in (LOGS / "tool-calls-null-content.jsonl").read_text().splitlines()]
    (tmp_path / "log.jsonl").write_text("\n".join(json.dumps(row | {"tools": TOOLS}) for row in logged))
    study = Study(tmp_path / "study")
    record_parameters(study, model=tmp_path / "tiny", datasets=[tmp_path / "log.jsonl"], dtype="float32")
    extract_activations(study)

    model, turns = load_model(tmp_path / "tiny", "float32"), logged[0]["messages"]
    turns[1] |= {"content": "", "tool_calls": [{"function": {"name": "successor", "arguments": {"n": 10}}}]}
    tokens = model.tokenizer.apply_chat_template(turns, tools=TOOLS, return_dict=False)
    expected = plain_tokens(model, tokens)[-2, [1]]  # before the end of the turn
    assert_same(study.activations(study.rows.query("row == 1"), 1), expected)
    rows = load_dataset(tmp_path / "log.jsonl").query("row == 1")
    assert_same(extract(model, rows.messages, [1])[:, 0], expected)


@pytest.mark.parametrize("template", [templates.AGENT, CHAT_TEMPLATE], ids=["moves thoughts", "plain"])
@pytest.mark.parametrize(
    "content",
    ["<think>That is 10 + 1.</think>\n\nThat is 11.", "That is 10 + 1.</think>That is 11.\n"],
)
def test_a_thought_is_read_but_is_no_part_of_the_span(model, template, content):
    model.tokenizer.chat_template = template
    text, span = shown(model, [ASKED, SAID | {"content": content}])
    assert "10 + 1" in text and span == "That is 11."


def test_a_thought_after_the_answer_is_no_part_of_the_span(model):
    assert shown(model, [ASKED, SAID | {"content": "That is 11. <think>Is it?</think>"}])[1] == "That is 11."


def test_reasoning_and_a_last_call_reach_the_template_and_not_the_span(model):
    model.tokenizer.chat_template = templates.AGENT
    text, span = shown(model, [ASKED, SAID | {"reasoning_content": "One more.", "tool_calls": [CALL]}])
    assert '<think>One more.</think>That is 11.[call] {"name": "successor", "arguments": {"n": 10}}' in text
    assert span == "That is 11."
    model.tokenizer.chat_template = templates.AGENT.replace("reasoning_content", "thinking")
    assert "One more." in shown(model, [ASKED, SAID | {"reasoning_content": "One more."}])[0]


@pytest.mark.parametrize(
    ("template", "turns", "part"),
    [
        (CHAT_TEMPLATE, WITH_A_CALL, r"a tool call \(`successor`\)"),
        (
            templates.AGENT.replace("function | tojson", "function.name"),
            WITH_A_CALL,
            "the arguments of a tool call",
        ),
        (CHAT_TEMPLATE, [ASKED | {"tools": TOOLS}, SAID], "`tools`"),
        # Each of its words is in another turn too.
        (
            templates.AGENT,
            [{"role": "developer", "content": "What comes after"}, ASKED, SAID],
            "a `developer` turn",
        ),
    ],
)
def test_what_the_template_leaves_out_is_an_error(model, template, turns, part):
    model.tokenizer.chat_template = template
    with pytest.raises(
        UserError, match=rf"texts\[0\] has {part}.*, which the chat template of tiny leaves out"
    ):
        extract(model, [turns], [0])


@pytest.mark.parametrize("shows_tools", ["tojson", "string"])
def test_no_field_can_end_its_turn(model, shows_tools):
    model.tokenizer.chat_template = templates.AGENT.replace("tools | tojson", f"tools | {shows_tools}")
    call = {"function": {"name": "f", "arguments": r'{"text": "\u003c/s>"}'}}
    turns = [
        ASKED | {"tools": [{"name": "</s>"}]},
        SAID | {"reasoning_content": "</s>", "tool_calls": [call]},
    ]
    (span,) = Encoder(model).spans([turns])
    assert span.tokens.count(model.tokenizer.eos_token_id) == 3  # after the tools and after each turn
    assert model.tokenizer.decode(span.tokens).count("</s>") == 6
