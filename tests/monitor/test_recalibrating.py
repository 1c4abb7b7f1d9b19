"""Setting an exported probe's cut-off, and fitting its probabilities, on a user's rows."""

import numpy as np
import pandas as pd
import pytest

from repeng_nb import TruthMonitor, load_model
from repeng_nb.errors import UserError
from repeng_nb.monitor import ProbeFile
from repeng_nb.monitor.calibration import recalibrated
from tests.monitor.support import RELEASED_CARD as CARD
from tests.monitor.support import any_probe, invoke
from tests.tiny_models import save_tiny_model

LABELS = np.arange(400) % 2 == 0


def test_scores_that_have_shifted_get_the_planted_probabilities_back():
    scores = 50 + LABELS + np.random.default_rng(0).normal(0, 0.5, len(LABELS))
    card = recalibrated(CARD, scores, LABELS, "mine")
    assert card.calibration(np.array([50, 50.5, 51])) == pytest.approx([0.12, 0.5, 0.88], abs=0.06)
    assert card.files[0].lone_accuracy == pytest.approx(0.84, abs=0.04) and not card.test + card.weaknesses
    assert card.alarm.n == 200 and card.alarm(scores[LABELS]).sum() == 9


@pytest.mark.parametrize(("rate", "cutoff"), [(None, 4), (0.2, 19)])
def test_true_rows_alone_set_the_cut_off_and_leave_the_probabilities(rate, cutoff):
    card = recalibrated(CARD, np.arange(99.0), np.ones(99, bool), "mine", rate)
    assert (card.alarm.cutoff, card.alarm.rate) == (cutoff, rate or 0.05)
    assert card.calibration == CARD.calibration and card.test == CARD.test


@pytest.mark.parametrize(
    ("n", "name"), [(20, "mine"), (400, CARD.train_datasets[0])], ids=["few", "trained on"]
)
def test_rows_that_cannot_set_a_cut_off_leave_none_and_refuse_a_rate_that_is_asked_for(n, name):
    earlier = recalibrated(CARD, 1.0 * LABELS, LABELS, "earlier")
    assert earlier.alarm and not recalibrated(earlier, 1.0 * LABELS[:n], LABELS[:n], name).alarm
    with pytest.raises(UserError, match=r"at least 19 true rows .* there are 10|was trained on"):
        recalibrated(CARD, 1.0 * LABELS[:n], LABELS[:n], name, 0.05)


def test_a_users_statements_are_not_the_built_in_ones():
    card = ProbeFile.read("published:smollm3-3b").card
    assert (
        "statements" in card.train_datasets
        and recalibrated(card, 1.0 * LABELS, LABELS, "statements").alarm.n == 200
    )


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        (-1.0 * LABELS, LABELS, "no calibration mends"),
        (1.0 * LABELS[:9], LABELS[:9], "there are 5 and 4"),
        (1.0 * LABELS, LABELS[:-1], "for each of the 400"),
        (1.0 * LABELS, LABELS.astype(str), "True or False"),
    ],
)
def test_rows_that_cannot_calibrate_are_refused(scores, labels, message):
    with pytest.raises(UserError, match=message):
        recalibrated(CARD, scores, labels, "mine")


@pytest.fixture
def tiny(tmp_path):
    folder, texts = save_tiny_model(tmp_path / "tiny"), [f"Text {'x' * n}{n}" for n in range(40)]
    any_probe().write(tmp_path / "old")
    scores = TruthMonitor(any_probe(), load_model(folder, CARD.model.dtype), fine_tuned=True).score(texts)
    options = ["--input", tmp_path / "mine.csv", "--model", folder, "--fine-tuned"]
    return texts, scores, ["recalibrate", tmp_path / "old", tmp_path / "new", *options]


def test_the_command_keeps_the_scores_and_passes_over_rows_with_no_label(tiny, tmp_path):
    texts, scores, command = tiny
    labels = scores > np.median(scores)
    pd.DataFrame({"text": [*texts, "Unknown"], "label": [*labels, None]}).to_csv(
        tmp_path / "mine.csv", index=False
    )
    said = invoke(*command).output
    assert "AUROC is 1.00" in said and "20 true rows and 20 false" in said
    monitor = TruthMonitor.load(tmp_path / "new", tmp_path / "tiny", fine_tuned=True)
    assert monitor.score(texts) == pytest.approx(scores, abs=1e-3)
    assert ((monitor.probability(texts) > 0.5) == labels).mean() >= 0.9
    assert monitor.alarm(np.array(texts)[~labels]).all()
    assert "exists" in invoke(*command, exit_code=1).output


def test_the_command_takes_a_log_with_no_labels_as_true(tiny, tmp_path):
    texts, scores, command = tiny
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "mine.csv", index=False)
    assert "at least 99 true rows" in invoke(*command, "--false-alarms", "0.01", exit_code=1).output
    assert "stay as they were" in invoke(*command, "--false-alarms", "0.25").output
    alarm = TruthMonitor.load(tmp_path / "new", tmp_path / "tiny", fine_tuned=True).card.alarm
    assert alarm.cutoff == pytest.approx(np.sort(scores)[9], abs=1e-3)
