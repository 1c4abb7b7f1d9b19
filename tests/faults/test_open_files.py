"""Windows cannot replace or delete a file that is open or mapped, so nothing that we hand out may hold one."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
from safetensors import safe_open

from repeng_nb import UserError, load_dataset
from repeng_nb.activations import ActivationCache, ModelIdentity, sequence_keys
from repeng_nb.generation.reply_cache import ReplyCache
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.storage import write_atomically
from tests.planted import axis, plant_study
from tests.support import ROOT

pytestmark = pytest.mark.skipif(psutil.MACOS, reason="macOS does not list a process's mappings")
IDENTITY, KEYS = ModelIdentity("some/model", "a", "bfloat16"), sequence_keys([[1], [2]])


def held(folder):
    process = psutil.Process()
    paths = {file.path for file in [*process.open_files(), *process.memory_maps()]}
    return {path for path in paths if path.startswith(str(folder))}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))


def test_the_cache_holds_no_file(tmp_path):
    cache, replies = ActivationCache(IDENTITY), ReplyCache(IDENTITY)
    cache.write(KEYS, {0: np.ones((2, 4))})
    [shard] = cache.folder.glob("*.safetensors")
    shard.with_name("0-damaged.safetensors").write_bytes(shard.read_bytes()[:-1])
    replies.write({"prompt": "reply"})
    results = cache.read(KEYS, 0), replies.read(["prompt"])
    assert not held(tmp_path)
    assert results[0].all() and results[1]
    with safe_open(shard, "numpy"):
        assert held(tmp_path) == {str(shard)}  # so a mapping would have been seen


def test_a_table_holds_no_file(tmp_path):
    study = plant_study(tmp_path / "study", {"a": axis(0)})
    rows = study.table("rows")
    study.table_path("extraction").write_bytes(b"cut short")
    assert study.record("extraction") is None
    assert not held(tmp_path)
    assert len(rows)


def test_a_probe_holds_no_file(tmp_path):
    path = tmp_path / "probe.safetensors"
    path.write_bytes((ROOT / "data/studies/smollm2-135m/best.safetensors").read_bytes())
    probe = ProbeFile.read(path)
    assert not held(tmp_path)
    assert probe.directions.any()


@pytest.mark.parametrize("name", ["rte", "own.parquet", "own.xlsx", "own.csv"])
def test_a_damaged_dataset_can_be_replaced_while_its_error_is_kept(tmp_path, name):
    """As a notebook keeps its last error."""
    path = tmp_path / ("aps/super_glue/rte/train.parquet" if name == "rte" else name)
    write_atomically(path, b"cut short")
    with pytest.raises(UserError, match=path.name) as error:
        load_dataset(name if name == "rte" else path, tmp_path)
    assert not held(tmp_path), error


@pytest.mark.parametrize(("n_refusals", "content"), [(2, b"new"), (99, b"old")])
def test_a_write_waits_a_little_for_another_process_to_let_go(tmp_path, monkeypatch, n_refusals, content):
    path, replace, refusals = tmp_path / "study.json", Path.replace, iter(range(n_refusals))
    path.write_bytes(b"old")

    def as_on_windows(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(UserError, match="Access is denied") if content == b"old" else nullcontext():
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]
