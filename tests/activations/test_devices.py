"""Broken GPUs, lack of memory and offloading, all simulated on the CPU."""

import gc
import weakref

import pytest
import torch

from repeng_nb import UserError
from repeng_nb.activations import extract, hardware, load_model, log_probabilities, open_model
from repeng_nb.activations.alterations import checksum
from repeng_nb.activations.passes import longest_in_tree
from repeng_nb.cama import Condition
from repeng_nb.generation.replies import generate
from repeng_nb.generation.token_stream import write
from tests.activations.reference import assert_same
from tests.study.kernel import Kernel

PROMPTS = [f"{letter} is one of the many letters" for letter in "abcdefghijkl"]
ERRORS = [
    torch.OutOfMemoryError("CUDA out of memory."),
    RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB)."),
    RuntimeError("Invalid buffer size: 41.2 GB"),
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 99 bytes."),
]


def replies(model):
    return generate(model, PROMPTS, range(12), Condition(name="sampled", temperature=1, max_tokens=4))


def scores(model):
    return log_probabilities(model, model.encode(PROMPTS), [2] * 12)


def limit(model, tokens, error):
    def refuse(module, inputs):
        if inputs[0].numel() > tokens:
            raise error

    model.network.get_input_embeddings().register_forward_pre_hook(refuse)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no working GPU")
@pytest.mark.parametrize("driver_answers", [False, True])
def test_a_gpu_that_cannot_be_used_is_not_chosen(folder, driver_answers, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_answers)
    model = open_model(folder)
    assert (model.device, model.dtype) == ("cpu", open_model(folder, device="cpu").dtype)
    assert "torch cannot use it" in caplog.text
    for device in ("cuda", "cuda:0", "0=1GB,cpu=1GB"):
        with pytest.raises(UserError, match="GPU 0 is there, but torch cannot use it"):
            open_model(folder, device=device)


@pytest.mark.parametrize("error", ERRORS, ids=["CUDA", "MPS", "MPS buffer", "CPU"])
def test_every_kind_of_pass_goes_on_with_less(model, error):
    expected = extract(model, PROMPTS, [1]), scores(model), replies(model)
    limit(model, 70, error)
    assert_same(extract(model, PROMPTS, [1]), expected[0])
    assert scores(model) == pytest.approx(expected[1], rel=1e-4)
    assert replies(model) == expected[2]


@pytest.mark.parametrize("use", [replies, scores, lambda model: list(write(model, [5] * 30, [0], 2, 0, 0))])
@pytest.mark.parametrize("is_checked", [True, False])
def test_too_little_for_one_text_is_said_and_other_errors_pass(folder, use, is_checked):
    for error, raised, message in [
        (ERRORS[1], UserError, "Out of memory"),
        (RuntimeError("x"), RuntimeError, "x"),
    ]:
        model = load_model(folder, "float32")
        if is_checked:
            longest_in_tree(model)
        limit(model, 5, error)
        with pytest.raises(raised, match=message):
            use(model)


def test_a_model_with_offloaded_embeddings_replies_alike(model, folder, tmp_path, monkeypatch):
    expected, offloaded = replies(model), load_model(folder, "float32", "cpu=1KB")
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "another"))
    assert offloaded.network.get_input_embeddings().weight.is_meta
    assert replies(offloaded) == expected


def test_a_spread_model_is_freed_before_the_next_loads(folder):
    gc.disable()
    try:
        first = load_model(folder, "float32", "cpu=100KB")
        extract(first, ["a"], [0])
        network = weakref.ref(first.network)
        del first
        assert network() is not None
        load_model(folder)
        assert network() is None
    finally:
        gc.enable()


def test_one_full_gpu_leaves_the_others_in_use(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (10**9 + gpu, 10**10))
    monkeypatch.setattr(hardware, "_fault_of", lambda gpu: "CUDA out of memory" * (gpu == 0))
    assert hardware.choose_device("auto") == "cuda"
    limits = hardware.placement("cuda")["max_memory"]
    assert list(limits) == [1, 2, "cpu"] and limits[2] == 10**9 + 2
    with pytest.raises(UserError, match="GPU 0 is there, but torch cannot use it: CUDA out of memory"):
        hardware.choose_device("cuda:0")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    for rank, expected in enumerate(["cuda:1", "cuda:1", "cuda:2"]):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        assert hardware.choose_device("auto") == expected


@pytest.mark.slow
def test_a_kernel_hands_its_gpu_memory_back_when_it_falls_idle(folder, tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run("import gc, weakref, repeng_nb as rn, repeng_nb.activations.sharing as s; gc.disable()", 0)
        kernel.run(f"network = weakref.ref(rn.load_model({str(folder)!r}, 'float32', 'cpu=100KB').module)", 1)
        assert kernel.run("print(network() is None); s.IDLE_SECONDS = 0", 2).printed == "False\n"
        assert any(kernel.run("print(network() is None)", 3).printed == "True\n" for _ in range(100))


@pytest.mark.parametrize(("shape", "dtype"), [((33, 1), torch.uint8), ((3, 5), torch.int8)])
def test_quantised_weights_have_a_checksum(shape, dtype):
    layer = torch.nn.Module()
    layer.weight = torch.nn.Parameter(torch.ones(shape, dtype=dtype), requires_grad=False)
    before = checksum(layer)
    layer.weight[2, 0] = 7
    assert checksum(layer) != before
