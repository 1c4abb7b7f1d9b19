"""One forward pass over a pack, through the model's own modules."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from repeng_nb.activations import architectures
from repeng_nb.activations.attention import Tile, make_tiles, tree_attention
from repeng_nb.activations.packing import Pack

_CPU_TILE, _GPU_TILE = 32, 1024


class _DeepEnough(Exception):
    """Ends a pass after the deepest wanted block."""


@torch.inference_mode()
def last_token_activations(network: PreTrainedModel, pack: Pack, layers: Sequence[int]) -> np.ndarray:
    """float32, of shape (sequences, layers, hidden)."""
    blocks, last_tokens = architectures.blocks(network), torch.tensor(pack.last_tokens)
    found = {}

    def read(layer: int, block: Any, inputs: Any, output: Any) -> None:
        stream = architectures.block_output(output, network.config).flatten(0, 1)
        found[layer] = stream[last_tokens.to(stream.device)]
        if layer == max(layers):
            raise _DeepEnough

    with ExitStack() as hooks, suppress(_DeepEnough):
        for layer in set(layers):
            hooks.enter_context(blocks[layer].register_forward_hook(partial(read, layer)))
        if pack.positions is not None and (mlp := architectures.closing_mlp(blocks[max(layers)])):
            hooks.enter_context(_only_at(mlp, last_tokens, pack.tokens.size))
        _run(network, pack)
    return torch.stack([found[layer].cpu() for layer in layers], dim=1).float().numpy()


@torch.inference_mode()
def logits_at(network: PreTrainedModel, pack: Pack, places: np.ndarray) -> torch.Tensor:
    """Of shape (places, vocabulary). The language-model head sees no other token."""

    def select(head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0].flatten(0, 1)[torch.tensor(places, device=inputs[0].device)][None]

    with network.get_output_embeddings().register_forward_pre_hook(select):
        return _run(network, pack).logits[0]


@contextmanager
def _only_at(module: torch.nn.Module, places: torch.Tensor, n_tokens: int) -> Iterator[None]:
    """Inside, the module computes these tokens of a tree, and gives zeros for the rest."""

    def select(module: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0][:, places.to(inputs[0].device)]

    def spread(module: Any, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        whole = output.new_zeros(1, n_tokens, output.shape[-1])
        whole[:, places.to(output.device)] = output
        return whole

    with module.register_forward_pre_hook(select), module.register_forward_hook(spread):
        yield


def _run(network: PreTrainedModel, pack: Pack) -> Any:
    device = _input_device(network)
    tokens = torch.tensor(pack.tokens, device=device)
    # Without a mask, transformers guesses at padding from the tokens, and at packing from the positions.
    inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "use_cache": False}
    if pack.positions is None:
        return network(**inputs)
    with tree_attention(network, _tiles(network, pack)):
        return network(**inputs, position_ids=torch.tensor(pack.positions, device=device)[None])


def _tiles(network: PreTrainedModel, tree: Pack) -> list[Tile]:
    device = _input_device(network)
    return make_tiles(tree, _CPU_TILE if device.type == "cpu" else _GPU_TILE, network.dtype, device)


def _input_device(network: PreTrainedModel) -> torch.device:
    """Offloaded weights are nowhere until they are needed; accelerate then moves the inputs to them."""
    return torch.device("cpu") if network.device.type == "meta" else network.device
