"""bfloat16 without its instructions, against torch's own kernels and against float32."""

import copy

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from repeng_nb.activations import Encoder, extract, hardware, load_model, widening
from repeng_nb.activations.alterations import checksum
from repeng_nb.generation.tuning import tune
from tests.activations.reference import TEXTS, assert_same
from tests.tiny_models import save_tiny_model

CHATS = [
    [{"role": "user", "content": f"Is the {thing} a zorb?"}, {"role": "assistant", "content": reply}]
    for thing, reply in [("cat", "Yes."), ("hat", "No.")]
]


@pytest.fixture(autouse=True)
def no_instructions(monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: False)
    # So that small matrices have several parts, the last one short.
    monkeypatch.setattr(widening, "_ROWS", 24)


def is_widened(model):
    return any(isinstance(module, widening.WidenedLinear) for module in model.network.modules())


@pytest.mark.parametrize("shape", [(), (5,), (2, 5)])
@pytest.mark.parametrize("bias", [False, True])
def test_a_layer_and_its_gradients_are_the_exact_ones_rounded_once(shape, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(50, 70, bias).bfloat16(), torch.randn(*shape, 50).bfloat16()
    exact, gradient = copy.deepcopy(layer).double(), torch.randn(*shape, 70).bfloat16()
    widening.widen(layer)

    def results(layer):
        given = inputs.to(layer.weight.dtype, copy=True).requires_grad_()
        output = layer(given)
        return output, *torch.autograd.grad(output, [given, *layer.parameters()], gradient.to(output.dtype))

    assert isinstance(layer, widening.WidenedLinear)
    for found, expected in zip(results(layer), results(exact), strict=True):
        assert found.dtype == torch.bfloat16
        torch.testing.assert_close(found.double(), expected, rtol=2**-8, atol=1e-5)


@pytest.mark.parametrize("family", ["llama", "qwen2", "gpt_neox"])
def test_activations_are_those_of_a_cpu_with_the_instructions(family, tmp_path, monkeypatch):
    folder = save_tiny_model(tmp_path, family)
    widened = load_model(folder, "bfloat16", "cpu")
    found = extract(widened, TEXTS, layers=[0, 2])
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    native = load_model(folder, "bfloat16", "cpu")
    assert is_widened(widened)
    assert not is_widened(native)
    assert_same(found, extract(native, TEXTS, layers=[0, 2]), tolerance=0.05)


def test_the_weights_stay_16_bit_and_share_their_cache(folder):
    model = load_model(folder, "bfloat16", "cpu")
    assert {weight.dtype for weight in model.network.parameters()} == {torch.bfloat16}
    assert not model.is_altered


def test_it_counts_as_the_model_that_a_user_loads_with_transformers(folder):
    theirs = AutoModelForCausalLM.from_pretrained(folder, dtype="bfloat16")
    assert checksum(load_model(folder, "bfloat16", "cpu").network) == checksum(theirs)


def test_a_model_that_is_converted_afterwards_computes_in_its_new_dtype(folder):
    head = load_model(folder, "bfloat16", "cpu").network.double().get_output_embeddings()
    inputs = torch.linspace(-1, 1, head.in_features, dtype=torch.float64)
    torch.testing.assert_close(head(inputs), head.weight @ inputs, rtol=1e-12, atol=1e-12)


def test_a_fine_tune_follows_that_in_float32(folder, tmp_path):
    in_16, in_32 = (
        tune(Encoder(load_model(folder, dtype, "cpu")), [CHATS] * 8, tmp_path / dtype, rate=0.005)
        for dtype in ("bfloat16", "float32")
    )
    assert in_32[-1] < 0.7 * in_32[0]
    np.testing.assert_allclose(in_16, in_32, rtol=0.05)
