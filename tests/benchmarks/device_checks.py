"""Each device path against plain batches on the CPU, on small random models. `gpu.py` runs these.

Without a GPU the device is the CPU, where the prefix tree is still held to plain batches.
"""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

from repeng_nb import UserError
from repeng_nb.activations import Encoder, SteeringVector, extract, load_model, log_probabilities, passes
from repeng_nb.generation import tune
from repeng_nb.generation.replies import generate
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.generation.token_stream import write
from tests.activations.reference import TEXTS, assert_same
from tests.tiny_models import FAMILIES, save_tiny_model

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
REFERENCE = "reference"  # the CPU, with no prefix tree
CHATS = [
    [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    for question, reply in [("Up?", "Yes."), ("Down?", "No."), ("Left, or right?", "No.")]
]


@pytest.fixture
def on(tmp_path, monkeypatch):
    """Loads a tiny model on a device. Each gets an empty cache, which is not keyed by the device."""

    def load(device, dtype="float32", family="llama", **sizes):
        monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / f"cache-{device}-{dtype}"))
        folder = save_tiny_model(tmp_path / family, family, **sizes)
        model = load_model(folder, dtype, "cpu" if device == REFERENCE else device)
        if device == REFERENCE:
            passes._tree_limits[model.module] = 0
        return model

    return load


@pytest.mark.parametrize("family", FAMILIES if HAS_GPU else ["llama", "gpt2"])
def test_reading_steering_and_writing_equal_the_cpus(on, family, caplog):
    def results(model):
        sequences, push = model.encode(TEXTS), SteeringVector(1, np.linspace(-1, 1, model.hidden_size))
        activations = [extract(model, TEXTS, [0, 2], position=position) for position in ("last", "mean")]
        sums = [log_probabilities(model, sequences, [1] * len(TEXTS), steering) for steering in (None, push)]
        settings = [ReplySettings(name="test", temperature=each, max_tokens=6) for each in (0, 1)]
        replies = [generate(model, TEXTS, range(len(TEXTS)), each) for each in settings]
        watched = [token for token, _ in write(model, sequences[0], [1], 6, 1, 0)]
        return np.concatenate(activations), np.concatenate(sums), replies, watched

    expected = results(on(REFERENCE, family=family))
    model = on("auto", family=family)
    found = results(model)
    assert model.network.device.type == DEVICE
    assert not caplog.records  # no quick way is given up
    assert_same(found[0], expected[0], 1e-3)
    assert found[1] == pytest.approx(expected[1], rel=1e-3)
    assert found[2:] == expected[2:]


@pytest.mark.parametrize(("dtype", "tolerance"), [("bfloat16", 0.1), ("float16", 0.02)])
def test_16_bits_differ_only_by_rounding_and_keep_the_prefix_tree(on, dtype, tolerance):
    expected, model = extract(on(REFERENCE), TEXTS, [0, 2]), on(DEVICE, dtype)
    assert_same(extract(model, TEXTS, [0, 2]), expected, tolerance)
    assert passes.longest_in_tree(model) > 0
    assert all(generate(model, TEXTS, range(len(TEXTS)), ReplySettings(name="test", max_tokens=6)))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.1), ("float16", 0.03)])
def test_a_fine_tune_follows_the_cpus(on, tmp_path, dtype, tolerance):
    expected = tune(Encoder(on(REFERENCE)), [CHATS] * 6, tmp_path / "cpu")
    assert tune(Encoder(on(DEVICE, dtype)), [CHATS] * 6, tmp_path / "gpu") == pytest.approx(
        expected, rel=tolerance
    )
    assert expected[-1] < 0.9 * expected[0]


def test_a_model_that_is_partly_offloaded_reads_alike(on):
    limits, places = ("0=180KB,cpu=1GB", {0, "cpu"}) if HAS_GPU else ("cpu=180KB", {"cpu", "disk"})
    expected, model = extract(on(REFERENCE, n_layers=6), TEXTS, [0, 5]), on(limits, n_layers=6)
    assert set(model.network.hf_device_map.values()) == places
    assert_same(extract(model, TEXTS, [0, 5]), expected, 1e-3)


@contextmanager
def short_of_memory(model):
    """A GPU really runs out. A CPU cannot be made to safely, so there a pass of many tokens is refused."""

    def refuse_many(_module, inputs):
        if inputs[0].numel() > 700:
            raise torch.OutOfMemoryError("out of memory")

    if not HAS_GPU:
        with model.network.get_input_embeddings().register_forward_pre_hook(refuse_many):
            yield
        return
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(
        (torch.cuda.memory_reserved() + 120e6) / torch.cuda.mem_get_info()[1]
    )
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_when_memory_runs_out_the_work_goes_on_in_smaller_passes(on, caplog):
    model = on(DEVICE, hidden_size=1024 if HAS_GPU else 32, initializer_range=0.02)
    texts = [f"{number} is one of very many numbers, " * 8 for number in range(200 if HAS_GPU else 10)]
    expected = extract(model, texts, [2])
    with short_of_memory(model):
        assert_same(extract(model, texts, [2]), expected, 1e-3)
        assert "Out of memory: going on" in caplog.text
        with pytest.raises(UserError, match="Out of memory"):
            extract(model, ["long " * 800], [2])
