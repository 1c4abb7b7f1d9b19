"""Calibration and alarms, where the right values are known."""

import re

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

from repeng_nb import Study, UserError
from repeng_nb.monitor import default_probe
from repeng_nb.monitor.calibration import alarm_cutoff, platt
from repeng_nb.monitor.exporting import FILE_NAME, calibration_datasets, write_probe
from repeng_nb.monitor.probe_file import ProbeFile
from tests.monitor.support import monitored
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


@pytest.mark.parametrize(("n", "expected"), [(19, 1 / 20), (99, 0.01), (250, 2 / 251), (999, 0.01)])
def test_the_cutoff_gives_the_rate_that_it_promises(n, expected):
    uniform = np.random.default_rng(0).random((4000, n))  # so a cut-off is its own false-positive rate
    assert np.mean([alarm_cutoff(scores, 0.01) for scores in uniform]) == pytest.approx(expected, rel=0.06)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny", n_layers=4, hidden_size=32)


@pytest.mark.slow
def test_a_planted_direction_is_calibrated_and_has_the_recall_that_theory_gives(model, tmp_path, monkeypatch):
    directions = dict.fromkeys("abc", axis(0, 32, length=1.5))
    study = plant_study(tmp_path / "study", directions, (400, 600, 600), choices={"c": 1}, model=model)
    said = monitored(study)
    alarms = study.table("alarms").set_index("rate").estimate
    assert alarms["recall"] == pytest.approx(norm.cdf(3 - norm.ppf(0.99)), abs=0.07)
    assert alarms["false positives"] == pytest.approx(0.01, abs=0.008)
    assert "no cut-off can aim lower" not in said
    bins = study.table("reliability")
    assert bins.true.tolist() == pytest.approx(bins.probability.tolist(), abs=0.06)
    assert bins.probability.min() < 0.01 and bins.probability.max() > 0.99
    assert study.table("best_probe").lone_accuracy.tolist() == pytest.approx([norm.cdf(1.5)] * 3, abs=0.03)

    probe, rows, cards = default_probe(study), study.rows, {}
    for split in ["none", "train", "validation", "test"]:
        monkeypatch.setattr(Study, "rows", rows.assign(label=rows.label ^ (rows.split == split)))
        write_probe(study, probe, ["a"], tmp_path)
        cards[split] = ProbeFile.read(tmp_path / FILE_NAME).card
    assert [split for split, card in cards.items() if card.calibration != cards["none"].calibration] == [
        "validation"
    ]
    assert cards["test"].test[0].accuracy == pytest.approx(1 - cards["none"].test[0].accuracy)


@pytest.mark.parametrize("names", ["a", "ab"])
@pytest.mark.slow
def test_a_study_of_noise_gets_an_honest_page(model, tmp_path, names):
    study = plant_study(
        tmp_path / "study", dict.fromkeys(names, np.zeros(32)), (30, 20, 30), noise=0.0, model=model
    )
    said = monitored(study)
    for warning in [
        "an arbitrary one",
        "the same probability",
        "can aim lower",
    ]:
        assert warning in said
    assert not re.search(r"\b(nan|NaN|inf|None)\b", said)
    assert study.table("alarms").high.min() > 0.05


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
