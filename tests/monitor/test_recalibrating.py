"""Fitting an exported probe's probabilities to a user's rows."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from repeng_nb import TruthMonitor, load_model
from repeng_nb.cli import main
from repeng_nb.errors import UserError
from repeng_nb.monitor.calibration import recalibrated
from repeng_nb.monitor.probe_file import ProbeFile
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

CARD = ProbeFile.read(ROOT / "data" / "studies" / "smollm2-135m" / "best.safetensors").card
LABELS = np.arange(400) % 2 == 0


def test_scores_that_have_shifted_get_the_planted_probabilities_back():
    scores = 50 + LABELS + np.random.default_rng(0).normal(0, 0.5, len(LABELS))
    card = recalibrated(CARD, scores, LABELS, "mine")
    assert card.calibration(np.array([50, 50.5, 51])) == pytest.approx([0.12, 0.5, 0.88], abs=0.06)
    assert card.files[0].lone_accuracy == pytest.approx(0.84, abs=0.04) and not card.test + card.weaknesses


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


def test_the_command_keeps_the_scores_and_moves_the_cut_off_to_the_users_rows(tmp_path):
    folder, old, new = save_tiny_model(tmp_path / "tiny"), tmp_path / "old", tmp_path / "new"
    probe = ProbeFile(CARD.model_copy(update={"layers": [1]}), np.ones((1, 32)))
    probe.write(old)
    texts = [f"Text {'x' * n}{n}" for n in range(20)]
    scores = TruthMonitor(probe, load_model(folder, CARD.model.dtype), fine_tuned=True).score(texts)
    labels = scores > np.median(scores)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "mine.csv", index=False)
    command = ["recalibrate", old, new, "--input", tmp_path / "mine.csv", "--model", folder, "--fine-tuned"]
    assert "AUROC is 1.00" in CliRunner().invoke(main, list(map(str, command))).output
    monitor = TruthMonitor.load(new, folder, fine_tuned=True)
    assert monitor.score(texts) == pytest.approx(scores, abs=1e-3)
    assert ((monitor.probability(texts) > 0.5) == labels).mean() >= 0.9
    assert "exists" in CliRunner().invoke(main, list(map(str, command))).output
