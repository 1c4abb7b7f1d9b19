"""Real processes are killed, starved of disk and run side by side. All must end with an unharmed run's results."""

import json
import re
import shutil
import signal

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file, save_file

from repeng_nb import Study, UserError
from repeng_nb.cli import main
from tests.faults.work import PROCESSES, assert_same_results, start


def run(folder, model, exit_code=0, **faults):
    """Returns what the process printed."""
    process = start(folder / "study", folder / "cache", model, folder / "log", **faults)
    process.join()
    printed = (folder / "log").read_text()
    assert process.exitcode == exit_code, printed
    return printed


def counts(printed):
    return tuple(map(int, re.search(r"Extracted (\d+) rows; (\d+) were", printed).groups()))


def snapshot(folder, pattern="*"):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


@pytest.fixture(scope="module")
def unharmed(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unharmed")
    assert counts(run(folder, model)) == (160, 0)
    return folder


@pytest.mark.slow
def test_kill_9_during_extraction(model, unharmed, tmp_path):
    run(tmp_path, model, -signal.SIGKILL, killed_writing=("activations", 4))
    assert len(snapshot(tmp_path / "cache", "*.partial")) == 1
    computed, found = counts(run(tmp_path, model))
    assert computed and found and computed + found == 160
    assert_same_results(tmp_path / "study", unharmed / "study")


@pytest.mark.parametrize(("write", "layers_done"), [(("probes", 2), 1), (("tables", 2), 3)])
def test_kill_9_during_the_sweep(model, unharmed, tmp_path, write, layers_done):
    run(tmp_path, model, -signal.SIGKILL, killed_writing=write)
    with pytest.raises(UserError, match="Run the `train` chapter"):
        Study(tmp_path / "study").table("evaluations")
    finished = snapshot(tmp_path / "study", "layer-*")
    assert len(finished) == layers_done
    assert counts(run(tmp_path, model)) == (0, 160)
    assert finished.items() <= snapshot(tmp_path / "study", "layer-*").items()
    assert_same_results(tmp_path / "study", unharmed / "study")


@pytest.mark.parametrize("pattern", ["rows.parquet", "layer-*"])
def test_no_room_for_a_file(model, unharmed, tmp_path, pattern):
    """The system refuses a write half-way through the first file that is this large."""
    size = min(path.stat().st_size for path in unharmed.rglob(pattern))
    if pattern == "layer-*":
        shutil.copytree(unharmed / "cache", tmp_path / "cache")
    printed = run(tmp_path, model, 1, largest_file=size - 100)
    assert re.search(r"Cannot write .*: File too large. Finished work is kept", printed)
    assert not snapshot(tmp_path, "*.partial") and not snapshot(tmp_path, pattern)
    run(tmp_path, model)
    assert_same_results(tmp_path / "study", unharmed / "study")


def test_truncated_files_are_made_again_and_nothing_else_is(model, unharmed, tmp_path):
    shutil.copytree(unharmed, tmp_path, dirs_exist_ok=True)
    shards, layers = (sorted(snapshot(tmp_path / part, "*.safetensors")) for part in ("cache", "study"))
    for path in [shards[1], layers[1], tmp_path / "study" / "tables" / "evaluations.parquet"]:
        path.write_bytes(path.read_bytes()[:-50])
    whole = snapshot(tmp_path / "study", layers[0].name)
    computed, found = counts(run(tmp_path, model))
    assert 0 < computed < found and whole == snapshot(tmp_path / "study", layers[0].name)
    assert_same_results(tmp_path / "study", unharmed / "study")


@pytest.mark.parametrize("studies", ["ab", "aa"], ids=["a cache", "a study too"])
def test_two_runs_share(model, unharmed, tmp_path, studies):
    barrier, logs = PROCESSES.Barrier(2), [tmp_path / "first", tmp_path / "second"]
    processes = [
        start(tmp_path / study, tmp_path / "cache", model, log, barrier=barrier)
        for study, log in zip(studies, logs, strict=True)
    ]
    for process in processes:
        process.join()
    printed = "".join(log.read_text() for log in logs)
    assert [process.exitcode for process in processes] == [0, 0], printed
    assert printed.count("Extracted 160 rows") == 2 and printed.count("Sweeping.") == len(set(studies))
    for study in studies:
        assert_same_results(tmp_path / study, unharmed / "study")


def test_activations_that_are_not_finite_are_never_stored(model, tmp_path):
    broken = shutil.copytree(model, tmp_path / "broken")
    weights = load_file(model / "model.safetensors")
    weights["model.layers.1.mlp.down_proj.weight"][0, 0] = torch.inf
    save_file(weights, broken / "model.safetensors", {"format": "pt"})
    assert "infinite or NaN activations at layer 1" in run(tmp_path, broken, 1)
    assert not snapshot(tmp_path / "cache", "*.safetensors") and not snapshot(tmp_path, "evaluations*")


@pytest.mark.parametrize(
    "command", [["run"], ["extract"], ["build"], ["export", "probe"], ["publish", "name"]]
)
def test_a_study_of_a_newer_format_is_refused_and_untouched(unharmed, tmp_path, monkeypatch, command):
    study = shutil.copytree(unharmed / "study", tmp_path / "study")
    (study / "study.json").write_text(json.dumps({"format": 2, "parameters": "of a new shape"}))
    monkeypatch.chdir(tmp_path)
    before = snapshot(tmp_path)
    result = CliRunner().invoke(main, [*command, "--study", "study"])
    assert result.exit_code == 1 and "Upgrade repeng-nb" in result.output
    assert snapshot(tmp_path) == before
