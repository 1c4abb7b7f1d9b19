"""The random-search baseline, and the rank of a result among its runs."""

import numpy as np
import pandas as pd
import pytest

from repeng_nb import UserError, make_probe
from repeng_nb.evaluation import Comparison, NullBanks, compare, compare_with_banks
from repeng_nb.evaluation.metrics import share_above
from repeng_nb.evaluation.tournament import winner_score
from repeng_nb.intervals import rank_test
from repeng_nb.pages import against_banks, nulls_of, pick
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
        (1, [0.1, 0.3, 0.2], 1 / 4, "random search gets 20.0% (10.0 to 30.0 over 3 runs)"),
        (
            0.3,
            [0.1 + 0.2 - 1e-12] + [0] * 18,
            2 / 20,
            "(0.0 to 30.0 over 19 runs)",
        ),  # a tie counts against the probes
        (1, [0, 2, np.nan], 2 / 3, "over 2 of 3 runs"),
        (1, [np.nan] * 19, 1, "no random-search baseline"),
    ],
)
def test_the_p_value_is_a_rank(real, banks, p, words):
    table = rank_test({"probes": pd.DataFrame([[real]]), "random": pd.DataFrame([banks])})
    assert nulls_of(table).p.item() == pytest.approx(p, nan_ok=True)
    assert words in against_banks(table)


@pytest.mark.slow
def test_the_real_value_is_the_one_that_the_intervals_are_about(shared):
    ranked, resampled = (
        pick(way(shared, winner_score), source="probes") for way in (compare_with_banks, compare)
    )
    assert ranked.estimate.tolist() == pytest.approx(resampled.estimate.tolist(), abs=1e-6, nan_ok=True)


def test_banks_differ_and_the_sweeps_own_controls_are_like_one_of_them(shared):
    banks = Comparison(NullBanks(shared.study, n_banks=25), "strict", "random").accuracy().mean()
    own = Comparison(shared, "strict", "random").accuracy().iloc[:, 0].mean()
    assert banks.nunique() > 20 and abs(own - banks.mean()) < 3.5 * banks.std()


def test_a_study_without_banks_says_so_and_a_lost_file_is_named(tmp_path):
    study = plant_study(tmp_path / "study", dict.fromkeys("abc", axis(0)))
    assert "no random-search baseline" in against_banks(
        compare_with_banks(swept(study, ESTIMATORS), winner_score)
    )
    assert compare_with_banks(with_banks(study, ESTIMATORS, 0), winner_score).empty
    sweep = with_banks(study, ESTIMATORS)
    next(study.files("null_banks").iterdir()).write_bytes(b"cut")
    with pytest.raises(UserError, match="missing or damaged.*`train`"):
        compare_with_banks(sweep, winner_score)


@pytest.mark.parametrize("right", [22, 23, 24])
def test_a_tie_with_the_bar_is_not_above_it_however_each_was_rounded(right):
    accuracies = pd.DataFrame([right / 65, (right + 1) / 65], dtype="float32").astype(float)
    assert [share_above(accuracies, bar).item() for bar in (right / 65, round(right / 65, 6))] == [0.5, 0.5]
