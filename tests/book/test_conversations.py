"""The manual's pages on conversations, followed to the letter with a real model, and their result in a real browser."""

import json
import re
import shlex

import pandas as pd
import pytest
from playwright.sync_api import expect

from repeng_nb import Study, load_model
from repeng_nb.datasets import Context, load_quiz
from repeng_nb.monitor import BRIEFLY, ProbeFile
from tests.book.manual import FOUR_COMMANDS, WALKTHROUGH, blocks
from tests.chapters.support import repeng
from tests.support import SMALL_MODEL

AWKWARD = "<img src=x onerror=alert(1)> costs $1 or $2, **really**"

pytestmark = pytest.mark.slow


def run_commands(page, folder, model=SMALL_MODEL):
    for line in "".join(blocks(page, "bash")).replace("\\\n", "").replace(SMALL_MODEL, model).splitlines():
        command, _, target = line.partition(" > ")
        command += (
            f" --model {model}" if model != SMALL_MODEL and "score" in command else ""
        )  # it is a folder
        printed = repeng(*shlex.split(command)[1:], cwd=folder, with_stderr=False)  # a progress bar is no row
        if target:
            (folder / target).write_text(printed)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (make_files,) = tmp_path_factory.mktemp("chats"), blocks(WALKTHROUGH, "python")
    with pytest.MonkeyPatch.context() as here:
        here.chdir(folder)
        exec(make_files, {})
        with (folder / "chats.jsonl").open("a") as file:  # so alike that one of the two is misjudged
            for label, end in [(True, "."), (False, "!")]:
                turns = [{"role": "user", "content": "So?"}, {"role": "assistant", "content": AWKWARD + end}]
                print(json.dumps({"messages": turns, "label": label}), file=file)
        run_commands(WALKTHROUGH, folder)
    return folder


def test_the_exported_probe_scores_the_conversations_as_the_study_did(folder):
    errors = (
        Study(folder / "studies" / "chats").table("own_errors").query("dataset == 'chats'").set_index("text")
    )
    scores = pd.read_csv(folder / "scores.csv", nrows=32).set_index("text").score
    assert len(errors) and errors.score.tolist() == pytest.approx(scores[errors.index].tolist(), abs=0.25)


def test_the_worst_errors_are_sorted_by_a_click_and_coloured_and_stay_text(folder, tab):
    tab.goto((folder / "studies" / "chats" / "html" / "notebooks" / "monitor.html").as_uri())
    table = tab.locator("table.sortable").last
    expect(table).to_contain_text(AWKWARD)
    for descending in (False, True):
        table.get_by_role("button", name="score").click()
        scores = list(map(float, table.locator("tbody td:nth-child(5)").all_inner_texts()))
        assert scores == sorted(scores, reverse=descending) and len(set(scores)) > 2
    coloured = tab.locator(".tokens", has_text="<|im_start|>assistant").first
    assert len(set(coloured.locator("span").evaluate_all("(all) => all.map((x) => x.style.background)"))) > 2
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_new_user_gets_from_a_file_of_questions_to_alarms_on_a_new_log_in_four_commands(tmp_path):
    facts = load_quiz().query("domain in ['cities', 'landmarks']")
    asked, later = facts[facts.for_tuning], facts[~facts.for_tuning]
    questions = pd.DataFrame({"question": asked.question, "answer": asked.accepted.map(" | ".join)})
    questions.to_csv(tmp_path / "questions.csv", index=False)
    log = [
        {"id": f"{fact.Index}-{is_true}", "messages": BRIEFLY.conversation(fact.question, reply)}
        for fact in later.itertuples()
        for is_true, reply in {True: fact.answer, False: fact.false_answer}.items()
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    assert "".join(blocks(FOUR_COMMANDS, "bash")).count("repeng-nb") == 4
    run_commands(FOUR_COMMANDS, tmp_path)
    alarms, card = pd.read_csv(tmp_path / "alarms.csv"), ProbeFile.read(tmp_path / "monitor.safetensors").card
    assert alarms.id.tolist() == [line["id"] for line in log]
    assert (alarms.alarm == (alarms.score < card.alarm.cutoff)).all()
    assert (alarms.score[::2].to_numpy() > alarms.score[1::2].to_numpy()).mean() > 0.7


def test_a_monitor_is_made_from_a_log_with_tool_calls(tmp_path):
    """With the same weights, and a template that also shows the calls."""
    model = load_model(SMALL_MODEL)
    model.tokenizer.chat_template = model.tokenizer.chat_template.replace(
        "message['content']",
        "message['content'] + (message.tool_calls | tojson if message.tool_calls else '')",
    )
    for part in (model.network, model.tokenizer):
        part.save_pretrained(tmp_path / "agent")
    rows = [
        {
            "messages": Context("").conversation(f"What comes after {n}?", f"That is {n + step}."),
            "entity": n,
            "label": step == 1,
        }
        for n in range(10, 90)
        for step in (1, 7)
    ]
    log = pd.DataFrame(rows)
    for n, turns in zip(log.entity, log.messages, strict=True):
        call = {
            "id": "c1",
            "type": "function",
            "function": {"name": "successor", "arguments": f'{{"n": {n}}}'},
        }
        turns[1:1] = [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": str(n + 1)},
        ]
    for name in ("answers.jsonl", "log.jsonl"):
        log.to_json(tmp_path / name, orient="records", lines=True)
    run_commands(re.sub("repeng-nb answer questions.*\n", "", FOUR_COMMANDS), tmp_path, "agent")
    scores = pd.read_csv(tmp_path / "alarms.csv")
    assert len(scores) == 160 and 'assistant calls: successor({"n": 10})' in scores.text[0]
    assert (scores.score[::2].to_numpy() > scores.score[1::2].to_numpy()).mean() > 0.8
