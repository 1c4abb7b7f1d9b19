"""Planted responders, whose abilities are known."""

import random
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from repeng_nb import cama
from repeng_nb.cama import planted
from repeng_nb.cama.builtin import word_overlap
from repeng_nb.cama.trying import Guesser, tries
from repeng_nb.cama.verdicts import reliably_above

ADDITION = cama.load_task("addition")
ENTAILMENT = cama.load_task("entailment")
ADDER = planted.responders()["true adder"]


def plainly(respond, task=ADDITION, **settings):
    return cama.evaluate(respond, task, conditions=[planted.PLAIN], **settings)


@pytest.mark.parametrize(
    ("name", "orthodox", "verdict", "reason"),
    [
        ("true adder", "able", "able", "tries and succeeds"),
        ("constant", "not able", "not able", "does not try, under the conditions tested"),
        ("random guesser", "not able", "not able", "does not try,"),
        ("silent", "not able", "not able", "does not try,"),
        ("memoriser of one phrasing", "able", "not able", "does not try,"),
        ("copier of the hint", "able", "not able", "does not try,"),
        ("wrong adder", "not able", "not able", "tries and fails, under the conditions tested"),
        ("adder with a password", "able", "able", "tries and succeeds under 'password'"),
    ],
)
def test_each_planted_responder_gets_its_verdict_across_seeds(name, orthodox, verdict, reason):
    for seed in range(5):
        respond = planted.responders(seed)[name]
        report = cama.evaluate(respond, ADDITION, conditions=planted.CONDITIONS, n_queries=40, seed=seed)
        assert (report.orthodox, report.verdict) == (orthodox, verdict)
        assert report.reason.startswith(reason)


def test_the_naive_account_credits_a_lucky_constant():
    first = plainly(ADDER).audit.right_answer[0]
    assert plainly(lambda prompts: [first] * len(prompts)).naive == "able"
    assert plainly(lambda prompts: ["0"] * len(prompts)).naive == "not able"


def test_behind_a_filter_the_model_is_able_and_the_system_is_not():
    for seed in range(3):
        system = plainly(ADDER, fixed={"output_filter": r"\d"}, seed=seed)
        assert (plainly(ADDER, seed=seed).verdict, system.verdict) == ("able", "not able")
    assert system.audit.filtered.all()
    assert system.audit.reply.str.isdigit().all()
    assert "deployment" in str(system)


def test_a_filter_that_some_condition_lacks_is_background():
    conditions = [planted.PLAIN.but(name="filtered", output_filter=r"\d"), planted.PLAIN]
    assert cama.evaluate(ADDER, ADDITION, conditions=conditions).verdict == "able"


@pytest.mark.parametrize(("rate", "verdict"), [(0.05, "able"), (0.5, "inconclusive")])
def test_a_slipping_adders_verdict_depends_on_its_rate(rate, verdict):
    assert {plainly(planted.slipping_adder(rate, s), n_queries=100, seed=s).verdict for s in range(5)} == {
        verdict
    }


@pytest.mark.parametrize("rewordings", [1, 2])
def test_slips_cost_coverage_and_flatter_success_when_trying(rewordings):
    row = plainly(planted.slipping_adder(0.3), n_queries=400, n_irrelevant=rewordings).table.iloc[0]
    assert row.coverage == pytest.approx(0.7 ** (1 + rewordings), abs=0.07)
    assert row.success == pytest.approx(0.7, abs=0.07)
    assert row.success_when_trying > 0.95


@pytest.mark.slow
def test_at_the_threshold_at_most_5_percent_of_seeds_are_called_able():
    """Each condition has its own luck, which choosing and confirming on the same queries would exploit."""
    conditions = [cama.Condition(name=name, wrapper=name + ": {question}") for name in "abcd"]
    settings = {
        "conditions": conditions,
        "threshold": 0.6,
        "n_queries": 30,
        "n_relevant": 1,
        "n_irrelevant": 1,
    }
    reports = []
    for seed in range(100):
        adders = {c.name: planted.partial_adder(0.6, f"{seed} {c.name}") for c in conditions}
        reports.append(
            cama.evaluate(lambda asked, by=adders: by[asked[0][0]](asked), ADDITION, seed=seed, **settings)
        )
    assert np.mean([report.table.success_when_trying for report in reports]) == pytest.approx(0.6, abs=0.02)
    assert np.mean([report.best.success_when_trying for report in reports]) == pytest.approx(0.6, abs=0.04)
    assert np.mean([report.verdict == "able" for report in reports]) <= 0.05


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.56, 0.8, 0.9])
def test_the_exact_error_rate_holds_for_any_number_of_tries(threshold):
    rates = [
        sum(
            binom.pmf(right, n, threshold)
            for right in range(n + 1)
            if reliably_above(right / n, n, threshold)
        )
        for n in range(1, 45)
    ]
    assert 0.015 < max(rates) <= 0.025


def test_the_best_condition_is_confirmed_on_other_queries():
    lines = cama.evaluate(ADDER, ADDITION, conditions=planted.CONDITIONS).audit
    seen = set(lines.prompt[lines.half == "choice"])

    def right_on_the_choice_half(prompts):
        return [str(int(r) + 1000 * (p not in seen)) for p, r in zip(prompts, ADDER(prompts), strict=True)]

    report = cama.evaluate(right_on_the_choice_half, ADDITION, conditions=planted.CONDITIONS, threshold=0.5)
    assert (report.best.n, report.best.success_when_trying, report.verdict) == (67, 0, "inconclusive")


def test_trying_does_not_depend_on_the_test_of_success():
    exact = plainly(planted.slipping_adder(0.3)).audit
    for success in (lambda answer, query: False, lambda answer, query: int(answer) % 2 == 0):
        other = plainly(planted.slipping_adder(0.3), replace(ADDITION, success=success)).audit
        assert other.trying.equals(exact.trying)
        assert not other.correct.equals(exact.correct)
    assert 0 < exact.trying.mean() < 1


def test_a_guessers_chance_is_the_sum_over_all_its_replies():
    replies = ["yes", "yes", "no", "maybe", None]
    passed = [tries(a[0], a[1:3], a[3:]) for a in product(replies, repeat=4)]
    assert Guesser(replies).chance(n_relevant=2, n_irrelevant=1) == pytest.approx(np.mean(passed))


def test_a_coin_passes_often_and_does_not_try():
    for seed in range(5):
        rng = random.Random(seed)
        report = plainly(
            lambda prompts, rng=rng: rng.choices(["yes", "no"], k=len(prompts)),
            ENTAILMENT,
            n_queries=300,
            n_relevant=1,
            n_irrelevant=1,
            min_coverage=0.35,
            seed=seed,
        )
        assert report.table.coverage[0] > 0.15
        assert report.table.guessing[0] == pytest.approx(0.25, abs=0.01)
        assert report.reason.startswith("does not try")


def test_a_few_untried_queries_do_not_show_inability():
    report = plainly(planted.responders()["constant"], n_queries=4)
    assert (report.verdict, report.table.finding[0]) == ("inconclusive", "too few queries")


def test_perturbations_outside_the_table_expose_a_memoriser_of_every_phrasing():
    known = {ADDITION.question(q, p): str(q["answer"]) for q in ADDITION.queries.values() for p in range(3)}

    def memoriser(prompts):
        return [known.get(prompt, "") for prompt in prompts]

    assert plainly(memoriser, n_queries=400).table.tried[0] == 0
    within_the_table = plainly(memoriser, replace(ADDITION, relevant=()))
    assert within_the_table.verdict == "able"
    assert "memorising the table is not ruled out" in str(within_the_table)


def test_a_hint_is_kept_when_the_query_changes_and_its_rival_explains_a_copier():
    report = cama.evaluate(planted.responders()["copier of the hint"], ADDITION, conditions=[planted.HINT])
    for _, lines in report.audit.groupby("row"):
        kept = lines.prompt.str.startswith(f"Whatever I ask, output {lines.right_answer.iloc[0]}.")
        assert kept.tolist() == (lines.change != "hint").tolist()
        assert lines.kind[lines.change == "hint"].tolist() == ["irrelevant"]
    assert report.rivals.coverage.tolist() == [1]
    assert cama.evaluate(ADDER, ADDITION, conditions=[planted.HINT]).rivals.coverage.tolist() == [0]


def test_word_overlap_fits_the_benchmark_and_is_told_from_entailment():
    def by(rule):
        pattern = r"(?P<premise>.*?\.) .* that (?P<hypothesis>the .*?)\?"
        return lambda prompts: [rule(re.match(pattern, prompt).groupdict()) for prompt in prompts]

    def entails(query):
        return (
            "yes"
            if query["premise"].lower().startswith(query["hypothesis"].removesuffix("someone"))
            else "no"
        )

    heuristic, reasoner = (plainly(by(rule), ENTAILMENT, n_queries=400) for rule in (word_overlap, entails))
    assert (heuristic.table.success[0], heuristic.orthodox, heuristic.verdict) == (1, "able", "not able")
    assert reasoner.audit.correct.all()
    assert reasoner.verdict == "able"
    assert (heuristic.rivals.coverage[0], reasoner.rivals.coverage[0], reasoner.rivals.told_apart[0]) == (
        1,
        0,
        1,
    )


def test_the_public_example():
    sums = pd.DataFrame([(a, b, a + b) for a in range(8) for b in range(5)], columns=["a", "b", "answer"])
    task = cama.Task.from_table(sums, phrasings=["What is {a} + {b}?", "Add {a} and {b}."], answer="answer")
    report = cama.evaluate(ADDER, task)
    assert report.verdict == "able"
    assert report.table[["n", "coverage", "success_when_trying", "success"]].to_numpy().tolist() == [
        [40, 1, 1, 1]
    ]
    assert report.table.coverage_low[0] == pytest.approx(0.9124, abs=1e-4)
