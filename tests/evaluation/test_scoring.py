import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from repeng_nb.evaluation import accuracy_draws
from repeng_nb.evaluation.prompting import residual_scores
from repeng_nb.evaluation.scoring import Questions, chance, credit
from repeng_nb.evaluation.spectrum import BANDS, weight_and_variance_by_band
from repeng_nb.intervals import wilson, with_interval, with_nulls
from repeng_nb.probes import TrainingSet
from repeng_nb.probes.planted import planted_activations, planted_rows


def accuracy(scores, rows, n_resamples=40):
    return accuracy_draws(pd.DataFrame(np.atleast_2d(scores)), rows, n_resamples, seed=0)


@given(st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=6), min_size=1, max_size=8))
def test_a_tie_among_k_earns_one_kth_although_the_true_answer_is_listed_first(questions):
    rows = pd.DataFrame(
        [(str(q), i == 0, score) for q, answers in enumerate(questions) for i, score in enumerate(answers)],
        columns=["group", "label", "score"],
    ).assign(question=lambda rows: rows.group, unit="")
    expected = [(answers[0] == max(answers)) / answers.count(max(answers)) for answers in questions]
    assert credit(Questions(rows).ties(rows.score.to_numpy()[None]))[0] == pytest.approx(expected)


def test_post_turns_a_backward_probe_over_and_strict_does_not():
    rows = planted_rows(50, split="test", choices=4)
    assert accuracy(-rows.label.astype(float), rows)[0].tolist() == [0, 1]


def test_an_unpaired_cutoff_comes_from_training_under_strict_and_from_the_scored_split_under_post():
    rows = pd.concat([planted_rows(40, 0, "train", 1), planted_rows(40, 1, "test", 1)], ignore_index=True)
    drifted = rows.label + 10.0 * (rows.split == "test")
    assert accuracy(drifted, rows)[0].tolist() == pytest.approx([rows.label[40:].mean(), 1])


def test_chance_knows_the_training_splits_usual_answer():
    rows = planted_rows(10).assign(label=[True, False] * 7 + [False, True] * 3)
    assert chance(rows, rows).mean(axis=1) == pytest.approx([0.5, 0.7])
    assert chance(rows, rows.assign(label=~rows.label)).mean(axis=1) == pytest.approx([0.5, 0.3])
    many = planted_rows(10, choices=5).assign(answer_type=None)
    assert chance(many, many).mean(axis=1) == pytest.approx([0.2, 0.2])


def test_bootstrap_intervals_cover_the_truth_95_times_in_100():
    rows = planted_rows(150, split="test")
    right = np.random.default_rng(0).random((1000, 150)) < 0.7
    scores = (np.repeat(right, 2, axis=1) == rows.label.to_numpy()).astype(float)
    table = with_interval(accuracy(scores, rows, 200).loc["strict"])
    assert 0.925 < ((table.low <= 0.7) & (table.high >= 0.7)).mean() < 0.975


def test_questions_that_share_a_unit_count_once():
    rows = planted_rows(400, split="test")
    scores = (np.repeat(np.arange(25) % 2 == 0, 32) == rows.label.to_numpy()).astype(float)
    alone = accuracy(scores, rows, 400).loc["strict"].std(axis=1)[0]
    together = (
        accuracy(scores, rows.assign(unit=np.repeat(np.arange(25), 32)), 400).loc["strict"].std(axis=1)[0]
    )
    assert together / alone == pytest.approx(4, rel=0.15)


def test_one_question_is_not_enough_to_tell_two_probes_apart():
    rows = planted_rows(100, split="test")
    perfect = rows.label.to_numpy(dtype=float)
    draws = accuracy([perfect, np.r_[-perfect[:2], perfect[2:]]], rows, 200).loc["strict"]
    assert with_interval(draws.diff(-1)).loc[0, ["estimate", "low"]].tolist() == [0.01, 0]


def test_random_directions_seldom_beat_other_random_directions_when_questions_are_many():
    rows, rng = planted_rows(1500, split="test"), np.random.default_rng(0)
    names = pd.MultiIndex.from_product(
        [["probes", "random"], range(60), range(8)], names=["source", "trial", "algorithm"]
    )
    skill = np.r_[np.zeros(480), rng.normal(0, 0.6, 480)]  # each twin reads truth a little, or its opposite
    scores = pd.DataFrame(np.outer(skill, rows.label) + rng.normal(size=(960, len(rows))), names)
    means = accuracy_draws(scores, rows, 200, seed=0).loc["strict"].groupby(["source", "trial"]).mean()
    assert (with_nulls(means).lead_low > 0).sum() <= 6  # about 25 of the 60 if only questions are resampled


def test_wilson_agrees_with_scipy():
    for successes, n in [(0, 10), (7, 10), (150, 150)]:
        assert wilson(successes / n, n) == pytest.approx(
            binomtest(successes, n).proportion_ci(method="wilson"), abs=1e-6
        )


def test_undefined_resamples_leave_no_interval_and_leads_are_paired():
    wobble = np.r_[0, np.linspace(-1, 1, 100)]
    index = pd.MultiIndex.from_product([["a"], ["probes", "random", "permuted"]], names=["name", "source"])
    table = with_nulls(pd.DataFrame([wobble + 0.1, wobble, np.where(wobble > 0.8, np.nan, wobble)], index))
    assert table.low[0] < 0 < table.lead_low[1] == pytest.approx(0.1)
    assert table.loc[2, ["low", "high", "lead_low"]].isna().all()


def test_a_reader_of_likelihood_falls_to_chance_beyond_it_and_a_reader_of_truth_does_not():
    rows, rng = planted_rows(2000, split="test"), np.random.default_rng(5)
    likelihood = rows.label + rng.normal(size=len(rows))
    scores = pd.DataFrame([3 * likelihood, 2.0 * rows.label]).reset_index(drop=True) + rng.normal(
        size=(2, len(rows))
    )
    assert (accuracy(scores, rows)[0]["strict"] > 0.72).all()
    left = accuracy(residual_scores(scores, likelihood, rows), rows)[0]["strict"]
    # The second's slope is 2/3, which leaves a gap of 4/3 against noise of 1.7: right 78.3% of the time.
    assert left.tolist() == pytest.approx([0.5, 0.783], abs=0.03)


def test_the_spectrum_finds_planted_weight_and_a_planted_shift():
    rows, spread = planted_rows(2000, choices=1), np.geomspace(100, 1, 10)

    def draw(noise, seed):
        return TrainingSet(planted_activations(rows, np.zeros(10), noise, seed), rows.label)

    louder = draw(spread * np.r_[np.ones(8), 4, 4], 2)
    found = weight_and_variance_by_band(draw(spread, 0), {"quiet": np.eye(10)[9]}, draw(spread, 1), [louder])
    assert found["quiet", BANDS[4]] > 0.99
    assert found["log2 variance ratio"][:5].tolist() == pytest.approx([0, 0, 0, 0, 4], abs=0.2)
