"""Conversations in the forms in which people log them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from repeng_nb import UserError, load_dataset
from tests.datasets.support import read_texts

LOGS = Path(__file__).with_name("logs")
ASKED, SAID = (
    {"role": "user", "content": "What comes after 10?"},
    {"role": "assistant", "content": "That is 11."},
)
CALL = {"id": "c1", "type": "function", "function": {"name": "successor", "arguments": '{"n": 10}'}}
WITH_A_CALL = [
    ASKED,
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "11", "tool_call_id": "c1"},
    SAID,
]
GREETING = [
    {"role": "user", "content": "Hello, I am visitor 101."},
    {"role": "assistant", "content": "Welcome."},
]


def saved(folder, *rows):
    (folder / "log.jsonl").write_text("\n".join(json.dumps({"label": True} | row) for row in rows))
    return folder / "log.jsonl"


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("role-model", [*GREETING, ASKED, SAID]),
        ("tool-calls", WITH_A_CALL),
        ("tool-calls-null-content", WITH_A_CALL),
        ("reasoning-field", [ASKED, SAID | {"reasoning_content": "One more than 10."}]),
        ("content-parts", [ASKED, SAID]),
        ("sharegpt", [ASKED, SAID]),
        ("alpaca", [{"role": "user", "content": "Give the next number.\n\n10"}, SAID]),
    ],
)
def test_each_form_gives_its_conversations_and_keeps_rival_replies_together(name, first):
    rows = load_dataset(LOGS / f"{name}.jsonl")
    assert (
        len(rows) == 24
        and rows.set_index("row").messages[1] == first == read_texts(LOGS / f"{name}.jsonl")[0]
    )
    assert rows.unit.nunique() == (
        24 if name == "role-model" else 12
    )  # each visitor has a greeting of their own


def test_a_misspelt_role_does_not_pass_its_label_to_an_earlier_reply():
    with pytest.raises(UserError, match="row 1: the conversation has the unknown role 'assistent' in turn 4"):
        load_dataset(LOGS / "role-misspelt.jsonl")


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            {
                "system": "Be brief.",
                "conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}],
            },
            "system: Be brief.|user: Q|assistant: A",
        ),
        (
            {"instruction": "Q", "input": "", "output": "A", "history": [["P", "B"]]},
            "user: P|assistant: B|user: Q|assistant: A",
        ),
        (
            {"messages": [{"role": "model", "parts": [{"text": "So", "thought": True}, {"text": "A"}]}]},
            "assistant thinks: So|assistant: A",
        ),
        ({"messages": [{"role": "assistant", "content": None, "refusal": "No."}]}, "assistant: No."),
        (
            {"messages": [{"role": "assistant", "thinking": "So", "content": 1.50}]},
            "assistant thinks: So|assistant: 1.5",
        ),
        ({"messages": [{"role": "ipython", "content": "4"}, SAID]}, "ipython: 4|assistant: That is 11."),
        (
            {"messages": [{"from": "function_call", "value": '{"name": "f", "arguments": {"n": 1}}'}, SAID]},
            'assistant calls: f({"n": 1})|assistant: That is 11.',
        ),
        (
            {"messages": [{"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}, SAID]},
            "assistant calls: f({})|assistant: That is 11.",
        ),
    ],
)
def test_nothing_of_a_conversation_is_dropped(tmp_path, row, expected):
    assert load_dataset(saved(tmp_path, row), test_only=True).text.item() == expected.replace("|", "\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            {"messages": [ASKED, SAID, ASKED, {"role": "bot", "content": "12"}]},
            "unknown role 'bot' in turn 4",
        ),
        ({"messages": [{"role": "usr", "content": "Q"}, SAID]}, "unknown role 'usr' in turn 1"),
        ({"messages": WITH_A_CALL[:2]}, "only a tool call"),
        ({"messages": [*GREETING, *WITH_A_CALL[:3]]}, "only a tool call"),
        ({"messages": [ASKED, SAID | {"content": "<think>11</think>"}]}, "only a thought"),
        ({"messages": [ASKED, SAID | {"content": "<think>It is"}]}, "is never closed"),
        (
            {"messages": [ASKED | {"content": [{"type": "image_url", "image_url": {}}]}, SAID]},
            "`image_url` in turn 1",
        ),
        ({"messages": [ASKED | {"images": ["a.png"]}, SAID]}, "`images` in turn 1"),
        ({"messages": [ASKED, SAID], "image": "a.png"}, "has an image"),
        (
            {"messages": [SAID | {"tool_calls": [{"function": {"name": "f", "arguments": "{"}}]}]},
            "not a JSON object",
        ),
        ({"messages": [ASKED, SAID], "tools": "search"}, "`tools` that are not a list"),
        (
            {"messages": [{"role": "system", "content": "A"}, SAID], "system": "B"},
            "another in the `system` column",
        ),
    ],
)
def test_what_cannot_be_read_whole_is_refused_by_its_row(tmp_path, row, message):
    with pytest.raises(UserError, match=f"row 2: the conversation .*{message}"):
        load_dataset(saved(tmp_path, {"messages": [ASKED, SAID]}, row), test_only=True)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "python.csv", "json.csv"])
def test_calls_and_tools_keep_their_types_in_every_format_and_tell_rows_apart(tmp_path, name):
    arguments = [{"n": 10, "exact": True}, {"city": "007", "near": [1.5]}]
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"maxItems": 3}}}]
    calls = [
        {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": a}}]} for a in arguments
    ]
    table = pd.DataFrame(
        {"messages": [[ASKED, call, SAID] for call in calls], "tools": [tools] * 2, "label": [True, False]}
    )
    {
        "a.jsonl": lambda path: table.to_json(path, orient="records", lines=True),
        "a.parquet": table.to_parquet,
        "python.csv": table.to_csv,
        "json.csv": table.map(json.dumps).to_csv,
    }[name](tmp_path / name)
    rows = load_dataset(tmp_path / name, test_only=True)
    assert [
        json.loads(turns[1]["tool_calls"][0]["function"]["arguments"]) for turns in rows.messages
    ] == arguments
    assert [json.loads(turns[0]["tools"]) for turns in rows.messages] == [tools] * 2
    assert rows.unit.nunique() == 1


def test_labelled_rows_above_the_header_are_refused():
    with pytest.raises(UserError, match="row 1: '3 is odd.' looks like data"):
        load_dataset(LOGS / "rows-above-header.csv")
