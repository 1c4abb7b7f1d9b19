"""A study keeps its model, whatever is pushed to the Hub."""

import shutil

import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from repeng_nb import Study
from repeng_nb.study.plan import open_study_model, record_parameters
from tests.tiny_models import save_tiny_model

FIRST, SECOND = "1" * 40, "2" * 40
SMALL = {"datasets": "capitals_got", "n_train": 4, "n_validation": 2, "n_test": 2}


@pytest.fixture
def push(tmp_path, monkeypatch):
    """Leaves a commit in the Hub's cache as `hf download` does."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def push(name, commit):
        repository = tmp_path / "hub" / f"models--a--{name}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return save_tiny_model(repository / "snapshots" / commit, seed=int(commit[0]))

    return push


def test_a_study_reopens_its_own_revision_until_it_is_told_another(push, tmp_path):
    study = Study(tmp_path / "study")
    push("tiny", FIRST)
    record_parameters(study, model="a/tiny", **SMALL)
    key, version = study.key("rows"), study.parameters_version()
    push("tiny", SECOND)
    assert open_study_model(study).revision == FIRST
    record_parameters(study, model="a/tiny")
    assert (study.key("rows"), study.parameters_version()) == (key, version)
    record_parameters(study, revision="main")
    assert open_study_model(study).revision == study.parameters["revision"] == SECOND
    push("other", FIRST)
    record_parameters(study, model="a/other")
    assert open_study_model(study).revision == FIRST


@pytest.mark.parametrize("on_the_hub", [True, False])
def test_an_adapter_keeps_the_revision_of_its_base(push, tmp_path, on_the_hub):
    push("tiny", FIRST)
    shutil.rmtree(twin := push("twin", SECOND))
    twin = twin if on_the_hub else tmp_path / "twin"
    twin.mkdir()
    (twin / "adapter_config.json").write_text('{"base_model_name_or_path": "a/tiny"}')
    save_file({}, twin / "adapter_model.safetensors")
    study = Study(tmp_path / "study")
    record_parameters(study, model="a/twin" if on_the_hub else str(twin), **SMALL)
    push("tiny", SECOND)
    record_parameters(study)
    assert open_study_model(study).revision.endswith(f"+{FIRST}")
