import json

import numpy as np
import pandas as pd
import pytest

from repeng_nb import UserError, load_dataset


def chat(*contents):
    return [{"role": ["user", "assistant"][i % 2], "content": content} for i, content in enumerate(contents)]


TABLE = pd.DataFrame(
    {"messages": chat(f'Is {n}, "Köln", odd?', f"Yes.\n{n}", "Sure?", "0042")[:length], "label": n % 2 == 1}
    for n in range(30)
    for length in (2, 4)
)
SAVERS = {
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.parquet": TABLE.to_parquet,
    "json.csv": lambda path: TABLE.assign(messages=TABLE.messages.map(json.dumps)).to_csv(path, sep=";"),
    "python.csv": TABLE.to_csv,
    "numpy.csv": lambda path: TABLE.assign(messages=TABLE.messages.map(np.array)).to_csv(path),
    "a.xlsx": lambda path: TABLE.assign(messages=TABLE.messages.map(json.dumps)).to_excel(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_form_gives_the_turns_and_keeps_a_conversation_in_one_split(tmp_path, name):
    SAVERS[name](tmp_path / name)
    rows = load_dataset(tmp_path / name)
    assert sorted(map(str, rows.messages)) == sorted(map(str, TABLE.messages))
    splits = rows.groupby(rows.messages.map(lambda turns: turns[0]["content"])).split
    assert rows.split.nunique() == 3 and set(splits.nunique()) == {1} and set(splits.size()) == {2}


def test_conversations_that_only_open_alike_are_not_one(tmp_path):
    rows = [{"messages": chat("Hi", "Hello", f"Is {n} odd?", "Yes"), "label": n % 2} for n in range(20)]
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    assert load_dataset(tmp_path / "a.parquet").unit.nunique() == 20


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        (chat("Q", ""), "ends on an empty reply"),
        (chat("Q"), "has no turn with the role `assistant`"),
        ("<|im_start|>user\nQ<|im_end|>", "is .*not a conversation"),
        ([{"role": "user", "content": None}], "has no `role` and `content` as text in turn 1"),
    ],
)
def test_a_faulty_conversation_is_named_by_its_row(tmp_path, messages, message):
    lines = [json.dumps({"messages": given, "label": True}) for given in (chat("Q", "A"), messages)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    with pytest.raises(UserError, match=f"a.jsonl, row 2: the conversation {message}"):
        load_dataset(tmp_path / "a.jsonl", test_only=True)


def test_rival_replies_are_one_unless_their_prompt_is_the_whole_files(tmp_path):
    rivals = [
        {"messages": chat(f"After {n}?", f"{n + step}"), "label": step == 1}
        for n in range(20)
        for step in (1, 2)
    ]
    facts = [{"messages": chat("Tell me a fact.", f"{n} is odd."), "label": n % 2 == 1} for n in range(30)]
    pd.DataFrame([*rivals, *facts, {"text": "A statement.", "label": True}]).to_parquet(
        tmp_path / "a.parquet"
    )
    assert load_dataset(tmp_path / "a.parquet").unit.nunique() == 20 + 30 + 1
