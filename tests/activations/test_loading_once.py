"""Work that is not repeated: loading weights, checksumming them, and indexing the cache."""

import gc
import time
import weakref
from unittest.mock import patch

import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from transformers import AutoModelForCausalLM

from repeng_nb.activations import (
    alterations,
    extract,
    load_model,
    log_probabilities,
    open_model,
    shards,
    sharing,
)
from repeng_nb.activations.weights import equals_files
from tests.activations.reference import TEXTS
from tests.tiny_models import save_tiny_model


@pytest.fixture
def shell(monkeypatch):
    shell = InteractiveShell()
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    yield shell
    sharing._latest.clear()


def test_a_notebooks_cells_share_the_weights_until_it_falls_idle(shell, folder, monkeypatch):
    monkeypatch.setattr(sharing, "IDLE_SECONDS", 0.01)
    first = weakref.ref(load_model(folder, "float32").module)
    gc.collect()
    assert load_model(folder, "float32").module is first()
    shell.run_cell("pass")
    deadline = time.monotonic() + 30
    while first() is not None and time.monotonic() < deadline:
        time.sleep(0.05)
    assert first() is None


def test_a_change_to_one_model_never_reaches_another_that_shared_its_weights(shell, folder):
    changed, earlier = load_model(folder, "float32"), load_model(folder, "float32")
    assert changed.module is earlier.module
    expected = extract(earlier, TEXTS, [1])
    changed.network.model.layers[0].mlp.up_proj.weight.data[3, 3] += 1
    assert changed.is_altered
    assert (extract(earlier, TEXTS, [1]) == expected).all()
    earlier.network.model.layers[0].mlp.up_proj.weight.data[3, 3] += 1
    assert (extract(load_model(folder, "float32"), TEXTS, [1]) == expected).all()


def test_a_second_call_neither_checksums_the_weights_nor_indexes_the_cache(model):
    sequences = model.encode(TEXTS[:2])
    expected = log_probabilities(model, sequences, [3, 3])
    with patch.object(alterations, "checksum") as checksum, patch.object(shards.Shards, "_index") as index:
        assert (log_probabilities(model, sequences, [3, 3]) == expected).all()
    assert not checksum.called
    assert not index.called


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_loaded_model_is_compared_with_its_files_without_a_second_copy(tmp_path, family):
    original = open_model(save_tiny_model(tmp_path / family, family))
    network = AutoModelForCausalLM.from_pretrained(tmp_path / family, dtype=torch.bfloat16)
    assert equals_files(network, original.source, original.config)
    list(network.parameters())[4].data.view(-1)[7] += 1
    assert not equals_files(network, original.source, original.config)
