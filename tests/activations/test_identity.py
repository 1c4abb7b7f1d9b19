"""A model is known by its content, and no cache serves another model's results as its own."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from repeng_nb import Study, UserError, measurement, storage
from repeng_nb.activations import SteeringVector, fill_cache, load_model, log_probabilities, open_model
from repeng_nb.cama import Condition
from repeng_nb.generation.replies import generate
from tests.tiny_models import save_tiny_model

STEERING = SteeringVector(1, np.linspace(-30, 30, 32))


@pytest.fixture
def copy(folder, tmp_path):
    """As plain `cp` makes it, with new times."""
    return shutil.copytree(folder, tmp_path / "tiny", copy_function=shutil.copyfile)


def replies(model):
    return generate(model, ["One", "Two"], [0, 0], Condition(name="greedy", max_tokens=6))


def scores(model):
    return log_probabilities(model, model.encode(["One", "Two"]), [1, 1]).tolist()


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def flip_the_last_weight(folder):
    content = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    "change",
    [
        flip_the_last_weight,
        lambda folder: (folder / "chat_template.jinja").write_text("{{ messages[0].content }}"),
        lambda folder: edit_json(folder / "tokenizer.json", normalizer={"type": "Lowercase"}),
        lambda folder: edit_json(folder / "config.json", rms_norm_eps=0.1),
    ],
)
def test_a_copy_is_the_same_model_until_a_byte_of_it_changes(folder, copy, change, monkeypatch):
    monkeypatch.setattr(storage, "LARGE_FILE_BYTES", 1000)  # so that digests are remembered too
    assert open_model(copy).identity == open_model(folder).identity
    change(copy)
    assert open_model(copy).revision != open_model(folder).revision


def test_weights_that_change_between_opening_and_loading_are_refused(copy):
    model = open_model(copy)
    flip_the_last_weight(copy)
    with pytest.raises(UserError, match="have changed since it was opened"):
        replies(model)


def test_a_new_end_of_text_gives_new_replies_but_is_the_same_model_to_a_probe(folder, copy):
    assert all(replies(open_model(copy)))
    edit_json(copy / "generation_config.json", eos_token_id=list(range(264)))
    assert replies(open_model(copy)) == ["", ""]
    assert open_model(copy).revision == open_model(folder).revision


@pytest.mark.parametrize("ask", [replies, scores])
@pytest.mark.parametrize("plain_first", [True, False])
def test_steered_results_and_plain_ones_are_never_taken_for_each_other(
    model, ask, plain_first, tmp_path, monkeypatch
):
    with monkeypatch.context() as elsewhere:
        if not plain_first:
            elsewhere.setenv("REPENG_NB_CACHE", str(tmp_path / "another"))
        plain = ask(model)
    with STEERING.applied(model.network):
        assert ask(model) != plain
    assert ask(model) == plain


@pytest.mark.parametrize("ask", [replies, scores])
def test_weights_changed_in_memory_get_no_cached_result(model, folder, ask):
    plain = ask(model)
    model.network.model.layers[1].mlp.down_proj.weight.data[3] *= -40
    assert ask(model) != plain
    assert ask(load_model(folder, "float32")) == plain


def test_the_activation_cache_takes_nothing_from_a_changed_model(model):
    sequences = model.encode(["One", "Two"])
    with STEERING.applied(model.network), pytest.raises(UserError, match="a hook that changes"):
        fill_cache(model, sequences, [2])
    with model.network.model.layers[0].register_forward_hook(lambda module, inputs, output: output):
        assert fill_cache(model, sequences, [2]).rows_computed == 2
    with torch.no_grad():
        model.network.model.norm.weight += 1
    with pytest.raises(UserError, match="changed in memory"):
        fill_cache(model, sequences, [1])


@pytest.mark.parametrize("given", [str, open_model], ids=["by name", "opened"])
def test_a_measurement_follows_the_weights_under_a_name(copy, tmp_path, given, capsys):
    def measured():
        @measurement(Study(tmp_path / "study"), given(copy))
        def said(study, model):
            print("ran")
            return pd.DataFrame({"reply": replies(open_model(model) if isinstance(model, str) else model)})

        return said.reply.tolist(), "ran" in capsys.readouterr().out

    first, _ = measured()
    assert measured() == (first, False)
    save_tiny_model(copy, seed=1)
    assert measured() == (replies(open_model(copy)), True) and replies(open_model(copy)) != first
