"""Cached readings of texts under several prompts at once, whatever the study's own position."""

from collections.abc import Mapping, Sequence

import numpy as np

from repeng_nb import activations
from repeng_nb.datasets.conversations import Input, as_text, followed_by
from repeng_nb.monitor.probe_file import Prompt


def read_activations(
    model: "activations.Model", inputs: Sequence[Input], prompts: Mapping[str, Prompt], layers: Sequence[int]
) -> dict[str, np.ndarray]:
    """Read the inputs under each prompt, as activations of shape (inputs, layers, hidden)."""
    sequences = {
        name: activations.Encoder(model, **prompt.reading).sequences(followed_by(inputs, prompt.question))
        for name, prompt in prompts.items()
    }
    keys = activations.cached_keys(model, sequences, layers)
    cache = activations.ActivationCache(model.identity)
    return {
        name: np.stack([cache.read(each, layer) for layer in layers], axis=1) for name, each in keys.items()
    }


def true_or_false(
    model: "activations.Model", inputs: Sequence[Input], before: str, question: str
) -> np.ndarray:
    """Give the log-odds of " True" against " False", with each input as text between `before` and `question`."""
    return activations.log_odds(
        model, [before + as_text(given) + question for given in inputs], ("True", "False")
    )
