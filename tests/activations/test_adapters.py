"""A fine-tuned twin that is saved as an adapter, against peft's own forward pass."""

import json
import shutil
from dataclasses import replace

import numpy as np
import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from repeng_nb import UserError
from repeng_nb.activations import ActivationCache, extract, fill_cache, load_model, open_model, weights
from repeng_nb.activations.source import local_version
from tests.activations.reference import TEXTS, assert_same
from tests.tiny_models import save_tiny_model, tiny_tokenizer


@pytest.fixture
def base(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "base")


@pytest.fixture
def tuned(base):
    torch.manual_seed(0)
    config = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False, lora_dropout=0.5)
    return peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).eval()


@pytest.fixture(params=["alone", "with a configuration", "beside its base"])
def twin(request, tuned, base, tmp_path):
    twin = tmp_path / "twin"
    if request.param == "beside its base":
        shutil.copytree(base, twin)
    tuned.save_pretrained(twin)
    if request.param == "with a configuration":
        shutil.copy(base / "config.json", twin)
    return twin


@pytest.mark.parametrize("device", ["cpu", "cpu=100KB"])
def test_an_adapter_is_applied(twin, tuned, model, device):
    with torch.no_grad():
        states = [
            tuned(torch.tensor([ids]), output_hidden_states=True).hidden_states for ids in model.encode(TEXTS)
        ]
    expected = np.stack([state[2][0, -1:] for state in states])
    opened = load_model(twin, "float32", device)
    assert_same(extract(opened, TEXTS, [1]), expected)
    assert not np.allclose(extract(model, TEXTS, [1]), expected, atol=0.1)
    assert not opened.is_altered and opened.revision != model.revision


def test_without_peft_it_is_refused_and_not_read_as_its_base(twin, monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="needs peft"):
        load_model(twin)


@pytest.mark.parametrize("change", ["drop", "add"])
def test_an_adapter_that_does_not_fit_is_refused(twin, change):
    path = twin / "adapter_model.safetensors"
    found = load_file(path)
    name = next(name for name in found if "layers.1" in name)
    found |= {name.replace("layers.1", "layers.7"): found[name].clone()} if change == "add" else {}
    save_file({key: value.clone() for key, value in found.items() if key != name or change == "add"}, path)
    with pytest.raises(UserError, match="does not fit its base model"):
        load_model(twin)


def test_what_the_first_release_cached_for_it_is_not_used(twin):
    opened = open_model(twin, "float32")
    sequences = opened.encode(["a"])
    ActivationCache(replace(opened.identity, revision=opened.earlier_revision)).create()
    for reopened in (
        open_model(twin, "float32"),
        open_model(twin, "float32", revision=opened.earlier_revision),
    ):
        assert reopened.revision == opened.revision
    fill_cache(reopened, sequences, [0])
    assert "inherits" not in json.loads((ActivationCache(opened.identity).folder / "model.json").read_bytes())


def test_an_adapter_alone_follows_its_base(tuned, base, tmp_path):
    tuned.save_pretrained(twin := tmp_path / "twin")
    first, version = open_model(twin), local_version(str(twin))
    assert first.content_for_hashing()[1] == version
    save_tiny_model(base, seed=1)
    assert open_model(twin).revision != first.revision and local_version(str(twin)) != version
    with pytest.raises(UserError, match="have changed since it was opened"):
        extract(first, ["a"], [0])
    shutil.rmtree(base)
    with pytest.raises(UserError, match="twin is an adapter, and its base model cannot be had"):
        open_model(twin)
    (twin / "adapter_config.json").unlink()
    with pytest.raises(UserError, match="half an adapter"):
        open_model(twin)


def test_an_adapter_that_adds_to_the_prompt_is_refused(base, tmp_path):
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    tuned = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).eval()
    tuned.save_pretrained(tmp_path / "twin")
    for given in (tuned, open_model(tmp_path / "twin")):
        with pytest.raises(UserError, match="depends on the prompt"):
            extract(given, ["a"], [0])


@pytest.mark.parametrize("kind", ["embeddings saved", "embeddings tuned", "no output weights"])
@pytest.mark.parametrize("device", ["cpu", "cpu=100KB"])
def test_an_adapter_with_added_tokens(base, tmp_path, kind, device):
    tokenizer, network = tiny_tokenizer(), AutoModelForCausalLM.from_pretrained(base)
    tokenizer.add_tokens([f"<new{n}>" for n in range(10)])
    network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    tuned_whole = {"embeddings saved": None, "embeddings tuned": ["embed_tokens", "lm_head"]}.get(
        kind, ["embed_tokens"]
    )
    config = peft.LoraConfig(
        r=2, target_modules=["q_proj"], init_lora_weights=False, modules_to_save=tuned_whole
    )
    tuned = peft.get_peft_model(network, config).eval()
    tuned.save_pretrained(tmp_path / "twin", save_embedding_layers=kind == "embeddings saved")
    tokenizer.save_pretrained(tmp_path / "twin")
    if kind == "no output weights":
        with pytest.raises(UserError, match="lacks their output weights"):
            load_model(tmp_path / "twin", "float32", device)
        return
    with torch.no_grad():
        expected = tuned(
            **tokenizer("a <new9>", return_tensors="pt"), output_hidden_states=True
        ).hidden_states[2]
    found = extract(open_model(tmp_path / "twin", "float32", device), ["a <new9>"], [1])
    assert_same(found, expected[:, -1:].numpy())
