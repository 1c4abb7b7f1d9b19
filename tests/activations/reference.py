"""What the fast paths are compared with: transformers alone, one row at a time."""

import numpy as np
import torch

OPENING = "Consider the following statement about the world: "
TEXTS = [
    "Paris is in France.",
    "Paris is in Spain.",
    "Paris is",  # a prefix of others
    "Paris is in France.",  # a duplicate
    "x",
    OPENING + "geese fly south. True",
    OPENING + "geese fly south. False",
    OPENING + "日本 is an island nation, and the sea lies all around it.",
]


def plain_activations(model, sequences):
    """(sequences, all layers, hidden), at the last token."""
    return np.stack([plain_tokens(model, tokens)[-1] for tokens in sequences])


@torch.no_grad()
def plain_tokens(model, tokens):
    """(tokens, all layers, hidden). The last of `hidden_states` is normed, so take the norm's input."""
    network, before_norm = model.network, []
    names = ("norm", "ln_f", "final_layer_norm", "norm_f")
    norm = next(getattr(network.base_model, name) for name in names if hasattr(network.base_model, name))
    with norm.register_forward_pre_hook(lambda module, inputs: before_norm.append(inputs[0])):
        ids = torch.tensor([tokens], device=network.device)
        states = network(ids, output_hidden_states=True, use_cache=False).hidden_states
    first = 0 if network.config.model_type == "mamba" else 1  # Mamba leaves the embeddings out
    layers = [*states[first : first + model.n_layers - 1], before_norm[-1]]
    return torch.stack(layers, dim=2)[0].float().cpu().numpy()


def assert_same(found, expected, tolerance=1e-4):
    """Within a share of the largest value, in each row and layer."""
    assert found.shape == expected.shape
    assert (np.abs(found - expected).max(axis=-1) <= tolerance * np.abs(expected).max(axis=-1)).all()
