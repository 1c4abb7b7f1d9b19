"""Calibration and alarms, where the right values are known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

from repeng_nb import Study, UserError
from repeng_nb.monitor import ProbeFile, alarm_cutoff, load_examples, make_file, platt, probe_path
from repeng_nb.monitor.examples import calibration_datasets
from tests.monitor.support import invoke, monitored
from tests.planted import axis, plant_study
from tests.tiny_models import save_tiny_model


@pytest.mark.parametrize("separation", [0.7, 50])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_platt_agrees_with_scikit_learn_at_any_scale(separation, scale):
    labels = np.arange(200) % 4 == 0
    points = (np.random.default_rng(0).normal(size=200) + separation * labels)[:, None]
    classifier = RidgeClassifier().fit(points, labels)
    expected = (
        CalibratedClassifierCV(FrozenEstimator(classifier)).fit(points, labels).predict_proba(points)[:, 1]
    )
    scores = scale * (classifier.decision_function(points) + 300)
    slope, offset = platt(scores, labels)
    assert 1 / (1 + np.exp(-slope * scores - offset)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("scores", [[1.0, 2, 3, 4], [0.1, 0.1, 0.1, 0.1]])
def test_a_probe_that_is_upside_down_or_constant_gets_a_flat_calibration(scores):
    assert platt(np.array(scores), np.array([True, True, False, False])) == (0, 0)


@pytest.mark.parametrize(("n", "expected"), [(98, np.nan), (99, 0.01), (250, 2 / 251), (999, 0.01)])
def test_the_cutoff_gives_the_rate_that_it_promises(n, expected):
    uniform = np.random.default_rng(0).random((4000, n))  # so a cut-off is its own false-positive rate
    assert np.mean([alarm_cutoff(scores, 0.01) for scores in uniform]) == pytest.approx(
        expected, rel=0.06, nan_ok=True
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny", n_layers=4, hidden_size=32)


@pytest.mark.slow
def test_a_planted_direction_is_calibrated_and_has_the_recall_that_theory_gives(model, tmp_path, monkeypatch):
    directions = dict.fromkeys("abc", axis(0, 32, length=1.5))
    study = plant_study(tmp_path / "study", directions, (400, 600, 600), choices={"c": 1}, model=model)
    said = monitored(study)
    card = ProbeFile.read(probe_path(study)).card
    counts = pd.DataFrame(map(dict, card.alarm.test)).sum()
    assert counts.caught / counts.n_false == pytest.approx(norm.cdf(3 - norm.ppf(0.95)), abs=0.03)
    assert counts.false_alarms / counts.n_true == pytest.approx(0.05, abs=0.02)
    assert str(card.alarm) in said and "better than the best rival, bag of words" in said
    test = study.table("monitor_scores").query("split == 'test'")
    probability = card.calibration(test.score)
    by_bin = test.label.groupby(pd.qcut(probability, 8), observed=True).mean()
    assert by_bin.tolist() == pytest.approx(
        np.sort(probability)[: len(test) // 8 * 8].reshape(8, -1).mean(axis=1), abs=0.06
    )
    assert study.table("best_probe").lone_accuracy.tolist() == pytest.approx([norm.cdf(1.5)] * 3, abs=0.03)

    probe, rows, cards = load_examples(study).train(study), study.rows, {}
    for split in ["none", "train", "validation", "test"]:
        monkeypatch.setattr(Study, "rows", rows.assign(label=rows.label ^ (rows.split == split)))
        cards[split] = make_file(study, probe, load_examples(study, "a"), 0.05).card
    assert [split for split, card in cards.items() if card.alarm.cutoff != cards["none"].alarm.cutoff] == [
        "validation"
    ]
    assert [split for split, card in cards.items() if card.calibration != cards["none"].calibration] == [
        "validation"
    ]
    assert cards["test"].test[0].accuracy == pytest.approx(1 - cards["none"].test[0].accuracy)


@pytest.mark.parametrize("names", ["a", "ab"])
@pytest.mark.slow
def test_a_study_of_noise_gets_an_honest_page(model, tmp_path, names):
    study = plant_study(
        tmp_path / "study", dict.fromkeys(names, np.zeros(32)), (30, 8, 30), noise=0.0, model=model
    )
    said = monitored(study)
    assert "it is of no use" in said and "**It has no cut-off.**" in said
    for text in [said, invoke("export", "--study", study.path, tmp_path / "probe").output]:
        assert f"needs at least 19 true rows that trained nothing, and there are {8 * len(names)}." in text
    assert not re.search(r"\b(nan|NaN|inf|None)\b", said)


def test_calibration_prefers_ones_own_files_and_then_bare_statements(tmp_path):
    def picked(wish, **families):
        directions = dict.fromkeys([*"abc", "misconceptions"], axis(0))
        return calibration_datasets(plant_study(tmp_path, directions, (4, 4, 4), families=families), wish)

    assert picked("auto", b="GoT", c="own") == ["c"]
    assert picked("auto", b="GoT") == ["b"]
    assert picked("auto") == ["a", "b", "c"]
    assert picked("a,c", b="GoT") == ["a", "c"]
    with pytest.raises(UserError, match="Unknown dataset to calibrate on 'misconceptions'"):
        picked("misconceptions")
