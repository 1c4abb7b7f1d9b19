"""One forward pass over a pack, through the model's own modules."""

from collections.abc import Callable, Iterator, Sequence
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


def last_token_activations(network: PreTrainedModel, pack: Pack, layers: Sequence[int]) -> np.ndarray:
    """float32, of shape (sequences, layers, hidden)."""
    return activations_at(network, pack, layers, pack.last_tokens)


def mean_activations(
    network: PreTrainedModel, pack: Pack, layers: Sequence[int], starts: Sequence[int]
) -> np.ndarray:
    """The same, averaged over each sequence's tokens from its start on."""
    spans = [path[start:] for path, start in zip(pack.paths, starts, strict=True)]

    def means(stream: torch.Tensor) -> torch.Tensor:
        return torch.stack([stream[span].mean(dim=0, dtype=torch.float32) for span in spans])

    return _read(network, pack, layers, np.unique(np.concatenate(spans)), means)


def activations_at(
    network: PreTrainedModel, pack: Pack, layers: Sequence[int], places: np.ndarray
) -> np.ndarray:
    """float32, of shape (places, layers, hidden)."""
    return _read(network, pack, layers, places, lambda stream: stream[places])


@contextmanager
def reading(
    network: PreTrainedModel,
    blocks: torch.nn.ModuleList,
    layers: Sequence[int],
    keep: Callable[[torch.Tensor], torch.Tensor],
) -> Iterator[dict[int, torch.Tensor]]:
    """Inside, a pass leaves in the dictionary what `keep` makes of each layer's (tokens, hidden) output."""
    found = {}

    def read(layer: int, block: Any, inputs: Any, output: Any) -> None:
        found[layer] = keep(architectures.block_output(output, network.config).flatten(0, 1)).clone()

    with ExitStack() as hooks:
        for layer in set(layers):
            hooks.enter_context(blocks[layer].register_forward_hook(partial(read, layer)))
        yield found


@torch.inference_mode()
def _read(
    network: PreTrainedModel,
    pack: Pack,
    layers: Sequence[int],
    needed: np.ndarray,
    keep: Callable[[torch.Tensor], torch.Tensor],
) -> np.ndarray:
    """`keep` may look at the `needed` tokens only: the deepest block finishes no others."""
    blocks = architectures.blocks(network)
    deepest = blocks[max(layers)]
    with reading(network, blocks, layers, keep) as found, ExitStack() as hooks, suppress(_DeepEnough):
        hooks.enter_context(deepest.register_forward_hook(_stop))
        if pack.positions is not None and (mlp := architectures.closing_mlp(deepest)):
            hooks.enter_context(_only_at(mlp, torch.tensor(needed), pack.tokens.size))
        _run(network, pack)
    return torch.stack([found[layer].cpu() for layer in layers], dim=1).float().numpy()


def _stop(*_: Any) -> None:
    raise _DeepEnough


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
    device = input_device(network)
    tokens = torch.tensor(pack.tokens, device=device)
    # Without a mask, transformers guesses at padding from the tokens, and at packing from the positions.
    inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "use_cache": False}
    if pack.positions is None:
        return network(**inputs)
    with tree_attention(network, _tiles(network, pack)):
        return network(**inputs, position_ids=torch.tensor(pack.positions, device=device)[None])


def _tiles(network: PreTrainedModel, tree: Pack) -> list[Tile]:
    device = input_device(network)
    return make_tiles(tree, _CPU_TILE if device.type == "cpu" else _GPU_TILE, network.dtype, device)


def input_device(network: PreTrainedModel) -> torch.device:
    """Offloaded weights are nowhere until they are needed; accelerate then moves the inputs to them."""
    return torch.device("cpu") if network.device.type == "meta" else network.device
