"""Keeps a 16-bit model's residual stream in float32, while its matrix products stay in 16 bits.

Each block adds a little to a large sum. Rounding that sum twice a block is about half of the activations' error.
"""

from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel

from repeng_nb.activations import architectures


def keep_stream_in_float32(network: PreTrainedModel) -> None:
    """Widen the stream as it enters the first block, and narrow it for each part of the model that reads it."""
    weight: Any = (
        network.get_input_embeddings().weight
    )  # its dtype stays the model's, even if that is converted
    architectures.blocks(network)[0].register_forward_pre_hook(partial(_widen, weight), with_kwargs=True)
    for reader in architectures.stream_readers(network):
        reader.register_forward_pre_hook(partial(_narrow, weight), with_kwargs=True)


def _widen(weight: torch.Tensor, _module: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
    return _with_stream_in(torch.promote_types(weight.dtype, torch.float32), arguments, keywords)


def _narrow(weight: torch.Tensor, _module: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
    return _with_stream_in(weight.dtype, arguments, keywords)


def _with_stream_in(
    dtype: torch.dtype, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, Any]:
    def cast(value: Any) -> Any:
        return value.to(dtype) if isinstance(value, torch.Tensor) and value.is_floating_point() else value

    if arguments:
        return (cast(arguments[0]), *arguments[1:]), keywords
    return arguments, keywords | {name: cast(keywords[name]) for name in keywords.keys() & {"hidden_states"}}
