"""The `steering` appendix, on studies where the answer was planted."""

import re

import numpy as np
import pandas as pd
import pytest

from repeng_nb import load_dataset, load_model
from repeng_nb.datasets.facts import DOMAINS
from tests.chapters.support import run_here
from tests.planted import axis, planted
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow
FEW = {"n_resamples": 60}


@pytest.mark.parametrize("used", [True, False])
def test_steering_tells_a_direction_that_the_model_reads_from_one_that_it_ignores(tmp_path, used):
    folder = save_tiny_model(
        tmp_path / "tiny", n_layers=4, hidden_size=256, initializer_range=0.02, tie_word_embeddings=False
    )
    loaded = load_model(folder, "float32")
    head = loaded.network.get_output_embeddings().weight.data
    head[:] = 0
    head[loaded.encode(["T"])[0][-1], 0] = 1  # the model says True by the first axis alone
    loaded.network.save_pretrained(folder)
    study = planted(tmp_path, dict.fromkeys("ab", axis(0 if used else 1, 256, 4)), layers=(3,), model=folder)
    said = run_here("steering", study, n_statements=6, n_swap_statements=4, doses="0.01", **FEW)
    assert f"the model's answers?** {'Yes' if used else 'Not clearly'}." in said
    assert "a belief, or a word?** Not shown." in said  # it reads no wording, and has no word but True


@pytest.mark.parametrize("pushed", ["belief", "word"])
def test_steering_tells_a_belief_from_a_word(tmp_path, model, monkeypatch, pushed):
    facts = pd.concat([load_dataset(f"{domain}_got") for domain in DOMAINS])
    truth = dict(zip(facts.text, facts.label, strict=True))

    def log_odds(model, prompts, words, steering=None):
        """Of a model that follows every wording. Its first axis is a belief, or a liking for Yes and for A."""
        question = " (Is this|A true,|A false,|True or false)"
        known = np.array([truth[re.split(question, prompt.split("\n")[2])[0]] for prompt in prompts])
        way = 1 if pushed == "belief" or words[0] in ("Yes", "A") else -1
        return known + (way * steering.vector[0] if steering else 0)

    monkeypatch.setattr("repeng_nb.activations.log_odds", log_odds)
    study = planted(tmp_path, dict.fromkeys("ab", axis(0, 32, 1)), model=model, noise=0.5)
    said = run_here("steering", study, n_statements=4, doses="0.05", **FEW)
    assert f"a belief, or a word?** A {pushed}." in said and "clearly follows 4 of them" in said
    assert study.table("swapped").text.nunique() > 100
