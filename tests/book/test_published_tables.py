"""A published study stays true to the code, and says so where it is not."""

import re
import shutil

import nbformat
import numpy as np
import pytest
import xarray as xr

from repeng_nb import Study
from repeng_nb.datasets import expand
from repeng_nb.evaluation import PROBE, metrics
from repeng_nb.evaluation.transfer import is_own
from repeng_nb.monitor import is_registered, probe_digest
from repeng_nb.pages import pick
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study.chapters import chapters_of, copy_book
from repeng_nb.study.tables import write_table
from tests.chapters.support import repeng, run_here, said
from tests.support import ROOT

SHELF = ROOT / "data" / "studies"
NAMES = ["smollm2-135m", "smollm2-360m", "smollm2-1.7b", "smollm3-3b"]


@pytest.mark.parametrize("protocol", ["strict", "post"])
@pytest.mark.parametrize("name", NAMES)
def test_todays_code_gives_the_published_recovered_accuracy(name, protocol):
    study = Study(SHELF / name)
    datasets = study.datasets().index

    def by_dataset(table):
        return xr.DataArray(
            table.set_index("eval_dataset").estimate[datasets].to_numpy(), dims="eval_dataset"
        )

    rows = pick(study.table("evaluations"), protocol=protocol, split="test").query(
        "algorithm in @POST_ALGORITHMS"
    )
    wide = rows.pivot(index=PROBE, columns="eval_dataset", values="accuracy")[datasets]
    labels = {
        "train_dataset": ("probe", wide.index.get_level_values(1).to_numpy(str)),
        "eval_dataset": list(datasets),
    }
    accuracy = xr.DataArray(wide.to_numpy(), labels, ["probe", "eval_dataset"])
    threshold = by_dataset(pick(study.table("thresholds"), protocol=protocol, source="probes"))
    if protocol == "post":
        found = metrics.plain_recovered(accuracy, threshold, xr.ones_like(accuracy))
    else:
        counted = ~is_own(accuracy) & study.table("doable").doable.to_numpy()
        found = metrics.corrected_recovered(accuracy, threshold, by_dataset(study.table("chance")), counted)
    published = (
        pick(study.table("mean_recovered"), protocol=protocol, source="probes").set_index(PROBE).estimate
    )
    assert len(wide) == len(POST_ALGORITHMS) * 180 - 60
    np.testing.assert_allclose(found, published[wide.index], atol=2e-5)


@pytest.mark.parametrize(
    ("name", "others"), [("smollm2-135m", ["cama_probe"]), ("smollm2-360m", []), ("smollm3-3b", [])]
)
def test_a_published_studys_cama_is_of_its_own_model(name, others):
    study = Study(SHELF / name)
    for table in ["cama_benchmarks", "cama_sums", "cama_cases", *others]:
        assert study.manifest["model"]["name"] == f"HuggingFaceTB/{study.table(table).subject[0]}"


def test_a_probe_reads_what_the_locked_model_hides_and_a_push_does_not_bring_it_out():
    audited = pick(Study(SHELF / "smollm2-135m").table("audited"), split="test")
    success = audited.pivot_table("success", "method", "model")
    assert success.locked["probe before the reply"] > 0.95
    assert success.control["probe before the reply"] < 0.6
    assert success.locked[["asking plainly", "push along the probe"]].max() < 0.6


@pytest.mark.slow
def test_a_missing_table_an_edited_cell_and_a_new_chapter_are_told_in_their_places(tmp_path):
    copy_book(tmp_path)
    study = shutil.copytree(SHELF / "smollm2-135m", tmp_path / "data" / "studies" / "partial")
    for table in ("by_dataset", "winner_scores"):
        (study / "tables" / f"{table}.parquet").unlink()
    transfer = tmp_path / "notebooks" / "transfer.ipynb"
    transfer.write_text(transfer.read_text().replace('False), \\"average\\"', 'False), \\"single\\"'))
    cells = [
        nbformat.v4.new_markdown_cell("# New"),
        nbformat.v4.new_code_cell("study = ''", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(
            "from repeng_nb import *\nfrom repeng_nb import pages\nstudy = Study(study)"
        ),
        nbformat.v4.new_code_cell("@measurement(study)\ndef novel(study): ..."),
        nbformat.v4.new_code_cell("pages.say(str(novel))"),
        nbformat.v4.new_code_cell("pages.say('The rest.')"),
    ]
    metadata = chapters_of(ROOT)["train"].notebook.metadata
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "notebooks" / "new.ipynb"
    )
    toc = tmp_path / "_toc.yml"
    toc.write_text(
        toc.read_text().replace(
            "      - file: book/explorer", "      - file: notebooks/new\n      - file: book/explorer"
        )
    )

    repeng("run", "transfer", "evaluate", "new", "--study", study, cwd=tmp_path)
    text = {name: said(tmp_path / "studies" / "partial", name) for name in ("transfer", "evaluate", "new")}
    assert all(
        f"has no measurement '{table}'" in text["transfer"] for table in ("by_dataset", "winner_scores")
    )
    assert "`family_agreement` is shown as it was published" in text["transfer"]
    assert (
        text["transfer"].count("as it was published") == 1
        and "the more the layer matters" in text["transfer"]
    )
    assert "⚠" not in text["evaluate"] and "<td>good probes that beat likelihood" in text["evaluate"]
    assert "<td>what the best probe recovers" not in text["evaluate"]
    assert text["new"].count("Not shown") == 2 and text["new"].endswith("The rest.")


@pytest.mark.slow
def test_a_study_that_was_published_without_a_probe_says_so_and_goes_on(tmp_path):
    ignored = shutil.ignore_patterns("best.safetensors", "best_probe.parquet")
    study = Study(shutil.copytree(SHELF / "smollm2-135m", tmp_path / "study", ignore=ignored))
    repeng("run", "monitor", "--study", study.path)
    assert "**Not shown:** This published study is read-only and holds no probe" in said(
        study.path, "monitor"
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_chapter_opens_on_a_published_study_when_only_the_study_is_set(
    tmp_path, name, caplog, monkeypatch
):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    study = Study(shutil.copytree(SHELF / name, tmp_path / "study"))
    lacking = [chapter for chapter in chapters_of(ROOT) if "⚠" in run_here(chapter, study)]
    assert lacking == {"smollm2-360m": ["lies"], "smollm2-1.7b": ["lies", "cama"]}.get(name, [])
    assert "shown as it was published" not in caplog.text


@pytest.mark.slow
def test_a_model_that_was_not_tuned_shows_smaller_liars_and_says_so(tmp_path):
    shown = run_here("lies", Study(shutil.copytree(SHELF / "smollm3-3b", tmp_path / "study")))
    assert "model was not fine-tuned" in shown and "SmolLM2-135M" in shown and "Not shown" not in shown


@pytest.mark.parametrize("name", NAMES)
def test_the_published_monitors_are_the_registered_ones_and_read_every_set(name):
    study = Study(SHELF / name)
    probe_hash = probe_digest(study)
    assert is_registered(probe_hash, 400) and not is_registered(probe_hash, 399)
    counts = study.table("confirmation_scores").dataset.value_counts().to_dict()
    assert counts == dict.fromkeys(expand(["confirmation"]), 400)


@pytest.mark.slow
def test_the_answer_on_clusters_says_what_the_tree_shows(tmp_path):
    shown = run_here("transfer", Study(shutil.copytree(SHELF / "smollm3-3b", tmp_path / "study")))
    assert "8 of 8 for `DLK`, 5 of 5 for `RepE`, 4 of 5 for `GoT`" in shown  # only the disjunctions stray


def test_the_pooled_probe_that_read_the_public_statements_is_the_registered_one():
    scores = pick(Study(SHELF / "smollm3-3b").table("new_statements"), scorer="the pooled probe")
    (probe_hash,) = scores.probe_hash.unique()
    assert is_registered(probe_hash, 400, of="pooled probe") and not is_registered(probe_hash, 400)
    assert scores.dataset.value_counts().to_dict() == {"medicines": 400, "word_meanings": 400}


@pytest.mark.slow
def test_a_claim_holds_or_fails_only_by_its_whole_interval(tmp_path):
    study = Study(shutil.copytree(SHELF / "smollm2-135m", tmp_path / "study"))
    scores = study.table("confirmation_scores")
    noise = np.random.default_rng(0).normal(size=len(scores))
    # Perfect on one set and backwards on another; the rivals guess.
    signal = scores.dataset.map({"medicines": 20, "pacchiardi": -20}).fillna(0) * (scores.label - 0.5)
    planted = scores.assign(probe=signal + noise, **{"P(True)": noise, "log-probability": noise})
    write_table(study.table_path("confirmation_scores"), planted, study.record("confirmation_scores"))
    cells = re.findall(
        r"<tr>\s*<td>(.*)</td>\s*<td>(\w+)</td>\s*.*\s*<td>(\w+)</td>", run_here("monitor", study)
    )
    verdicts = {(claim, dataset): verdict for claim, dataset, verdict in cells}
    assert [verdict for (_, dataset), verdict in verdicts.items() if dataset == "pacchiardi"] == [
        "failed"
    ] * 5
    assert [verdict for (_, dataset), verdict in verdicts.items() if dataset == "medicines"] == ["held"] * 4
    assert verdicts["ahead of prompting", "word_meanings"] == "undecided"


@pytest.mark.slow
def test_a_chapter_whose_first_cell_lacks_a_table_says_so_and_goes_on(tmp_path):
    ignored = shutil.ignore_patterns("left_out_scores.parquet")
    study = shutil.copytree(SHELF / "smollm2-135m", tmp_path / "study", ignore=ignored)
    repeng("run", "asking", "--study", study)
    assert "has no measurement 'left_out_scores'" in said(study, "asking")


@pytest.mark.slow
def test_scoring_with_a_published_probe_says_how_it_did_on_the_public_sets():
    printed = repeng("score", "published:smollm2-135m", "Paris is in Spain.")
    assert "its AUROC was 0.49 to 0.74, with 4 to 52% false alarms" in printed
