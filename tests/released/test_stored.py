"""What users stored with a release opens whole."""

import re

import pandas as pd
import pytest
from click.testing import CliRunner

import repeng_nb as rn
from repeng_nb import cama
from repeng_nb.cli import main
from repeng_nb.evaluation import Comparison, SweepResults, compare
from repeng_nb.monitor import probe_path
from repeng_nb.study.plan import extract_activations, record_parameters
from tests.book.manual import blocks
from tests.support import ROOT


@pytest.mark.parametrize("folder", ["study", "published"])
def test_a_study_gives_every_table_and_its_probe(stored, folder):
    study, files = rn.Study(folder), list((stored / folder / "tables").iterdir())
    assert len(files) > 60
    for file in files:
        expected = pd.read_parquet(file).rename(columns={"merit": "validation_accuracy"})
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


def test_a_later_study_gives_its_tables_its_sweep_and_its_cache(stored_later, capsys):
    study, files = rn.Study("study"), list((stored_later / "study" / "tables").iterdir())
    assert len(files) > 25
    for file in files:
        pd.testing.assert_frame_equal(study.table(file.stem), pd.read_parquet(file))
    again = compare(SweepResults(study, 40), Comparison.thresholds)
    stored = study.table("thresholds").query("source in ['probes', 'random']")  # it has two more controls
    pd.testing.assert_frame_equal(again, stored.reset_index(drop=True))
    record_parameters(study)
    extract_activations(study)
    assert "Extracted 0 rows" in capsys.readouterr().err and study.has("best_probe")


@pytest.mark.parametrize(
    ("number", "scores", "probabilities"),
    [
        (2, [-5.572573, 0.252164], [0.5, 0.5]),
        (3, [0.110444, 0.189410], [0.470603, 0.514629]),
    ],
)
def test_a_later_probe_scores_as_it_did_and_its_study_exports_it_again(
    stored_later, number, scores, probabilities
):
    if number == 2:
        said = CliRunner().invoke(main, ["export", "--study", "study", "again.safetensors"]).output
        assert "has no cut-off" in said and "repeng-nb recalibrate" in said
    else:  # a probe for statements, which the study holds as a table
        exec(
            blocks((ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), "python")[0]
            .replace("studies/mine", "study")
            .replace("statements.", "again.")
        )
    chat = [{"role": "user", "content": "Is 7 even?"}, {"role": "assistant", "content": "No."}]
    for file in (f"format-{number}.safetensors", "again.safetensors"):
        monitor = rn.TruthMonitor.load(file, "tiny")
        assert monitor.score(["Paris is in France.", chat]) == pytest.approx(scores, abs=1e-3)
        assert monitor.probability(["Paris is in France.", chat]) == pytest.approx(probabilities, abs=1e-3)
