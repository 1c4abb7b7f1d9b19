import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from repeng_nb.activations import (
    ActivationCache,
    ModelIdentity,
    extract,
    fill_cache,
    load_model,
    open_model,
    passes,
    sequence_keys,
)
from repeng_nb.errors import UserError
from tests.activations.reference import TEXTS, assert_same, plain_activations

PLANTED = ModelIdentity("someone/planted", "1", "bfloat16")
KEYS = sequence_keys([[row] for row in range(100)])


def cached(model, sequences, layers):
    cache, keys = ActivationCache(model.identity), sequence_keys(sequences)
    return np.stack([cache.read(keys, layer) for layer in layers], axis=1)


def test_only_new_rows_and_layers_are_computed(model):
    sequences = model.encode(TEXTS)
    steps = [(sequences[:4], [0]), (sequences, [0]), (sequences[:2], [0, 2]), (sequences, [2, 0])]
    work = [fill_cache(model, *step) for step in steps]
    assert [(done.rows_computed, done.rows_found) for done in work] == [(3, 0), (4, 3), (2, 0), (5, 2)]
    assert_same(cached(model, sequences, [0, 2]), plain_activations(model, sequences)[:, [0, 2]])
    stored_bytes = sum(path.stat().st_size for path in ActivationCache(model.identity).folder.glob("*.safe*"))
    assert stored_bytes < 7 * 2 * (32 * 4 + 16) + 4 * 200  # no layer of a row twice


def test_cached_work_loads_no_weights(model, folder):
    fill_cache(model, model.encode(TEXTS), [1])
    again = open_model(folder, dtype="float32")
    assert fill_cache(again, again.encode(TEXTS), [1]).rows_computed == 0
    assert "module" not in vars(again)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_takes_two_bytes_and_is_rounded_once(dtype, folder):
    model = load_model(folder, dtype=dtype)
    texts = [f"Number {number}" for number in range(100)]
    fill_cache(model, model.encode(texts), [0, 1, 2])
    rounded = torch.tensor(extract(model, texts, [0, 1, 2])).to(getattr(torch, dtype)).float()
    assert np.array_equal(cached(model, model.encode(texts), [0, 1, 2]), rounded)
    (shard,) = ActivationCache(model.identity).folder.glob("*.safetensors")
    assert shard.stat().st_size < 100 * (3 * 32 * 2 + 16) + 500


@pytest.mark.parametrize("change", [{"name": "someone-planted"}, {"revision": "2"}, {"dtype": "float32"}])
def test_another_model_revision_or_dtype_finds_nothing(change):
    cache = ActivationCache(PLANTED)
    cache.write(KEYS, {0: np.ones((100, 4))})
    assert not cache.missing(KEYS, [0]).any()
    assert ActivationCache(replace(PLANTED, **change)).missing(KEYS, [0]).all()
    assert json.loads((cache.folder / "model.json").read_text())["name"] == PLANTED.name


def test_keys_never_change():
    assert sequence_keys([[1, 2, 70000]]) == ["64add97e97a8e23d60a4ea405258b5c1"]


def test_a_row_written_twice_keeps_its_first_value():
    reader = ActivationCache(PLANTED)
    for value in (1, 2):
        ActivationCache(PLANTED).write(KEYS, {0: np.full((100, 4), value)})
        assert (reader.read(KEYS, 0) == 1).all()


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_shard_is_missing_and_computed_again(model, kept):
    sequences, cache = model.encode(TEXTS), ActivationCache(model.identity)
    fill_cache(model, sequences, [1])
    before = cache.read(sequence_keys(sequences), 1)
    (shard,) = cache.folder.glob("*.safetensors")
    shard.write_bytes(shard.read_bytes()[: int(kept * shard.stat().st_size)])
    with pytest.raises(UserError, match="8 of 8 rows. Run the extract chapter"):
        cache.read(sequence_keys(sequences), 1)
    assert fill_cache(model, sequences, [1]).rows_computed == 7
    assert np.array_equal(cache.read(sequence_keys(sequences), 1), before)


def test_overflow_is_refused_and_never_cached(folder, tmp_path):
    model = load_model(shutil.copytree(folder, tmp_path / "large"), dtype="float16")
    with torch.no_grad():
        model.network.model.layers[1].mlp.down_proj.weight.fill_(60000)
    model.network.save_pretrained(tmp_path / "large")
    model = load_model(tmp_path / "large", dtype="float16")
    sequences = model.encode(TEXTS)
    with pytest.raises(UserError, match="at layer 1.*float16 overflows"):
        fill_cache(model, sequences, [0, 1])
    assert ActivationCache(model.identity).missing(sequence_keys(sequences), [1]).all()
    with pytest.raises(UserError, match="infinite or NaN"):
        ActivationCache(PLANTED).write(KEYS[:1], {0: np.array([[np.nan]])})


def test_an_interrupted_run_keeps_its_finished_passes(model, monkeypatch):
    monkeypatch.setattr(passes, "CPU_TOKENS_A_PASS", 30)
    passes.longest_in_tree(model)

    def interrupt(module, inputs):
        if inputs[0].shape[1] < 30:
            raise KeyboardInterrupt

    with model.network.model.layers[0].register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        fill_cache(model, model.encode(TEXTS), [1])
    assert fill_cache(model, model.encode(TEXTS), [1]).rows_found == 3


KILLED_RUN = """
import os, signal, sys
from repeng_nb.activations import ActivationCache, fill_cache, load_model, passes, progress
passes.CPU_TOKENS_A_PASS, progress.SECONDS_A_SHARD = 40, 0
model = load_model(sys.argv[1], dtype="bfloat16")
def die(*_):
    if len(list(ActivationCache(model.identity).folder.glob("*.safetensors"))) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
model.network.model.layers[0].register_forward_hook(die)
fill_cache(model, model.encode(sys.argv[2:]), [2])
"""


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_very_same_numbers(folder, monkeypatch):
    texts = [f"{number} is a number. {answer}" for number in range(20) for answer in ("Yes", "No")]
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, folder, *texts]).returncode == -signal.SIGKILL
    monkeypatch.setattr(passes, "CPU_TOKENS_A_PASS", 40)
    model = load_model(folder, dtype="bfloat16")
    assert 0 < fill_cache(model, model.encode(texts), [2]).rows_found < len(texts)
    rounded = torch.tensor(extract(model, texts, [2])).bfloat16().float()
    assert np.array_equal(cached(model, model.encode(texts), [2]), rounded)


WRITER = """
import sys
import numpy as np
from repeng_nb.activations import ActivationCache, ModelIdentity, sequence_keys
cache = ActivationCache(ModelIdentity("someone/planted", "1", "bfloat16"))
for row in range(int(sys.argv[1]), int(sys.argv[2])):
    cache.write(sequence_keys([[row]]), {0: np.full((1, 4), row)})
    assert cache.read(sequence_keys([[row]]), 0)[0, 0] == row
assert "torch" not in sys.modules
"""


def test_two_processes_share_the_cache_without_torch():
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, *span]) for span in (["0", "60"], ["40", "100"])
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert ActivationCache(PLANTED).read(KEYS[::-1], 0)[:, 0].tolist() == list(range(100))[::-1]
