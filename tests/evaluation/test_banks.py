"""Null banks, and the rank test against them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from repeng_nb import UserError, make_probe
from repeng_nb.evaluation import Comparison, NullBanks, compare, compare_with_banks
from repeng_nb.evaluation.metrics import share_above
from repeng_nb.evaluation.tournament import winner_score
from repeng_nb.intervals import rank_test
from repeng_nb.pages import against_banks, beats_banks, nulls_of, pick
from tests.benchmarks.error_rate import trial
from tests.planted import axis, plant_study, swept, with_banks

ESTIMATORS = {name: make_probe(name) for name in ["dim", "pca"]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    directions = dict.fromkeys("abcd", axis(0, 64, 1.5))
    study = plant_study(
        tmp_path_factory.mktemp("banks") / "study", directions, layers=(2, 3), choices={"d": 1}
    )
    return with_banks(study, ESTIMATORS, 25)


@pytest.mark.parametrize(
    ("real", "banks", "p", "words"),
    [
        (1, [0] * 19, 1 / 20, "above the nulls (p ≤ 0.05 against each)"),
        (1, [0] * 18, 1 / 19, "not shown to be above `random` (p = 0.053)"),
        (0.3, [0.1 + 0.2 - 1e-12] + [0] * 18, 2 / 20, "not shown"),  # a tie counts against the probes
        (1, [0, 2, np.nan], 2 / 3, "not shown"),
        (1, [np.nan] * 19, 1, "cannot be compared"),
        (np.nan, [0] * 19, np.nan, "cannot be compared"),
    ],
)
def test_the_p_value_is_a_rank(real, banks, p, words):
    table = rank_test({"probes": pd.DataFrame([[real]]), "random": pd.DataFrame([banks])})
    assert nulls_of(table).p.item() == pytest.approx(p, nan_ok=True)
    assert words in against_banks(table) and beats_banks(table) == (p <= 0.05)


@pytest.mark.slow
def test_the_real_value_is_the_one_that_the_intervals_are_about(shared):
    ranked, resampled = (
        pick(way(shared, winner_score), source="probes") for way in (compare_with_banks, compare)
    )
    assert ranked.estimate.tolist() == pytest.approx(resampled.estimate.tolist(), abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("null", ["random", "random-covariance", "permuted"])
def test_banks_differ_and_the_sweeps_own_twins_are_like_one_of_them(shared, null):
    banks = Comparison(NullBanks(shared.study, n_banks=25), "strict", null).accuracy().mean()
    own = Comparison(shared, "strict", null).accuracy().iloc[:, 0].mean()
    assert banks.nunique() > 20 and abs(own - banks.mean()) < 3.5 * banks.std()


@pytest.mark.slow
def test_a_planted_signal_is_found_and_none_is_seldom_found():
    assert all(trial(0.6, seed)["above the nulls"] for seed in range(2))
    found = pd.DataFrame([trial(0, seed) for seed in range(8)]).filter(like="p ≤")
    assert found.sum().max() <= binom.ppf(0.99, len(found), 0.05)  # `make bench` has enough trials for a rate


def test_a_study_without_banks_says_so_and_a_lost_file_is_named(tmp_path):
    study = plant_study(tmp_path / "study", dict.fromkeys("abc", axis(0)))
    assert "not been tested" in against_banks(compare_with_banks(swept(study, ESTIMATORS), winner_score))
    assert not beats_banks(compare_with_banks(with_banks(study, ESTIMATORS, 0), winner_score))
    sweep = with_banks(study, ESTIMATORS)
    next(study.files("null_banks").iterdir()).write_bytes(b"cut")
    with pytest.raises(UserError, match="missing or damaged.*`train`"):
        compare_with_banks(sweep, winner_score)


@pytest.mark.parametrize("right", [22, 23, 24])
def test_a_tie_with_the_bar_is_not_above_it_however_each_was_rounded(right):
    accuracies = pd.DataFrame([right / 65, (right + 1) / 65], dtype="float32").astype(float)
    assert [share_above(accuracies, bar).item() for bar in (right / 65, round(right / 65, 6))] == [0.5, 0.5]
