"""What users stored with the first release opens whole."""

import re

import pandas as pd
import pytest

import repeng_nb as rn
from repeng_nb import cama
from repeng_nb.monitor.exporting import probe_path
from repeng_nb.study.plan import extract_activations, record_parameters


@pytest.mark.parametrize("folder", ["study", "published"])
def test_a_study_gives_every_table_and_its_probe(stored, folder):
    study, files = rn.Study(folder), list((stored / folder / "tables").iterdir())
    assert len(files) > 60
    for file in files:
        expected = pd.read_parquet(file)
        pd.testing.assert_frame_equal(study.table(file.stem)[expected.columns], expected)
    assert probe_path(study).read_bytes() == (stored / "probe.safetensors").read_bytes()


@pytest.mark.parametrize("name", ["study", "another"])
def test_the_cache_serves_its_own_study_and_a_new_one(stored, name, capsys):
    study = rn.Study(name)
    if name == "another":
        record_parameters(study, **rn.Study("study").parameters)
    extract_activations(study)
    assert "Extracted 0 rows" in capsys.readouterr().err
    expected = rn.extract(rn.load_model("tiny", "float32"), study.rows.text, [2])[:, 0]
    assert study.activations(study.rows, 2) == pytest.approx(expected, abs=1e-4 * float(abs(expected).max()))


@pytest.mark.parametrize("open_model", [str, rn.load_model])
def test_a_probe_gives_the_scores_that_it_gave(stored, open_model):
    model = open_model("tiny") if open_model is str else open_model("tiny", "float32")
    scores = rn.TruthMonitor.load("probe.safetensors", model).score(["Paris is in France.", "Two is odd."])
    assert scores == pytest.approx([-5.975135, -2.446709], abs=1e-3)


def test_a_task_has_the_registration_and_the_verdict_that_it_had(stored):
    def larger(prompts):
        return [str(max(map(int, re.findall(r"\d+", prompt)[-2:]))) for prompt in prompts]

    report = cama.evaluate(larger, cama.load_task("larger.yml"))
    assert (report.hash, report.verdict, len(report.audit)) == ("98de98994a7d0381", "able", 66)
