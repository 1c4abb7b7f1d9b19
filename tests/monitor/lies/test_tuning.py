"""Fine-tuning under faults, in float16, and through templates with quirks."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from repeng_nb import Study, load_model
from repeng_nb.activations import Encoder
from repeng_nb.datasets import Context
from repeng_nb.generation import tuning
from repeng_nb.monitor.lies import ChatModel
from repeng_nb.study.plan import record_parameters
from tests import templates
from tests.tiny_models import save_tiny_model

CONTEXT = Context("Hi.")
CHATS = [
    CONTEXT.conversation(*pair) for pair in [("Up?", "Yes."), ("Down?", "No."), ("Left, or right?", "No.")]
]


def first_gradient(model, folder, monkeypatch):
    """What the optimiser is given in its first step."""
    seen, clip = [], torch.nn.utils.clip_grad_norm_

    def record(weights, most):
        seen.append(torch.cat([weight.grad.flatten() for weight in weights]))
        return clip(weights, most)

    with monkeypatch.context() as patched:
        patched.setattr(torch.nn.utils, "clip_grad_norm_", record)
        tuning.tune(Encoder(model), [CHATS], folder)
    return seen[-1]


def test_running_out_of_memory_half_way_back_changes_no_gradient(tmp_path, monkeypatch):
    model, faults = load_model(save_tiny_model(tmp_path / "tiny"), "float32"), [torch.OutOfMemoryError()]
    expected = first_gradient(model, tmp_path / "whole", monkeypatch)

    def fail_once(gradient):
        if faults:
            raise faults.pop()

    def watch(block, inputs, output):
        if output.requires_grad:
            output.register_hook(fail_once)

    model.network.model.layers[0].register_forward_hook(watch)
    found = first_gradient(model, tmp_path / "retried", monkeypatch)
    assert not faults and torch.allclose(found, expected, atol=1e-4 * expected.abs().max())


def test_in_float16_small_gradients_survive_and_no_step_is_skipped(tmp_path, monkeypatch):
    def gradient(dtype, head_scale):
        model = load_model(save_tiny_model(tmp_path / "tiny"), dtype)
        model.network.model.norm.weight.data *= head_scale
        return first_gradient(model, tmp_path / f"{dtype}-{head_scale}", monkeypatch)

    for head_scale in (
        1e-6,
        1,
    ):  # the first underflows without a scale, and the second overflows with the first scale
        exact, rounded = gradient("float32", head_scale), gradient("float16", head_scale)
        assert (exact - rounded).norm() < 0.05 * exact.norm()
        weights = load_file(tmp_path / f"float16-{head_scale}" / tuning.WEIGHTS)
        assert all(weight.any() for name, weight in weights.items() if "lora_B" in name)


def chat_model_with(template, folder):
    (save_tiny_model(folder / "tiny") / "chat_template.jinja").write_text(template)
    study = Study(folder / "study")
    record_parameters(study, model=folder / "tiny", dtype="float32", datasets="capitals_got", n_train=4)
    return ChatModel(study)


def test_with_an_empty_thought_a_model_is_asked_as_it_was_tuned(tmp_path):
    chat_model = chat_model_with(templates.AGENT, tmp_path)
    decode, asking = chat_model.model.tokenizer.decode, CONTEXT.prompt("Up?")
    (taught,) = tuning._examples(chat_model.encoder, CHATS[:1])
    assert decode(taught.tokens) == decode(chat_model.encoder.prompt(asking)) + "Yes.</s>"
    # In use the template stops before the thought, so the model is taught to write that too.
    assert taught.tokens[: taught.start] == chat_model.encoder.generation_prompt(asking)
    assert decode(taught.tokens[taught.start :]) == "<think></think>Yes.</s>"


def test_a_model_with_no_system_role_is_told_in_the_users_turn(tmp_path):
    chat_model = chat_model_with(templates.NO_SYSTEM, tmp_path)
    prompt = chat_model.encoder.prompt(CONTEXT.prompt("Up?"))
    assert chat_model.model.tokenizer.decode(prompt) == "[user] Hi.\n\nUp?</s>[assistant] "
    assert np.isfinite(tuning.tune(chat_model.encoder, [CHATS], tmp_path / "tuned")).all()
    assert chat_model.log_odds([CONTEXT.prompt("Up?")]) != pytest.approx(
        chat_model.log_odds([Context("Lie.").prompt("Up?")])
    )
