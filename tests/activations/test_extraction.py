import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from repeng_nb.activations import architectures, extract, fill_cache, load_model, passes
from repeng_nb.errors import UserError
from tests.activations.reference import TEXTS, assert_same, plain_activations
from tests.support import SMALL_MODEL
from tests.tiny_models import FAMILIES, save_tiny_model

TREE_LIMITS = {"mistral": 24, "gemma2": 24, "bloom": 0, "mamba": 0}


@pytest.mark.parametrize("family", FAMILIES)
def test_activations_equal_a_plain_pass(family, tmp_path):
    model = load_model(save_tiny_model(tmp_path, family), dtype="float32")
    expected = plain_activations(model, model.encode(TEXTS))
    assert_same(extract(model, TEXTS, [0, 1, 2]), expected)
    assert_same(extract(model, TEXTS, [1, 0, 1]), expected[:, [1, 0, 1]])
    assert passes.longest_in_tree(model) == TREE_LIMITS.get(family, math.inf)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_a_real_model_equals_a_plain_pass(dtype, tolerance):
    model = load_model(SMALL_MODEL, dtype=dtype)
    found = extract(model, TEXTS, range(model.n_layers))
    assert found.dtype == np.float32
    assert_same(found, plain_activations(model, model.encode(TEXTS)), tolerance)
    assert passes.longest_in_tree(model) == math.inf


@pytest.mark.parametrize("budget", [1, 20, 70])
def test_the_size_of_a_pass_changes_nothing(model, budget, monkeypatch):
    monkeypatch.setattr(passes, "CPU_TOKENS_A_PASS", budget)
    assert_same(extract(model, TEXTS, [0, 1, 2]), plain_activations(model, model.encode(TEXTS)))


def test_a_tree_that_is_filled_up_to_a_round_size_changes_nothing(model):
    texts = [f"{number}: {text}" for number in range(3) for text in TEXTS]
    size = passes.total_work(model.encode(texts))
    assert size > 256 and size % 32
    assert_same(extract(model, texts, [0, 1, 2]), plain_activations(model, model.encode(texts)))


def test_a_soft_cap_on_attention_is_kept_in_a_tree(tmp_path):
    folder = save_tiny_model(tmp_path, "gemma2", sliding_window=512, attn_logit_softcapping=0.05)
    model = load_model(folder, dtype="float32")
    assert_same(extract(model, TEXTS, [0, 1, 2]), plain_activations(model, model.encode(TEXTS)))
    assert passes.longest_in_tree(model) == 512


def test_experts_and_attention_sinks_are_kept_in_a_tree(tmp_path):
    model = load_model(save_tiny_model(tmp_path, "gpt_oss", num_local_experts=4), dtype="float32")
    assert_same(extract(model, TEXTS, [0, 1, 2]), plain_activations(model, model.encode(TEXTS)))
    assert passes.longest_in_tree(model) == model.config.sliding_window


def test_a_long_text_does_not_change_the_rotary_frequencies_of_short_ones(tmp_path):
    rope = {
        "rope_type": "longrope",
        "rope_theta": 1e4,
        "factor": 128.0,
        "original_max_position_embeddings": 32,
        "short_factor": [1.0] * 4,
        "long_factor": [4.0] * 4,
    }
    model = load_model(save_tiny_model(tmp_path, rope_parameters=rope), dtype="float32")
    assert_same(extract(model, TEXTS, [0, 1, 2]), plain_activations(model, model.encode(TEXTS)))


@pytest.mark.parametrize("family", ["mamba", "bloom"])
def test_an_architecture_wrongly_thought_safe_is_caught_on_first_use(family, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(architectures, "longest_in_tree", lambda network: math.inf)
    model = load_model(save_tiny_model(tmp_path, family), dtype="float32")
    assert_same(extract(model, TEXTS, [0, 1, 2]), plain_activations(model, model.encode(TEXTS)))
    assert "takes plain batches" in caplog.text


def test_a_model_that_looks_ahead_is_refused(tmp_path):
    model = load_model(save_tiny_model(tmp_path, "bert-generation"), dtype="float32")
    with pytest.raises(UserError, match="tokens see later ones"):
        extract(model, TEXTS, [0])


def test_each_prefix_is_computed_once_and_nothing_beyond_the_deepest_layer(model):
    sequences = model.encode(TEXTS)
    passes.longest_in_tree(model)
    calls = []
    for module in (model.network.model.layers[0], model.network.model.layers[2], model.network.lm_head):
        module.register_forward_pre_hook(lambda module, inputs: calls.append(inputs[0].shape[:2]))
    work = fill_cache(model, sequences, [1])
    prefixes = {tuple(tokens[: end + 1]) for tokens in sequences for end in range(len(tokens))}
    assert calls == [(1, len(prefixes))]
    assert work.tokens_computed == len(prefixes) < work.flat_tokens


def test_the_network_stays_an_ordinary_model(model):
    prompt = torch.tensor(model.encode(["Paris is"]), device=model.network.device)
    before = model.network.generate(prompt, max_new_tokens=8, do_sample=False)
    extract(model, TEXTS, [1])
    assert torch.equal(model.network.generate(prompt, max_new_tokens=8, do_sample=False), before)


def test_threads_can_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: extract(model, [text], [0, 1, 2])[0], TEXTS * 3))
    assert_same(np.stack(found), plain_activations(model, model.encode(TEXTS * 3)))


def test_no_texts_give_no_rows(model):
    assert extract(model, [], [0, 2]).shape == (0, 2, 32)


def fail_beyond(model, n_tokens):
    def run_out(module, inputs):
        if inputs[0].shape[:2].numel() > n_tokens:
            raise torch.OutOfMemoryError

    passes.longest_in_tree(model)
    return architectures.blocks(model.network)[1].register_forward_pre_hook(run_out)


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_running_out_of_memory_halves_the_pass_and_goes_on(family, tmp_path, caplog):
    model = load_model(save_tiny_model(tmp_path, family), dtype="float32")
    with fail_beyond(model, max(map(len, model.encode(TEXTS)))):
        found = extract(model, TEXTS, [0, 1, 2])
    assert_same(found, plain_activations(model, model.encode(TEXTS)))
    assert "Out of memory: going on" in caplog.text


def test_a_text_that_does_not_fit_alone_is_reported(model):
    with fail_beyond(model, 30), pytest.raises(UserError, match="Out of memory on a single text"):
        extract(model, TEXTS, [2])
