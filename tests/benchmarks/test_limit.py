import torch
from torch.utils.flop_counter import FlopCounterMode

from repeng_nb.activations import load_model
from tests.benchmarks.extraction import necessary_flops
from tests.tiny_models import save_tiny_model


def test_the_necessary_flops_of_a_block_are_what_torch_counts(tmp_path):
    model = load_model(save_tiny_model(tmp_path), dtype="float32")
    model.network.set_attn_implementation("eager")
    tokens = list(range(2, 12))
    with FlopCounterMode(display=False) as counter:
        model.network(torch.tensor([tokens]))
    counted = sum(counter.get_flop_counts()["LlamaForCausalLM.model.layers.0"].values())
    masked = 4 * model.hidden_size * sum(range(len(tokens)))  # eager attention also computes what it hides
    one, two = (necessary_flops(model.config, [tokens, tokens[:4]], deepest) for deepest in (0, 1))
    assert two - one == counted - masked
