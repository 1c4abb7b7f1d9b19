"""The float32 residual stream of a 16-bit model."""

import json

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.activations import ActivationCache, extract, fill_cache, open_model, passes, sequence_keys
from repeng_nb.study import extract_activations, open_study_model, plan, record_parameters
from tests.activations.reference import TEXTS, assert_same
from tests.tiny_models import FAMILIES, save_tiny_model


def test_it_takes_much_of_the_error_out_of_a_deep_model(tmp_path):
    folder = save_tiny_model(tmp_path / "deep", n_layers=24, hidden_size=64, initializer_range=0.02)
    open_model(folder, "bfloat16").network.save_pretrained(folder)  # so that the weights are not rounded
    exact = extract(open_model(folder, "float32"), TEXTS, [23])
    plain, precise = (
        np.linalg.norm(extract(open_model(folder, "bfloat16", float32_stream=wide), TEXTS, [23]) - exact)
        for wide in (False, True)
    )
    assert 0 < precise < 0.6 * plain


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_takes_it_and_keeps_its_tree(tmp_path, family):
    folder = save_tiny_model(tmp_path / family, family, initializer_range=0.05)
    exact, model = open_model(folder, "float32"), open_model(folder, "bfloat16")
    assert_same(extract(model, TEXTS, [0, 2]), extract(exact, TEXTS, [0, 2]), 0.05)
    assert passes.longest_in_tree(model) == passes.longest_in_tree(exact)
    assert not model.is_altered


def test_the_two_kinds_of_entry_never_meet_in_the_cache(folder):
    plain, precise = (open_model(folder, "bfloat16", float32_stream=wide) for wide in (False, True))
    fill_cache(plain, sequences := plain.encode(TEXTS), [1])
    assert ActivationCache(precise.identity).missing(sequence_keys(sequences), [1]).all()
    assert (
        open_model(folder, "float32").identity == open_model(folder, "float32", float32_stream=False).identity
    )


def test_a_study_that_began_with_a_16_bit_stream_keeps_it_and_its_cache(folder, tmp_path, monkeypatch):
    sizes = {"n_train": 4, "n_validation": 2, "n_test": 2}
    given = {"model": str(folder), "datasets": "capitals_got", "dtype": "bfloat16", "layers": "1", **sizes}
    old, new = Study(tmp_path / "old"), Study(tmp_path / "new")
    with monkeypatch.context() as as_released:
        as_released.setattr(plan, "_has_16_bit_stream", lambda *_: True)
        record_parameters(old, **given)
        extract_activations(old)
    assert "float32_stream" not in json.dumps(old.manifest)
    key, before = old.key("rows"), old.activations(old.rows, 1)

    record_parameters(old)
    assert old.key("rows") == key
    record_parameters(old, layers="1,2")
    extract_activations(old)
    assert not open_study_model(old).identity.float32_stream
    assert np.array_equal(old.activations(old.rows, 1), before)

    record_parameters(new, **given)
    assert new.cache.missing(new.rows["key"], [1]).all()
    extract_activations(new)
    assert open_study_model(new).identity.float32_stream
    assert not np.array_equal(new.activations(new.rows, 1), before)
