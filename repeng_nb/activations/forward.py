"""One forward pass over a pack, through the model's own modules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.attention import Tile, make_tiles, tree_attention
from repeng_nb.activations.packing import Pack

_CPU_TILE, _GPU_TILE = 32, 1024
_NOWHERE = np.empty(0, int)


class _DeepEnough(Exception):
    """Ends a pass after the deepest wanted block."""


def last_token_activations(network: PreTrainedModel, pack: Pack, layers: Sequence[int]) -> np.ndarray:
    """Return the activations at each sequence's last token, as float32 of shape (sequences, layers, hidden)."""
    return activations_at(network, pack, layers, pack.last_tokens)


def activations_at(
    network: PreTrainedModel, pack: Pack, layers: Sequence[int], places: np.ndarray
) -> np.ndarray:
    """Return the activations at these places in the pack, as float32 of shape (places, layers, hidden)."""
    return read(network, pack, layers, places[:, None])[0]


def logits_at(network: PreTrainedModel, pack: Pack, places: np.ndarray) -> torch.Tensor:
    """Return the logits at these places, of shape (places, vocabulary). The head sees no other token."""
    return read(network, pack, [], [], places)[1]


def logits_with_gradients(network: PreTrainedModel, pack: Pack, places: np.ndarray) -> torch.Tensor:
    """Return the logits at these places, of shape (places, vocabulary), with gradients for training."""
    with _head_only_at(network, places):
        return _run(network, pack).logits[0]


@torch.inference_mode()
def read(
    network: PreTrainedModel, pack: Pack, layers: Sequence[int], spans: Any, predicted: np.ndarray = _NOWHERE
) -> tuple[np.ndarray, torch.Tensor]:
    """Return the mean activations over each span of places, (spans, layers, hidden), and the logits at `predicted`.

    The pass ends as soon as it has them, and its last block finishes no other tokens.
    """
    blocks, logits = architectures.blocks(network), torch.empty(0)
    needed = np.concatenate([*spans, predicted])
    last = blocks[-1 if len(predicted) else max(layers)]
    assert needed.min() >= 0, "a token of the known opening is not computed"

    # Made once a pass, since each copy to a GPU waits for the work before it.
    bounds = torch.tensor(np.cumsum([0, *map(len, spans)]), device=input_device(network))
    places = torch.tensor(needed[: len(needed) - len(predicted)], device=input_device(network))

    def means(stream: torch.Tensor) -> torch.Tensor:
        inside, offsets = places.to(stream.device), bounds[:-1].to(stream.device)
        return torch.nn.functional.embedding_bag(inside, stream.float(), offsets, mode="mean")

    with reading(network, blocks, layers, means) as found, ExitStack() as hooks, suppress(_DeepEnough):
        if len(predicted):
            hooks.enter_context(_head_only_at(network, predicted))
        else:
            hooks.enter_context(last.register_forward_hook(_stop))
        if pack.positions is not None and (mlp := architectures.closing_mlp(last)):
            hooks.enter_context(_only_at(mlp, torch.tensor(np.unique(needed)), pack.tokens.size))
        logits = _run(network, pack).logits[0]
    by_layer = [found[layer].cpu().float().numpy() for layer in layers]
    return np.stack(by_layer, axis=1) if by_layer else np.empty(0), logits


@contextmanager
def reading(
    network: PreTrainedModel,
    blocks: torch.nn.ModuleList,
    layers: Sequence[int],
    keep: Callable[[torch.Tensor], torch.Tensor],
) -> Iterator[dict[int, torch.Tensor]]:
    """Yield a dictionary that a pass fills with what `keep` makes of each layer's (tokens, hidden) output."""
    found = {}

    def read(layer: int, block: Any, inputs: Any, output: Any) -> None:
        found[layer] = keep(architectures.block_output(output, network.config).flatten(0, 1)).clone()

    with ExitStack() as hooks:
        for layer in set(layers):
            hooks.enter_context(blocks[layer].register_forward_hook(partial(read, layer)))
        yield found


def _head_only_at(network: PreTrainedModel, places: np.ndarray) -> RemovableHandle:
    def select(head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0].flatten(0, 1)[places][None]

    return network.get_output_embeddings().register_forward_pre_hook(select)


def _stop(*_: Any) -> None:
    raise _DeepEnough


@contextmanager
def _only_at(module: torch.nn.Module, places: torch.Tensor, n_tokens: int) -> Iterator[None]:
    """Make the module compute only these tokens of a tree within this context, and give zeros for the rest."""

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
        with hardware.steady_attention():
            return network(**inputs)
    with tree_attention(network, _tiles(network, pack), pack.known, pack.keep):
        return network(**inputs, position_ids=torch.tensor(pack.positions, device=device)[None])


def _tiles(network: PreTrainedModel, tree: Pack) -> list[Tile]:
    device = input_device(network)
    return make_tiles(tree, _CPU_TILE if device.type == "cpu" else _GPU_TILE, network.dtype, device)


def input_device(network: PreTrainedModel) -> torch.device:
    """Return the device for inputs: the CPU if the weights are offloaded, as accelerate then moves inputs to them."""
    return torch.device("cpu") if network.device.type == "meta" else network.device
