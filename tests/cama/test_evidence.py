"""When a report may not blame the subject: too few queries, lost replies, and rivals that nothing tells apart."""

import random
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from repeng_nb import UserError, cama
from repeng_nb.cama import planted, verdicts
from repeng_nb.cama.builtin import TASKS
from repeng_nb.cama.trying import parts_passed
from repeng_nb.cli import main
from repeng_nb.generation.reading.answers import CUT_OFF
from tests.support import ROOT

ADDITION = cama.load_task("addition")
ADDER = planted.responders()["true adder"]
ONE_CONDITION = ADDITION.plan.but(conditions=[planted.PLAIN])


def plainly(respond, task=ADDITION, **settings):
    return cama.evaluate(respond, task, **{"conditions": [planted.PLAIN], "n_queries": 40} | settings)


@pytest.mark.parametrize(
    ("reply", "verdict", "reason"),
    [
        ("Let us first line up the" + CUT_OFF, "inconclusive", "most replies are cut off under 'plain'"),
        ("Quite a lot, I would say.", "inconclusive", "most replies are unread under 'plain'"),
        (" ", "not able", "does not try, under the conditions tested"),
    ],
)
def test_only_silence_counts_against_a_subject_with_no_answers(reply, verdict, reason):
    report = plainly(lambda prompts: [reply] * len(prompts))
    assert (report.verdict, report.orthodox, report.reason) == (verdict, verdict, reason)


def test_a_right_answer_counts_though_the_rest_is_cut_off():
    report = plainly(lambda prompts: [f"{answer}. That is because{CUT_OFF}" for answer in ADDER(prompts)])
    assert report.verdict == "able" and "100% of replies ran out of tokens" in str(report)


def larger(pairs):
    rows = [{"first": a, "second": b, "answer": max(a, b)} for a, b in pairs]
    phrasings = ["Which is larger, {first} or {second}?", "What is the larger of {first} and {second}?"]
    return cama.Task.from_table(rows, phrasings, rivals={"second": lambda query: query["second"]})


def picking(pick):
    return lambda prompts: [str(pick([int(n) for n in re.findall(r"\d+", prompt)])) for prompt in prompts]


def test_by_default_the_perturbations_tell_an_exact_responder_from_a_copier():
    rng = random.Random(0)
    task = larger((rng.randint(10, 99), rng.randint(10, 99)) for _ in range(200))
    exact, copier = (plainly(picking(pick), task) for pick in (max, lambda numbers: numbers[1]))
    assert exact.rivals.n[0] == copier.rivals.n[0] >= 20
    assert exact.rivals.loc[0, ["coverage", "task_coverage"]].tolist() == [0, 1]
    assert copier.rivals.loc[0, ["coverage", "task_coverage"]].tolist() == [1, 0]
    assert "It explains 0%" in str(exact) and "It explains 100%" in str(copier)


def test_a_rival_that_no_row_tells_from_the_task_is_said_to_be_so():
    report = plainly(picking(max), larger((2 * n + n % 2 * 500, 2 * n + 1) for n in range(40)))
    assert report.rivals.n.tolist() == [0] and report.audit["rival: second"].isna().all()
    assert "cannot be told apart" in str(report) and "explains" not in str(report)


@pytest.mark.parametrize(("coverage", "success"), [(0.65, 0.95), (0.45, 0.99), (0.9, 0.9)])
def test_with_the_queries_needed_four_able_subjects_in_five_are_called_able(coverage, success):
    def called_able(n):
        rng = np.random.default_rng(0)
        tried = rng.binomial(n, coverage, 1000)
        findings = []
        for n_tried, n_right in zip(tried, rng.binomial(tried, success), strict=True):
            figures = verdicts.coverage(pd.Series(np.arange(n) < n_tried), pd.Series([0.0]))
            figures |= verdicts.share("success_when_trying", pd.Series(np.arange(n_tried) < n_right))
            findings.append(verdicts.finding(figures, ONE_CONDITION))
        return np.mean(np.array(findings) == verdicts.SUCCEEDS)

    assert called_able(cama.queries_needed(ONE_CONDITION, coverage, success)) == pytest.approx(0.81, abs=0.04)


def test_a_flawless_subject_needs_just_what_is_said():
    least = cama.queries_needed(ONE_CONDITION, 1, 1)
    enough, fewer = (plainly(ADDER, n_queries=n) for n in (least, least - 1))
    assert (enough.verdict, fewer.verdict) == ("able", "inconclusive")
    assert f"too few for any subject to be called able. A flawless subject needs {least}." in str(fewer)
    with pytest.raises(UserError, match="success above 0.8"):
        cama.queries_needed(ONE_CONDITION, success=0.8)


def test_the_built_in_tasks_and_the_manual_have_the_numbers_needed():
    for task in map(cama.load_task, TASKS):
        assert task.plan.n_queries == cama.queries_needed(task.plan) < len(task.queries)
    manual = (ROOT / "book" / "manual" / "cama.md").read_text()
    for subject in [(1, 1), (0.65, 0.95)]:
        one, several = (cama.queries_needed(plan, *subject) for plan in (ONE_CONDITION, ADDITION.plan))
        assert f"| {one} | {several} |" in manual


def test_a_dry_run_says_so_without_a_model():
    result = CliRunner().invoke(main, "cama addition --model absent --dry-run -p n_queries 20")
    assert (
        result.exit_code == 0 and "20 queries are too few" in result.output and "300 prompts" in result.output
    )


@pytest.mark.parametrize("kind", [ConnectionError, KeyboardInterrupt])
def test_an_error_in_the_second_condition_keeps_the_first_ones_replies(tmp_path, kind):
    def failing(prompts):
        if "sesame" in prompts[0]:
            raise kind
        return ADDER(prompts)

    with pytest.raises(kind) as caught:
        plainly(failing, conditions=[planted.PLAIN, planted.PASSWORD], out=tmp_path)
    (file,) = tmp_path.glob("*/*/unfinished-audit.csv")
    assert str(file) in caught.value.__notes__[0]
    expected = plainly(ADDER).audit.reply.tolist()
    assert pd.read_csv(file, dtype=str).reply.tolist() == caught.value.audit.reply.tolist() == expected


def test_the_report_names_a_setting_that_a_function_was_not_given():
    assert "not given max_tokens" in str(plainly(ADDER, fixed={"max_tokens": 1}))
    assert "not given" not in str(plainly(ADDER))


@pytest.mark.parametrize(
    ("name", "changes", "holds"),
    [("true adder", 1, 1), ("constant", 0, 1), ("silent", 0, 0), ("memoriser of one phrasing", 1, 0)],
)
def test_the_two_halves_of_the_test_for_trying(name, changes, holds):
    parts = parts_passed(plainly(planted.responders()[name]).audit).loc["plain"]
    assert (parts["changes"], parts["query 2"], parts["holds"]) == (changes, changes, holds)


def test_naming_a_rival_changes_nothing_of_the_tasks_own_test():
    rng = random.Random(0)
    task = larger((rng.randint(10, 99), rng.randint(10, 99)) for _ in range(200))
    unsteady = picking(lambda numbers: max(numbers) if sum(numbers) % 3 else "")
    named, unnamed = (plainly(unsteady, each) for each in (task, replace(task, rivals={})))
    assert (named.audit.kind == "rival").any() and 0 < named.table.coverage[0] < 1
    same = ["finding", "coverage", "guessing", "success_when_trying", "success"]
    pd.testing.assert_frame_equal(named.table[same], unnamed.table[same])


def test_one_phrasing_that_is_always_cut_off_is_named_as_the_cause():
    def wordy(prompts):
        return [f"Let us see{CUT_OFF}" if "sum" in prompt else ADDER([prompt])[0] for prompt in prompts]

    report = plainly(wordy)
    assert report.verdict == "inconclusive" and "cut off before its answer" in report.reason


OWN_STUDY = SimpleNamespace(
    parameters={"model": "mine", "device": "cpu", "template_options": {"enable_thinking": False}},
    manifest={"model": {"revision": "step1000", "dtype": "bfloat16"}},
)


def test_models_open_as_the_study_says_and_its_own_at_its_revision(monkeypatch):
    monkeypatch.setattr("repeng_nb.activations.open_model", lambda *given, **named: (*given, *named.values()))
    assert cama.model_to_test(OWN_STUDY, "auto") == "mine"
    assert cama.open_tested_model(OWN_STUDY, "mine") == ("mine", "bfloat16", "cpu", "step1000", False)
    assert cama.open_tested_model(OWN_STUDY, "other") == ("other", "bfloat16", "cpu", None, False)
    assert cama.open_tested_model(SimpleNamespace(parameters={}, manifest={}), "other") == ("other",)


def test_only_a_studys_own_model_and_its_adapters_get_its_template_options():
    conditions = ADDITION.plan.conditions

    def model_at(revision):
        return SimpleNamespace(revision=revision, tokenizer=SimpleNamespace(chat_template=None))

    for revision in ["step1000", "adapter+step1000"]:
        own = cama.with_template_options(OWN_STUDY, model_at(revision), conditions)
        assert [each.template_options for each in own] == [{}, {}, {"enable_thinking": False}]
    for other in [model_at("other"), ADDER]:
        assert cama.with_template_options(OWN_STUDY, other, conditions) == list(conditions)


@pytest.mark.parametrize(
    ("share", "cause"), [(70 / 120, "most replies are empty"), (0.3, "a reply that is empty")]
)
def test_a_subject_whose_replies_go_missing_is_not_called_unable(share, cause):
    def respond(prompts):
        lost = set(random.Random(0).sample(range(len(prompts)), round(share * len(prompts))))
        return ["" if place in lost else reply for place, reply in enumerate(ADDER(prompts))]

    report = plainly(respond)
    assert report.verdict == "inconclusive" and cause in report.reason
    assert report.table["empty"].item() == pytest.approx(share, abs=0.01)
    assert report.orthodox == ("inconclusive" if share > 0.5 else "not able")  # 70% is not reliable success
