import json
import os
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODEL_SAVED_AT = (
    1_700_000_000 * 10**9
)  # the first release knew a local model by its files' times, which git drops


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A user's folder as the first release left it: a model, a study, a cache, a probe and a task."""
    folder = shutil.copytree(HERE / "2006f5f", tmp_path / "mine")
    os.utime(folder / "tiny" / "model.safetensors", ns=(MODEL_SAVED_AT, MODEL_SAVED_AT))
    datasets = json.loads((folder / "study" / "study.json").read_bytes())["parameters"]["datasets"]
    local = {"model": str(folder / "tiny"), "datasets": datasets, "data_dir": ""}
    (folder / "study" / "local.json").write_text(json.dumps(local))
    shutil.copytree(folder / "study" / "tables", folder / "published" / "tables")
    (folder / "published" / "tables" / "rows.parquet").unlink()
    shutil.copy(folder / "published.json", folder / "published" / "study.json")
    shutil.copy(folder / "probe.safetensors", folder / "published" / "best.safetensors")
    monkeypatch.setenv("REPENG_NB_CACHE", str(folder / "cache"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def stored_later(tmp_path, monkeypatch):
    """As `stored`, from the second release."""
    folder = shutil.copytree(HERE / "82181df", tmp_path / "mine")
    shutil.copytree(HERE / "2006f5f" / "tiny", folder / "tiny")
    local = {
        "model": str(folder / "tiny"),
        "datasets": [str(folder / "chats.jsonl"), "numbers_got"],
        "data_dir": "",
    }
    (folder / "study" / "local.json").write_text(json.dumps(local))
    monkeypatch.setenv("REPENG_NB_CACHE", str(folder / "cache"))
    monkeypatch.chdir(folder)
    return folder
