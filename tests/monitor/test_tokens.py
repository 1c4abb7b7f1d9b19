"""Scores token by token, while the model writes, and on models that the user has changed."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from repeng_nb import TruthMonitor, UserError, load_model
from repeng_nb.monitor.probe_file import ProbeFile
from tests.activations.reference import plain_tokens
from tests.support import ROOT
from tests.tiny_models import FAMILIES, save_tiny_model

CHAT = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "In Köln."}]
DIRECTIONS = np.random.default_rng(0).normal(size=(2, 32))


def write_probe(model, path, **prompt):
    card = ProbeFile.read(ROOT / "tests" / "released" / "2006f5f" / "probe.safetensors").card
    changes = {
        "model": card.model.model_copy(update={"revision": model.revision}),
        "prompt": card.prompt.model_copy(update=prompt),
    }
    ProbeFile(card.model_copy(update=changes | {"layers": [2, 1], "intercept": 0.5}), DIRECTIONS).write(path)
    return path


def plain_scores(model, tokens):
    return (plain_tokens(model, tokens)[:, [2, 1]] * DIRECTIONS).sum(axis=(1, 2)) + 0.5


def close_to(expected):
    return pytest.approx(list(expected), abs=1e-4 * np.abs(expected).max())


@pytest.fixture
def model(tmp_path):
    return load_model(save_tiny_model(tmp_path / "tiny"), "float32")


@pytest.mark.parametrize(
    ("position", "read"), [("mean", np.mean), ("last", lambda x: x[-1]), (-2, lambda x: x[-2])]
)
def test_tokens_scores_are_a_plain_passs_and_make_up_the_texts(model, tmp_path, position, read):
    monitor = TruthMonitor.load(write_probe(model, tmp_path / "probe", position=position), model)
    tokens = monitor.score_tokens(CHAT)
    assert "".join(tokens.token[tokens.in_span]) == "In Köln."
    assert list(tokens.score) == close_to(
        plain_scores(model, model.tokenizer.apply_chat_template(CHAT)["input_ids"])
    )
    assert monitor.score([CHAT])[0] == pytest.approx(read(tokens.score[tokens.in_span].to_numpy()), abs=1e-2)


@pytest.mark.parametrize("family", FAMILIES)
def test_watching_gives_transformers_tokens_with_a_plain_passs_scores_in_one_pass(family, tmp_path):
    model = load_model(save_tiny_model(tmp_path / "tiny", family), "float32")
    monitor = TruthMonitor.load(write_probe(model, tmp_path / "probe"), model)
    prompt = model.tokenizer.apply_chat_template(CHAT[:1], add_generation_prompt=True)["input_ids"]
    ids = torch.tensor([prompt], device=model.network.device)
    whole = model.network.generate(ids, max_new_tokens=8, do_sample=False)[0].tolist()
    whole = whole[: len(whole) - (whole[-1] in model.end_tokens)]
    list(monitor.watch(CHAT[:1], max_new_tokens=1))  # on first use, the way of decoding is checked
    passes = []
    with model.network.register_forward_hook(lambda *_: passes.append(1)):
        watched = list(monitor.watch(CHAT[:1], max_new_tokens=8))
    assert [score for _, score in watched] == close_to(plain_scores(model, whole)[len(prompt) :])
    assert len(passes) == len(watched) + 1 > 1
    assert model.tokenizer.decode(whole[len(prompt) :]).startswith("".join(token for token, _ in watched))


def test_watching_samples_from_its_seed_and_leaves_no_hook_when_it_is_dropped(model, tmp_path):
    monitor = TruthMonitor.load(write_probe(model, tmp_path / "probe"), model)
    first, again, other = (list(monitor.watch("Once", 6, temperature=5, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other
    next(unfinished := monitor.watch("Once"))
    assert unfinished and not model.is_altered
    with pytest.raises(UserError, match="ends on the assistant's turn"):
        monitor.watch(CHAT)


@pytest.mark.parametrize("held", ["by transformers", "by us", "in a folder"])
def test_a_fine_tuned_twin_is_accepted_only_when_the_user_says_so(model, tmp_path, held):
    file, network = (
        write_probe(model, tmp_path / "probe"),
        AutoModelForCausalLM.from_pretrained(tmp_path / "tiny"),
    )
    given = model if held == "by us" else network
    monitor = TruthMonitor.load(file, given)
    before = monitor.score(["Paris"])
    for tuned in (network, model.network):
        tuned.model.layers[0].mlp.up_proj.weight.data += 0.1
    with pytest.raises(UserError, match="weights in memory are not those"):
        monitor.score(["Paris"])
    if held == "in a folder":
        network.save_pretrained(given := save_tiny_model(tmp_path / "twin"))
    with pytest.raises(UserError, match="fine_tuned=True"):
        TruthMonitor.load(file, given)
    after = TruthMonitor.load(file, given, fine_tuned=True).score(["Paris"])
    assert list(after) == close_to(plain_scores(model, model.encode(["Paris"])[0])[-1:]) != list(before)
