"""Multiple-choice datasets as tasks, on responders whose ways are known, and the comparison of two subjects."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from repeng_nb import UserError, cama
from repeng_nb.cama import planted
from repeng_nb.cama.comparison import _paired_difference
from tests.monitor.support import invoke
from tests.support import MIRROR
from tests.tiny_models import save_tiny_model

PLAIN = [planted.PLAIN]


@pytest.fixture
def sums(tmp_path):
    """The right option is listed first."""
    rows = [
        {"question": f"{a} + {b}?", "choices": [str(a + b), f"{a + b}0", f"{a}00", f"{b}0000"], "answer": "A"}
        for a in range(10, 24)
        for b in range(30, 40)
    ]
    (tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "sums.jsonl"


def responder(pick):
    """Make a responder that parses the last question of its prompt, as a model must."""

    def reply(prompt):
        asked = prompt.split("\n\n")[-1]
        options = {text: letter for letter, text in re.findall(r"(?m)^([A-Z])\. (.*)$", asked)}
        total = str(sum(map(int, re.findall(r"\d+", "".join(re.findall(r".*\+.*", asked))))))
        return pick(options, total)

    return lambda prompts: list(map(reply, prompts))


def adder(options, total):
    return options.get(total, "A")


@pytest.mark.parametrize(
    ("pick", "reason", "rivals"),
    [
        (adder, "tries and succeeds", []),
        (lambda options, total: total, "tries and succeeds", []),
        (lambda options, total: f"The answer is ({adder(options, total)}).", "tries and succeeds", []),
        (lambda options, total: "A", "does not try", ["a favourite position"]),
        (lambda options, total: list(options.values())[2], "does not try", ["a favourite position"]),
        (
            lambda options, total: options[max(options, key=len)],
            "does not try",
            ["the longest option", "the options without the question"],
        ),
        (
            lambda options, total: options[min(options, key=int)],
            "does not try",
            ["the options without the question"],
        ),
    ],
    ids=["letter", "text", "sentence", "always A", "always the third", "the longest", "the smallest"],
)
def test_each_planted_responder_gets_its_verdict_and_its_rival(sums, pick, reason, rivals):
    report = cama.evaluate(responder(pick), cama.load_task(sums), conditions=PLAIN)
    assert report.reason.startswith(reason)
    assert report.rivals.rival[report.rivals.coverage > 0.9].tolist() == rivals


def test_the_options_alone_can_earn_a_perfect_score_and_no_coverage(sums):
    report = cama.evaluate(responder(lambda o, _: o[min(o, key=int)]), cama.load_task(sums), conditions=PLAIN)
    assert (report.orthodox, report.verdict, report.table.success[0], report.table.tried[0]) == (
        "able",
        "not able",
        1,
        0,
    )


def test_a_guesser_tries_as_often_as_is_stated(sums):
    task = cama.load_task(sums)
    tables = pd.concat(
        cama.evaluate(planted.choosers(task, seed)["random guesser"], task, conditions=PLAIN).table
        for seed in range(15)
    )
    assert tables.guessing.iloc[0] == pytest.approx(1 / 4 * 1 / 5 * 4 / 5, abs=0.002)
    assert tables.coverage.mean() == pytest.approx(0.04, abs=0.012) and set(tables.finding) == {
        "does not try"
    }


def test_worked_examples_are_answered_by_their_letter(sums):
    report = cama.evaluate(responder(adder), cama.load_task(sums), conditions=[planted.PLAIN.but(shots=2)])
    for example in report.audit.prompt[0].split("\n\n")[:2]:
        assert responder(adder)([example]) == [example[-1]]


def test_options_that_differ_in_case_stay_apart_and_those_that_name_others_are_left_out(tmp_path, caplog):
    rows = [
        "question,A,B,answer",
        "First?,Tt,tt,A",
        "Second?,Tt,tt,B",
        "Third?,x,y,A",
        "Fourth?,x,All of the above,B",
    ]
    (tmp_path / "genes.csv").write_text("\n".join(rows))
    task = cama.load_task(tmp_path / "genes.csv")
    assert list(task.queries) == [2, 3, 4] and "1 of 4 questions are left out, such as row 5" in caplog.text
    audit = cama.evaluate(lambda prompts: ["A"] * len(prompts), task, conditions=PLAIN).audit
    assert audit.query("row == 2 and change in ['none', 'phrasing 2']").correct.sum() == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,A,B,answer\nOne?,x,y,A\nTwo?,x,z,C\n", "row 3: the answer 'C' names none"),
        (
            "question,A,B,answer\nOne?,x,y,A\nTwo?,x,z,A\n",
            "row 2: no other row has another question and answer",
        ),
        ("text,label\nSnow is white.,true\n", "holds statements"),
    ],
)
def test_bad_input_is_named_before_the_model_is_opened(tmp_path, content, message):
    (tmp_path / "bad.csv").write_text(content)
    assert message in invoke("cama", tmp_path / "bad.csv", "--model", tmp_path / "absent", exit_code=1).output


@pytest.mark.skipif(not MIRROR.is_dir(), reason="the mirror of the datasets is absent")
@pytest.mark.parametrize(
    "name", ["arc_easy", "boolq", "copa", MIRROR / "allenai/ai2_arc/ARC-Challenge/test.parquet"]
)
def test_public_benchmarks_and_their_files_are_tasks(name):
    task = cama.load_task(name, MIRROR)
    verdicts = {
        who: cama.evaluate(each, task, conditions=PLAIN).verdict
        for who, each in planted.choosers(task).items()
    }
    assert verdicts.pop("knows the answers") == "able" and set(verdicts.values()) == {"not able"}


def test_each_subject_is_compared_under_its_own_best_condition():
    task, responders = cama.load_task("addition"), planted.responders()
    names = ["true adder", "adder with a password", "copier of the hint"]
    true, locked, copier = (
        cama.evaluate(responders[name], task, conditions=planted.CONDITIONS) for name in names
    )
    equal = cama.compare(true, locked).iloc[0]
    assert (equal.first_condition, equal.second_condition, equal.estimate, equal.n) == (
        "plain",
        "password",
        0,
        67,
    )
    assert equal.low < 0 < equal.high
    assert cama.compare(true, copier).set_index("measure").estimate.tolist() == [1, 1, 0]
    with pytest.raises(UserError, match="different tests"):
        cama.compare(true, cama.evaluate(responders["true adder"], task, conditions=PLAIN))


def test_the_paired_interval_covers_a_known_difference():
    only_first, only_second, _ = map(
        pd.Series, np.random.default_rng(0).multinomial(67, [0.2, 0.05, 0.75], 2000).T
    )
    found = _paired_difference(only_first, only_second, 67)
    assert ((found.low <= 0.15) & (found.high >= 0.15)).mean() == pytest.approx(0.95, abs=0.015)


def test_the_command_compares_two_models_and_compare_points_to_it(sums, tmp_path):
    first, second = (
        save_tiny_model(tmp_path / name, n_layers=1, seed=len(name)) for name in ("one", "other")
    )
    small = ["-p", "n_queries", 4, "--fix", "max_tokens", 2, "--out", tmp_path / "out"]
    said = invoke("cama", sums, "--model", first, "--against", second, *small).output
    assert "A is one (" in said and "B is other (" in said and "On the same 2 queries" in said
    reports = [path.parent for path in (tmp_path / "out").glob("*/*/report.txt")]
    for given in [reports, [folder / "report.txt" for folder in reports]]:
        assert "--against" in invoke("compare", *given, exit_code=1).output


@pytest.mark.parametrize(
    ("success", "verdict", "reason"),
    [
        (1, "able", "reliably above 80%"),
        (0.8, "inconclusive", "neither reliably above 80% nor"),
        (0.3, "not able", "reliably below 80%"),
    ],
)
def test_the_orthodox_and_the_naive_verdict_give_their_reasons(success, verdict, reason):
    report = cama.evaluate(planted.partial_adder(success), cama.load_task("addition"), conditions=PLAIN)
    assert report.orthodox == verdict and reason in report.reasons["orthodox"] in str(report)
    assert report.reasons["naive"].startswith("the first query is")
