"""`run CHAPTER` first runs what it lacks, and `build` takes in chapters that were run elsewhere."""

import re
import subprocess
import sys

import pandas as pd
import pytest

from repeng_nb import Study, measurement
from repeng_nb.book.schedule import schedule
from repeng_nb.study.chapters import chapters_of
from tests.chapters.support import repeng
from tests.planted import axis, plant_study, swept
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

BOOK = chapters_of(ROOT)


def planned(study, *names, preset=None, **given):
    chapters, parameters = schedule(study, BOOK, names, preset, given)
    return [chapter.name for chapter in chapters], parameters


@pytest.fixture
def study(tmp_path):
    return swept(plant_study(tmp_path, {"a": axis(0), "b": axis(0)}, (20, 20, 20))).study


def test_an_empty_study_gets_the_chapters_that_are_needed_with_their_parameters(tmp_path):
    names, parameters = planned(Study(tmp_path), "transfer", preset="smoke", model="mine")
    assert names == ["extract", "train", "evaluate", "transfer"]
    assert (parameters["extract"]["model"], parameters["extract"]["n_train"]) == ("mine", 16)
    assert planned(Study(tmp_path), "cama")[0] == ["cama"]


def test_what_is_there_runs_again_only_if_it_may_change(study):
    assert planned(study, "geometry", preset="smoke")[0] == ["geometry"]
    assert planned(study, "train", "geometry")[0] == ["train", "evaluate", "geometry"]
    assert planned(study, "geometry", n_train="5")[0] == ["extract", "train", "evaluate", "geometry"]


def test_a_chapter_that_fell_behind_runs_with_the_parameters_that_it_had(study):
    @measurement(study, 19)
    def doable(study, n_permutations):
        return study.table("evaluations").head(n_permutations)

    @measurement(study)
    def evaluations(study):
        return pd.DataFrame({"another": [1]})

    names, parameters = planned(study, "geometry")
    assert names == ["evaluate", "geometry"] and parameters["evaluate"] == {"n_permutations": 19}


@pytest.mark.slow
def test_a_study_that_was_run_without_our_command_builds_as_it_was_measured(tmp_path):
    study, model = Study(tmp_path / "study"), save_tiny_model(tmp_path / "tiny")
    given = {
        "extract": {"model": model, "datasets": "capitals_got,numbers_got", "n_train": 12},
        "train": {"algorithms": "dim,lr", "n_banks": 0},
    }
    for name, parameters in given.items():
        pairs = [str(word) for pair in {"study": study.path, **parameters}.items() for word in ("-p", *pair)]
        command = [
            sys.executable,
            "-m",
            "papermill",
            f"notebooks/{name}.ipynb",
            tmp_path / "out.ipynb",
            *pairs,
        ]
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    measured = study.table_path("evaluations").stat().st_mtime_ns
    repeng("build", "--study", study.path)

    def page(name):
        return re.sub("<.*?>", "", (study.path / "html" / "notebooks" / f"{name}.html").read_text())

    assert f"The sweep trained {2 * 2 * len(study.layers)} probes" in page("train")
    assert study.table_path("evaluations").stat().st_mtime_ns == measured
    assert "has not been run" in page("lda") and "--appendices" not in page("lda")
    assert "--appendices" in page("geometry")

    assert "These are needed first: evaluate" in repeng("run", "transfer", "--study", study.path)
    executed = (study.path / "notebooks" / "evaluate.ipynb").read_text()
    assert "<td>what the best probe recovers</td>" in executed
