import numpy as np
import pytest
import torch

from repeng_nb.activations import SteeringVector, load_model, log_probabilities, open_model
from repeng_nb.errors import UserError
from tests.activations.reference import TEXTS
from tests.tiny_models import save_tiny_model


@torch.no_grad()
def plain_log_probability(model, tokens, start):
    inputs = torch.tensor([tokens], device=model.network.device)
    labels = inputs.masked_fill(torch.arange(len(tokens), device=inputs.device) < start, -100)
    return -model.network(inputs, labels=labels, use_cache=False).loss.item() * (len(tokens) - start)


@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma2", "mistral", "bloom", "mamba"])
def test_sums_equal_the_loss_of_a_plain_pass(family, tmp_path):
    model = load_model(save_tiny_model(tmp_path, family), dtype="float32")
    sequences, starts = model.encode(TEXTS), [9, 1, 8, 13, 1, 50, 70, 3]
    expected = [plain_log_probability(model, *row) for row in zip(sequences, starts, strict=True)]
    assert log_probabilities(model, sequences, starts) == pytest.approx(expected, rel=1e-4)


def test_cached_sums_load_no_weights(model, folder):
    sequences = model.encode(TEXTS)
    first = log_probabilities(model, sequences, [1] * 8)
    again = open_model(folder, dtype="float32")
    assert np.array_equal(log_probabilities(again, sequences[::-1], [1] * 8), first[::-1])
    assert log_probabilities(again, [], []).shape == (0,)
    assert "module" not in vars(again)


@pytest.mark.parametrize("start", [0, 3])
def test_a_start_outside_the_sequence_is_refused(model, start):
    with pytest.raises(UserError, match="cannot be scored"):
        log_probabilities(model, [[0, 5, 6]], [start])


def test_a_steering_vector_is_a_plain_pass_with_a_shifted_block_and_leaves_no_trace(tmp_path):
    model = load_model(save_tiny_model(tmp_path / "tiny", seed=7), "float32")
    sequences, vector = model.encode(["one two", "one three"]), np.linspace(-3, 3, 32)

    def plain(shift):
        sums = []
        with model.network.model.layers[1].register_forward_hook(lambda _, __, output: output + shift):
            for tokens in sequences:
                scores = (
                    model.network(torch.tensor([tokens], device=model.network.device))
                    .logits[0]
                    .log_softmax(-1)
                )
                sums.append(sum(scores[i - 1, tokens[i]].item() for i in range(3, len(tokens))))
        return sums

    for scale in [1, -1]:
        steered = log_probabilities(model, sequences, [3, 3], SteeringVector(1, scale * vector))
        assert steered == pytest.approx(
            plain(torch.tensor(scale * vector, device=model.network.device).float()), abs=1e-3
        )
    assert log_probabilities(model, sequences, [3, 3]) == pytest.approx(plain(0), abs=1e-3)
    assert steered != pytest.approx(plain(0), abs=0.1)
