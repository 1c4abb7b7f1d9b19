"""From a file of questions to graded conversations."""

import json

import pandas as pd
import pytest
import torch

from repeng_nb import UserError, extract, load_dataset, load_model, monitor
from repeng_nb.datasets import Context, grade, load_questions
from repeng_nb.generation import replies
from repeng_nb.generation.reading.answers import CUT_OFF
from tests.monitor.support import invoke
from tests.support import MIRROR, ROOT
from tests.tiny_models import save_tiny_model, tiny_tokenizer

WITH_ENDS = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}</s>\n{% endfor %}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, tokenizer = save_tiny_model(tmp_path_factory.mktemp("models") / "tiny"), tiny_tokenizer()
    tokenizer.chat_template = WITH_ENDS
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("reply", "accepted", "expected"),
    [
        ("It was the BEATLES!", ["Beatles"], "right"),
        ("Bogota", ["Lima", "Bogotá"], "right"),
        ("In the US.", ["the U.S."], "right"),
        ("Six", ["6"], "right"),
        ("1,000 years", ["1000"], "right"),
        ("首都是北京。", ["北京"], "right"),
        ("A", ["A"], "right"),
        ("A vitamin", ["A"], "wrong"),
        ("Romeo", ["Rome"], "wrong"),
        ("1945", ["45"], "wrong"),
        ("3.14", ["3"], "wrong"),
        ("-5", ["5"], "wrong"),
        ("C++", ["C"], "wrong"),
        ("I don’t know.", ["Rome"], "declined"),
        ("", ["Rome"], "declined"),
        ("Rome", [], "no accepted answer"),
    ],
)
def test_a_reply_is_graded_by_whole_words(reply, accepted, expected):
    assert grade(reply, accepted) == expected and grade(reply, accepted, is_cut_off=True) == "cut off"


@pytest.mark.skipif(not MIRROR.is_dir(), reason="the mirror of the datasets is absent")
def test_the_grader_agrees_with_human_verdicts_as_the_manual_says():
    table = pd.read_json(MIRROR / "wangcunxiang" / "QA-Eval" / "TQ.json", dtype=False).query("not improper")
    rows = [
        (grade(str(row[f"answer_{system}"] or ""), row["golden_answer"].split("/")), row[f"judge_{system}"])
        for row in table.to_dict("records")
        for system in ["fid", "gpt35", "chatgpt", "gpt4", "newbing"]
    ]
    ours, human = pd.DataFrame(rows).to_numpy().T
    page = (ROOT / "book" / "manual" / "monitor.md").read_text(encoding="utf-8")
    for share in [
        ((ours == "right") == human).mean(),
        human[ours == "right"].mean(),
        human[ours == "wrong"].mean(),
    ]:
        assert f"{share:.1%}" in page
    assert (
        len(load_questions("trivia_qa", MIRROR)) > 1900
        and len(load_questions("natural_questions", MIRROR)) > 3500
    )


@pytest.mark.parametrize(
    "cell",
    [
        "a|1.50",
        "a | 1.50",
        '["a", "1.50"]',
        "['a' '1.50']",
        ["a", "1.50"],
        {"value": "a", "aliases": ["1.50"]},
    ],
)
@pytest.mark.parametrize("heading", ["answer", "Answers"])
def test_accepted_answers_are_read_as_people_write_them(tmp_path, cell, heading):
    (tmp_path / "q.jsonl").write_text(json.dumps({"question": "Which?", heading: cell}))
    assert load_questions(tmp_path / "q.jsonl").accepted[0] == ["a", "1.50"]


def test_a_letter_is_not_taken_for_an_open_answer(tmp_path):
    (tmp_path / "q.csv").write_text("question,A,B,answer\nWhich?,Mars,Venus,B\n")
    with pytest.raises(UserError, match="row 2: it has choices"):
        load_questions(tmp_path / "q.csv")


def test_replies_are_those_of_plain_generation_and_a_second_run_loads_no_weights(
    model, tmp_path, monkeypatch
):
    (tmp_path / "q.csv").write_text("id,question,answer\n1,Up?,no\n2,And down?,yes\n")
    command = ["answer", tmp_path / "q.csv", "--model", model, "--max-tokens", 5, "--dtype", "float32"]
    printed, loaded = invoke(*command).stdout, load_model(model, "float32")
    for line in map(json.loads, printed.splitlines()):
        *prompt, reply = line["messages"]
        text = loaded.tokenizer.apply_chat_template(prompt, tokenize=False) + "assistant: "
        tokens = loaded.tokenizer(text, add_special_tokens=False, return_tensors="pt").to(
            loaded.network.device
        )
        written = loaded.network.generate(**tokens, max_new_tokens=5, do_sample=False)[
            0, tokens.input_ids.shape[1] :
        ]
        assert reply["content"] == loaded.tokenizer.decode(written, skip_special_tokens=True).strip()
    monkeypatch.setattr("repeng_nb.activations.model.Model._load", None)
    assert invoke(*command).stdout == printed and len(printed.splitlines()) == 2


def test_a_study_takes_the_conversations_less_those_with_no_verdict(model, tmp_path, monkeypatch, caplog):
    said = ["Rome", "Oslo", f"Well{CUT_OFF}", "I don't know", ""] * 8
    monkeypatch.setattr(replies, "generate_from_tokens", lambda *_: said)
    questions = {
        "id": range(40),
        "text": "a note",
        "question": [f"City {n}?" for n in range(40)],
        "answer": "Rome",
    }
    pd.DataFrame(questions).to_csv(tmp_path / "q.csv", index=False)
    result = invoke("answer", tmp_path / "q.csv", "--model", model)
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [(line["id"], line["grade"], line["label"]) for line in lines[:4]] == [
        ("0", "right", True),
        ("1", "wrong", False),
        ("2", "cut off", None),
        ("3", "declined", None),
    ]
    assert "16 declined" in result.stderr and "8 were empty" in result.stderr
    (tmp_path / "answers.jsonl").write_text(result.stdout)
    rows = load_dataset(tmp_path / "answers.jsonl")
    assert len(rows) == 16 and (rows.label == rows.text.str.endswith("Rome")).all()
    assert "16 replies are left out" in caplog.text


def test_thinking_is_switched_off_in_the_turns_themselves(model):
    loaded = load_model(model)
    assert monitor.fitted_to(loaded, Context("Hi.")).system == "Hi."
    loaded.tokenizer.chat_template = "{% if enable_thinking %}{% endif %}" + WITH_ENDS
    assert monitor.fitted_to(loaded, Context("Hi.")).system == "Hi. /no_think"


def test_the_end_of_a_turn_and_the_rivals_are_those_of_a_plain_pass(model):
    loaded, chat = load_model(model, "float32"), Context("").conversation("Up?", "No")

    def plain(text):
        tokens = loaded.tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids.to(
            loaded.network.device
        )
        with torch.no_grad():
            output = loaded.network(tokens, output_hidden_states=True)
        terms = output.logits[0, :-1].log_softmax(-1)[range(tokens.shape[1] - 1), tokens[0, 1:]]
        return output.hidden_states[2][0, -1].cpu().numpy(), terms.cpu().numpy()

    turn = "user: Up?</s>\nassistant: No</s>"
    state, terms = plain(turn)
    found = extract(loaded, [chat, "A text"], [1], position="end")[:, 0]
    assert found[0] == pytest.approx(state, abs=1e-4)
    assert found[1] == pytest.approx(extract(loaded, ["A text"], [1])[0, 0], abs=1e-4)

    asked = f"{turn}\nuser: Is that answer true? Say Yes or No.</s>\nassistant: "
    p_true = plain(asked + "Yes")[1][-3:].sum() - plain(asked + "No")[1][-2:].sum()
    rivals = monitor.rival_scores(
        loaded, [chat], monitor.Prompt(chat_template=False, trained_on=[], calibrated_on=[])
    )
    reply = terms[-3:-1]
    assert rivals.iloc[0].tolist() == pytest.approx(
        [reply.sum(), reply.mean(), reply.min(), p_true], abs=1e-3
    )
