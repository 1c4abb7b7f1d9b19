"""The `smoke` preset, with a real model, through real papermill and a real Jupyter Book build."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from repeng_nb import Study
from repeng_nb.study.chapters import chapters_of, copy_book
from tests.book.manual import follow_the_manual
from tests.chapters.support import repeng, run_here, said
from tests.support import ROOT

CHAPTERS = chapters_of(ROOT)
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    study = tmp_path_factory.mktemp("smoke") / "my study"
    repeng("run", "--study", study, "--preset", "smoke", "--appendices")
    repeng("build", "--study", study)
    return study


@pytest.fixture
def own_book(tmp_path):
    copy_book(tmp_path)
    return tmp_path


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_chapter_becomes_a_page_that_names_its_model_and_nothing_of_this_machine(smoke, chapter):
    assert not any(cell.get("outputs") for cell in CHAPTERS[chapter].notebook.cells)
    assert "SmolLM2-135M-Instruct" in said(smoke, chapter)
    assert "⚠" not in said(smoke, chapter)
    page = (smoke / "html" / "notebooks" / f"{chapter}.html").read_text()
    source = (smoke / "html" / "_sources" / "notebooks" / f"{chapter}.ipynb").read_text()
    assert "<img alt=" in page and 'alt="../_images' not in page
    assert not any(
        text in page + source for text in [str(smoke), str(ROOT), "injected-parameters", "Extracting"]
    )


def test_what_a_chapter_names_covers_all_that_its_measurements_were_seen_to_read(smoke):
    study = Study(smoke)
    for_files = {"own_errors"}
    assert {table for chapter in CHAPTERS.values() for table in chapter.tables} - for_files == {
        path.stem for path in (smoke / "tables").iterdir()
    }
    for chapter in CHAPTERS.values():
        records = [study.record(table) for table in chapter.tables if table not in for_files]
        read = {need for record in records for need in record.needs}
        banks = ["null_banks"] if "evaluations" in chapter.needs else []  # `train` makes the two together
        assert read <= {"rows", *chapter.tables, *chapter.reads, *banks}, chapter.name
        assert "unrepeatable" not in [record.call for record in records if not record.not_shown]


def test_a_second_run_extracts_and_measures_nothing(smoke):
    before = {path: path.stat().st_mtime_ns for path in (smoke / "tables").iterdir() if path.stem != "rows"}
    chapters = ["extract", "train", "evaluate", "better"]
    command = ["run", *chapters, "--study", smoke, "--preset", "smoke"]
    assert "Up to date: extract, train, evaluate, better" in repeng(*command)
    for chapter in chapters:
        (smoke / "notebooks" / f"{chapter}.ipynb").unlink()
    assert "Extracted 0 rows" in repeng(*command)
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_plain_papermill_evaluates_with_no_model_and_no_activations(smoke, tmp_path):
    command = [sys.executable, "-m", "papermill", "notebooks/evaluate.ipynb", tmp_path / "out.ipynb"]
    empty = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "REPENG_NB_CACHE": str(tmp_path)}
    copy = shutil.copytree(smoke, tmp_path / "copy", ignore=shutil.ignore_patterns("html"))
    arguments = ["-p", "study", copy, "-p", "protocol", "post", "-p", "min_depth", "0.5"]
    subprocess.run(command + arguments, cwd=ROOT, env=empty, check=True, capture_output=True)
    assert Study(copy).record("generalisation").parameters["min_depth"] == 0.5
    assert "has changed since the `evaluate` chapter ran" in repeng("build", "--study", copy, succeeds=False)


def test_offline_a_finished_study_asks_for_no_model_and_no_dataset(smoke, tmp_path, monkeypatch):
    copy = shutil.copytree(smoke, tmp_path / "copy", ignore=shutil.ignore_patterns("html"))
    for name, value in {"HF_HOME": tmp_path, "HF_HUB_OFFLINE": 1, "REPENG_NB_CACHE": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    repeng("run", "truthfulqa", "cama", "cama_probes", "--study", copy, "--preset", "smoke")
    chapters = ["truthfulqa", "cama", "cama_probes"]
    assert all(said(copy, chapter) == said(smoke, chapter) for chapter in chapters)


def test_a_chapter_edited_after_it_ran_is_refused(smoke, own_book):
    chapter = own_book / "notebooks" / "lda.ipynb"
    chapter.write_text(chapter.read_text().replace("0.525", "0.6"))
    assert "`lda` chapter was edited after it ran" in repeng(
        "build", "--study", smoke, cwd=own_book, succeeds=False
    )


def test_publishing_keeps_the_tables_and_drops_texts_and_paths(smoke, own_book):
    repeng("publish", "--study", smoke, "tiny", cwd=own_book)
    published = own_book / "data" / "studies" / "tiny"
    assert {path.name for path in published.iterdir()} == {"study.json", "tables", "best.safetensors"}
    assert not (published / "tables" / "rows.parquet").exists()
    assert Study(published).table("evaluations").equals(Study(smoke).table("evaluations"))
    manifest = (published / "study.json").read_text()
    assert "--preset smoke" in json.loads(manifest)["published"]["command"]
    assert str(smoke.parent) not in manifest and f'"{socket.gethostname()}"' not in manifest
    refusal = repeng("run", "evaluate", "--study", published, "-p", "bar", 0.5, cwd=own_book, succeeds=False)
    assert "bar = 0.8, not 0.5" in refusal and "--preset smoke" in refusal
    assert {path.name for path in published.iterdir()} == {"study.json", "tables", "best.safetensors"}


def test_a_published_study_says_what_the_original_did(smoke, own_book, monkeypatch):
    repeng("publish", "--study", smoke, "tiny", cwd=own_book)
    monkeypatch.setenv("REPENG_NB_CACHE", str(own_book / "empty"))
    published = Study(own_book / "data" / "studies" / "tiny")
    recorded = published.manifest["published"]["chapters"]
    assert recorded.keys() == CHAPTERS.keys() - {"extract"}
    for chapter, parameters in recorded.items():
        in_a_kernel = said(smoke, chapter).replace("> ⚠ **Not shown:**", "⚠ Not shown:")
        assert run_here(chapter, published, **parameters) == in_a_kernel


def test_the_commands_of_the_manual_work(smoke, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow_the_manual(smoke, tmp_path)
