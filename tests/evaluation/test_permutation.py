"""The test of a frozen probe against permuted labels."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from repeng_nb import load_dataset
from repeng_nb.evaluation import accuracy_draws, permuted_accuracy
from repeng_nb.intervals import permutation_p, permuted_auroc, permuted_labels
from repeng_nb.probes import planted_rows
from tests.benchmarks.error_rate import trial


def few_enough(found):
    return sum(found) <= binom.ppf(0.99, len(found), 0.05)


@pytest.mark.parametrize(
    "name", ["capitals_dlk", "capitals_repe", "capitals_got", "capitals_conj", "misconceptions"]
)
def test_a_permutation_moves_the_labels_and_keeps_each_questions_and_answer_types_count(name):
    rows = load_dataset(name, test_only=True)
    labels = permuted_labels(rows, 50, seed=0)
    assert (labels[0] == rows.label).all()
    assert (labels[1:] != labels[0]).mean() > 0.25
    for kept in [rows.group.fillna(""), rows.answer_type.fillna("")]:
        assert (pd.DataFrame(labels.T).groupby(kept.to_numpy()).sum().nunique(axis=1) == 1).all()


def test_always_giving_the_commoner_answer_is_not_significant():
    rows = planted_rows(200, split="test")
    rows["label"] = (rows.answer_type == "0") == (pd.factorize(rows.question)[0] % 10 > 1)
    habit = (rows.answer_type == "0").astype(float)
    accuracy = permuted_accuracy(habit, rows, 99, seed=0)
    assert accuracy[0] == pytest.approx(0.8)
    assert permutation_p(accuracy) == permutation_p(permuted_auroc(habit, rows, 99, seed=0)) == 1


def test_many_rows_about_one_entity_are_one_piece_of_evidence():
    """Labels and scores both go with the entity, and not with each other."""

    def is_found(seed, by_entity):
        rng, units = np.random.default_rng(seed), np.repeat(np.arange(20), 10)
        rows = pd.DataFrame(
            {"unit": units if by_entity else range(200), "label": (np.arange(20) < 10)[units]}
        )
        return permutation_p(permuted_auroc(rng.normal(size=20)[units], rows, 39, seed)) <= 0.05

    assert few_enough([is_found(seed, by_entity=True) for seed in range(50)])
    assert not few_enough([is_found(seed, by_entity=False) for seed in range(50)])


def test_a_perfect_probe_is_significant_even_if_the_true_answer_is_always_listed_first():
    rows = load_dataset("misconceptions").sort_values(["question", "label"], ascending=False)
    assert permutation_p(permuted_accuracy(rows.label.astype(float), rows, 99, seed=0)) == 0.01


@pytest.mark.parametrize("protocol", ["strict", "post"])
@pytest.mark.parametrize("choices", [1, 2, 4])
def test_each_permutation_is_scored_as_real_labels_would_be(protocol, choices):
    training, test = planted_rows(30, 0, "train", choices), planted_rows(30, 1, "test", choices)
    rows = pd.concat([training, test], ignore_index=True)
    scores = pd.Series(np.random.default_rng(0).integers(4, size=len(rows)), dtype=float)  # with ties
    accuracy = permuted_accuracy(scores, rows, 5, 0, protocol)
    areas = permuted_auroc(scores[len(training) :], test, 5, 0)
    for number, labels in enumerate(permuted_labels(test, 5, seed=0)):
        relabelled = rows.assign(label=[*training.label, *labels])
        expected = accuracy_draws(scores.to_frame().T, relabelled, 0, 0).loc[protocol].iloc[0, 0]
        assert accuracy[number] == pytest.approx(expected)
        assert areas[number] == pytest.approx(roc_auc_score(labels, scores[len(training) :]))


@pytest.mark.slow
def test_a_planted_signal_is_found_and_none_is_seldom_found():
    assert all(all(trial(0.8, seed).values()) for seed in range(2))
    found = pd.DataFrame([trial(0, seed) for seed in range(8)])
    # The last is an interval, and no permutation test. `make bench` has enough trials for the rate of each.
    assert found.iloc[:, :-1].apply(few_enough).all()
