"""A quick way of writing that is wrong for a model is found before it is used."""

import pytest
import torch

from repeng_nb.activations import load_model
from repeng_nb.cama import Condition
from repeng_nb.generation import decoding
from repeng_nb.generation.replies import generate
from tests.tiny_models import FAMILIES, save_tiny_model

PROMPTS = ["Paris is in", "Paris is on", "Rome"]


def plain_replies(model):
    ids = [torch.tensor([tokens]) for tokens in model.encode(PROMPTS)]
    written = [model.network.generate(row, max_new_tokens=6, do_sample=False, use_cache=False) for row in ids]
    return [model.tokenizer.decode(whole[0, -6:], skip_special_tokens=True) + " […]" for whole in written]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sound_model_keeps_its_quick_ways(family, tmp_path, caplog):
    assert decoding.checked_decoding(load_model(save_tiny_model(tmp_path, family), "float32")).remembers
    assert "slower way" not in caplog.text


@pytest.mark.parametrize("is_cache_wrong", [False, True])
def test_a_model_that_misplaces_a_new_token_still_writes_what_plain_passes_do(
    model, is_cache_wrong, monkeypatch
):
    expected, extend, forward = plain_replies(model), decoding.TreeBatch.extend, decoding.Batch._forward

    def misplaced(batch, tokens, kept):
        with torch.inference_mode():
            batch.lengths = batch.lengths + 3
        extend(batch, tokens, kept)

    def forgetful(batch, tokens):
        batch.cache = None
        return forward(batch, tokens)

    monkeypatch.setattr(decoding.TreeBatch, "extend", misplaced)
    if is_cache_wrong:
        monkeypatch.setattr(decoding.Batch, "_forward", forgetful)
    assert generate(model, PROMPTS, [0] * 3, Condition(name="x", max_tokens=6)) == expected
    assert decoding.checked_decoding(model) == decoding.Decoding(0, remembers=not is_cache_wrong)
