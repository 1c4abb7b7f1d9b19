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

from repeng_nb.activations.packing import Pack

_NAME = "repeng_nb_tree"


@dataclass(frozen=True)
class Tile:
    queries: slice
    keys: torch.Tensor
    mask: torch.Tensor  # (queries, keys), added to the scores


_tiles: ContextVar[list[Tile]] = ContextVar("tiles")


def make_tiles(tree: Pack, size: int, dtype: torch.dtype, device: torch.device) -> list[Tile]:
    n_tokens = tree.tokens.size
    last_descendant = np.zeros(n_tokens, int)
    for path in tree.paths:
        last_descendant[path] = np.maximum(last_descendant[path], path[-1])
    tiles = []
    for start in range(0, n_tokens, size):
        stop = min(start + size, n_tokens)
        queries = np.arange(start, stop)[:, None]
        keys = np.flatnonzero(last_descendant[:stop] >= start)
        mask = np.where((keys <= queries) & (queries <= last_descendant[keys]), 0, -np.inf)
        tiles.append(
            Tile(
                slice(start, stop), torch.tensor(keys, device=device), torch.tensor(mask).to(dtype).to(device)
            )
        )
    return tiles


def attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, tiles: list[Tile], scale: float | None
) -> torch.Tensor:
    """Takes and gives (tokens, heads, features)."""
    outputs = []
    for tile in tiles:
        keys = tile.keys.to(query.device)
        parts = query[tile.queries], key.index_select(0, keys), value.index_select(0, keys)
        q, k, v = (part.transpose(0, 1)[None] for part in parts)
        if q.device.type != "cpu":  # the GPU kernels that take a mask want a key head for each query head
            k, v = (part.repeat_interleave(q.shape[1] // part.shape[1], dim=1) for part in (k, v))
        output = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, tile.mask.to(q.device, q.dtype), scale=scale, enable_gqa=q.shape[1] != k.shape[1]
        )
        outputs.append(output[0].transpose(0, 1))
    return torch.cat(outputs)


@contextmanager
def tree_attention(network: PreTrainedModel, tiles: list[Tile]) -> Iterator[None]:
    """Inside, the network attends over these tiles; outside, it is an ordinary model."""
    config = network.config.get_text_config()
    usual, token = config._attn_implementation, _tiles.set(tiles)
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = usual
        _tiles.reset(token)


def _attention_function(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    **settings: Any,
) -> tuple[torch.Tensor, None]:
    if attention_mask is not None or settings.get("position_bias") is not None:
        raise NotImplementedError("the model adds a mask or a bias of its own to attention")
    query, key, value = (part[0].transpose(0, 1).contiguous() for part in (query, key, value))
    return attend(query, key, value, _tiles.get(), scaling)[None], None


AttentionInterface.register(_NAME, _attention_function)
