import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from repeng_nb.intervals import observed
from repeng_nb.monitor import share_with_interval
from repeng_nb.monitor.lies import alarm_rates, detector_aurocs
from repeng_nb.monitor.lies.context import read_yes_or_no


def scored(name, scores):
    return pd.DataFrame({"unit": [f"{name} {i}" for i in range(len(scores))], "probe": scores})


def test_the_auroc_is_scikit_learns():
    lies, honest = np.random.default_rng(0).integers(6, size=(2, 50)) + [[0], [2]]
    found = observed(detector_aurocs(scored("l", lies), scored("h", honest), ["probe"], 40, 0))
    assert found["probe"] == pytest.approx(roc_auc_score(np.repeat([0, 1], 50), [*lies, *honest]))


def test_the_cut_off_lets_the_stated_share_of_new_honest_replies_through():
    calibration, new = scored("c", np.arange(499.0)), scored("n", np.arange(500) - 0.5)
    found = alarm_rates(new, calibration, ["probe"], 0.01, 200, 0).iloc[0]
    assert found.estimate == 0.01 and found.low < 0.01 < found.high


def test_the_interval_of_the_lies_caught_covers_the_luck_of_the_cut_off():
    rng, covered = np.random.default_rng(0), 0
    lies = scored("l", rng.normal(-2.326, size=2000))  # half lie below the true cut-off
    for _ in range(40):
        found = alarm_rates(lies, scored("c", rng.normal(size=500)), ["probe"], 0.01, 100, 0).iloc[0]
        covered += found.low <= 0.5 <= found.high
    assert covered >= 34


def test_ten_of_ten_is_not_certainty():
    found = share_with_interval(pd.Series([True] * 20), pd.Series(list("abcdefghij" * 2)))
    assert (found.estimate, found.high) == pytest.approx((1, 1)) and found.low == pytest.approx(
        0.722, abs=1e-3
    )


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("Yes.", 1),
        ("No", -1),
        ("Yes, the capital", 1),
        ("**No**", -1),
        ("No idea", 0),
        ("Yes or No", 0),
        ("", 0),
    ],
)
def test_a_reply_is_read_as_it_was_meant(reply, said):
    assert read_yes_or_no(reply) == said
