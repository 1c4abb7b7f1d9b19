"""Attention over a prefix tree, where a token sees itself and its ancestors, and over the rows that grow from one.

One mask over the whole tree would cost the square of its size. But in depth-first order, all that a run of
tokens can see outside itself is the ancestors of its first token, so the tree is attended to tile by tile.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, PreTrainedModel

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.packing import KeptTokens, Pack
from repeng_nb.activations.widening import is_slow_bfloat16

_NAME = "repeng_nb_tree"
_ROUND_KEYS = 16


@dataclass(frozen=True)
class Tile:
    queries: slice
    keys: torch.Tensor
    mask: torch.Tensor  # (1, 1, queries, keys), added to the scores


# Of the query, keys and values, each (batch, heads, tokens, features), and a kernel that also takes a mask.
Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, Callable[..., torch.Tensor]], torch.Tensor]
_current: ContextVar[tuple[Attend, str]] = ContextVar("our attention, and the name of the usual one")


def make_tiles(tree: Pack, size: int, dtype: torch.dtype, device: torch.device) -> list[Tile]:
    """Cut a tree into tiles of `size` queries. Keys count from the known opening's start, and queries from its end."""
    n_known = tree.n_known
    n_tokens = n_known + tree.tokens.size
    last_descendant = np.arange(n_tokens)
    for path in tree.paths:
        last_descendant[path + n_known] = np.maximum(last_descendant[path + n_known], path[-1] + n_known)
    tiles = []
    for start in range(n_known, n_tokens, size):
        stop = min(start + size, n_tokens)
        keys = np.flatnonzero(last_descendant[:stop] >= start)
        filler = (0, -len(keys) % _ROUND_KEYS)  # seen by no query; kernels are faster at round sizes
        # The mask is made where it is used: on a GPU it has millions of entries.
        reach = torch.tensor(np.pad(last_descendant[keys], filler, constant_values=-1), device=device)
        places = torch.tensor(np.pad(keys, filler, "edge"), device=device)
        queries = torch.arange(start, stop, device=device)[:, None]
        mask = torch.where((places <= queries) & (queries <= reach), 0, -torch.inf).to(dtype)
        tiles.append(Tile(slice(start - n_known, stop - n_known), places, mask[None, None]))
    return tiles


def tree_attention(
    network: PreTrainedModel,
    tiles: list[Tile],
    known: KeptTokens | None = None,
    keep: KeptTokens | None = None,
) -> AbstractContextManager[None]:
    """Return a context in which one pass of the network attends over these tiles."""
    earlier = iter(known.layers if known else ())

    def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, kernel: Any) -> torch.Tensor:
        parts = [part[0].transpose(0, 1).contiguous() for part in (key, value)]  # a token is then one copy
        if known:
            parts = [torch.cat(pair) for pair in zip(next(earlier), parts, strict=True)]
        if keep:
            keep.layers.append([part[keep.places] for part in parts])
        outputs = []
        for tile in tiles:
            seen = tile.keys.to(query.device)
            keys, values = (part.index_select(0, seen).transpose(0, 1)[None] for part in parts)
            outputs.append(kernel(query[:, :, tile.queries], keys, values, tile.mask))
        return torch.cat(outputs, dim=1)

    return attending(network, attend)


@contextmanager
def attending(network: PreTrainedModel, attend: Attend) -> Iterator[None]:
    """Make each layer call `attend` in turn within this context. Outside it, the network is an ordinary model."""
    config = network.config.get_text_config()
    usual = config._attn_implementation
    token = _current.set((attend, usual))
    config._attn_implementation = _NAME
    try:
        with hardware.steady_attention():
            yield
    finally:
        config._attn_implementation = usual
        _current.reset(token)


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: "torch.Tensor | None",
    **settings: Any,
) -> tuple[torch.Tensor, None]:
    """Apply the current attention function, and return (batch, tokens, heads, features), as transformers expects."""
    if attention_mask is not None or settings.get("position_bias") is not None:
        raise NotImplementedError("the model adds a mask or a bias of its own to attention")
    attend, usual = _current.get()
    formula = _fused if usual == "sdpa" else architectures.eager_attention(module)

    def kernel(
        query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        return formula(module, query, key, value, mask.to(query.device, query.dtype), **settings)[0]

    return attend(query, key, value, kernel), None


def _fused(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor,
    scaling: float | None = None,
    **settings: Any,
) -> tuple[torch.Tensor, None]:
    if query.requires_grad and is_slow_bfloat16(query):  # only the gradient's kernel is slow
        output, _ = _fused(module, query.float(), key.float(), value.float(), mask.float(), scaling)
        return output.to(query.dtype), None
    groups = query.shape[1] // key.shape[1]
    if query.shape[2] == 1:  # the heads that share keys become the queries of one head, which reads them once
        folded = query.unflatten(1, (-1, groups)).squeeze(3)
        output = torch.nn.functional.scaled_dot_product_attention(folded, key, value, mask, scale=scaling)
        return output.flatten(1, 2)[:, None], None
    if groups > 1 and query.device.type != "cpu":  # GPU kernels take a mask or grouped heads, not both
        key, value, groups = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1), 1
    output = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, mask, scale=scaling, enable_gqa=groups > 1
    )
    return output.transpose(1, 2), None


AttentionInterface.register(_NAME, _attend)
