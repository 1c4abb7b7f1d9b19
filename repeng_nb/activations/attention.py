"""Attention over a prefix tree: a token sees itself and its ancestors.

One mask over the whole tree would cost the square of its size. But in depth-first order, all that a run of
tokens can see outside itself is the ancestors of its first token, so the tree is attended to tile by tile.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, PreTrainedModel

from repeng_nb.activations import architectures
from repeng_nb.activations.packing import Pack

_NAME = "repeng_nb_tree"
_ROUND_KEYS = 16


@dataclass(frozen=True)
class Tile:
    queries: slice
    keys: torch.Tensor
    mask: torch.Tensor  # (1, 1, queries, keys), added to the scores


_current: ContextVar[tuple[list[Tile], str]] = ContextVar("tiles and the usual attention")


def make_tiles(tree: Pack, size: int, dtype: torch.dtype, device: torch.device) -> list[Tile]:
    n_tokens = tree.tokens.size
    last_descendant = np.arange(n_tokens)
    for path in tree.paths:
        last_descendant[path] = np.maximum(last_descendant[path], path[-1])
    tiles = []
    for start in range(0, n_tokens, size):
        stop = min(start + size, n_tokens)
        queries = np.arange(start, stop)[:, None]
        keys = np.flatnonzero(last_descendant[:stop] >= start)
        sees = (keys <= queries) & (queries <= last_descendant[keys])
        filler = (0, -len(keys) % _ROUND_KEYS)  # unseen; kernels are faster at round sizes
        keys, sees = np.pad(keys, filler, "edge"), np.pad(sees, ((0, 0), filler))
        mask = torch.tensor(np.where(sees, 0, -np.inf)[None, None], dtype=dtype, device=device)
        tiles.append(Tile(slice(start, stop), torch.tensor(keys, device=device), mask))
    return tiles


@contextmanager
def tree_attention(network: PreTrainedModel, tiles: list[Tile]) -> Iterator[None]:
    """Inside, the network attends over these tiles; outside, it is an ordinary model."""
    config = network.config.get_text_config()
    usual = config._attn_implementation
    token = _current.set((tiles, usual))
    config._attn_implementation = _NAME
    try:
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
    """Takes (1, heads, tokens, features) and gives (1, tokens, heads, features), as transformers expects."""
    if attention_mask is not None or settings.get("position_bias") is not None:
        raise NotImplementedError("the model adds a mask or a bias of its own to attention")
    tiles, usual = _current.get()
    kernel = _fused if usual == "sdpa" else architectures.eager_attention(module)
    key, value = (part[0].transpose(0, 1).contiguous() for part in (key, value))  # a token is then one copy
    outputs = []
    for tile in tiles:
        seen = tile.keys.to(query.device)
        keys, values = (part.index_select(0, seen).transpose(0, 1)[None] for part in (key, value))
        mask = tile.mask.to(query.device, query.dtype)
        outputs.append(kernel(module, query[:, :, tile.queries], keys, values, mask, **settings)[0])
    return torch.cat(outputs, dim=1), None


def _fused(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor,
    scaling: float | None = None,
    **settings: Any,
) -> tuple[torch.Tensor, None]:
    groups = query.shape[1] // key.shape[1]
    if groups > 1 and query.device.type != "cpu":  # GPU kernels take a mask or grouped heads, not both
        key, value, groups = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1), 1
    output = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, mask, scale=scaling, enable_gqa=groups > 1
    )
    return output.transpose(1, 2), None


AttentionInterface.register(_NAME, _attend)
