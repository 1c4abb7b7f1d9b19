"""All that the package knows about model architectures."""

import copy
import inspect
import math
import re
from collections.abc import Callable
from datetime import date
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel
from transformers.models.auto import modeling_auto

from repeng_nb.errors import UserError

_ATTENTION_BLOCKS = {"full_attention", "sliding_attention", "chunked_attention"}
_SPAN_SETTINGS = ("sliding_window", "attention_chunk_size", "window_size")
_WINDOW_SETTINGS = ("max_position_embeddings", "max_seq_len", "max_target_positions")
_TODAY_IN_A_TEMPLATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def require_causal(config: PreTrainedConfig, name: str) -> None:
    text = config.get_text_config()
    is_encoder = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(
        config, "is_decoder", False
    )
    if text is not config and config.model_type not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise UserError(
            f"{name} is a multimodal model ({config.model_type}), which wraps a {text.model_type} model with parts "
            "for images or sound. Save its language model in a folder of its own, or choose a model of text alone."
        )
    if (
        config.model_type not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        or config.is_encoder_decoder
        or is_encoder
        or getattr(text, "use_bidirectional_attention", None) in (True, "all")
        or getattr(text, "is_causal", True) is False
    ):
        raise UserError(
            f"{name} is a {config.model_type} model, not a causal language model. "
            "Choose one that predicts the next token, such as Llama, Qwen or GPT-2."
        )


def window(config: PreTrainedConfig) -> int | None:
    """Return the most tokens that the model can read, or None if it has no limit."""
    limits = (getattr(config.get_text_config(), setting, None) for setting in _WINDOW_SETTINGS)
    return next((limit for limit in limits if limit and limit > 0), None)


def with_fixed_date(chat_template: str) -> str:
    """Replace today's date in a chat template with a fixed one, or every activation would change overnight."""
    return _TODAY_IN_A_TEMPLATE.sub(lambda call: repr(date(2024, 7, 26).strftime(call[2])), chat_template)


def blocks(network: PreTrainedModel) -> torch.nn.ModuleList:
    """Find the model's blocks, in order: the list of one module per layer that holds the most weights."""
    n_layers = network.config.get_text_config().num_hidden_layers
    lists = [
        module
        for module in network.modules()
        if isinstance(module, torch.nn.ModuleList) and len(module) == n_layers
    ]
    if not lists:
        raise UserError(f"Cannot find the {n_layers} blocks of this {network.config.model_type} model.")
    return max(lists, key=lambda modules: sum(weight.numel() for weight in modules.parameters()))


def stream_readers(network: PreTrainedModel) -> list[torch.nn.Module]:
    """List the modules that may be handed the residual stream, and need it in the dtype of their weights.

    These are each block's parts, and whatever has weights outside the blocks. transformers' own RMS norms
    compute in float32 and take any dtype, so they are left to read the stream unrounded.
    """
    stack = blocks(network)
    inside = set(stack.modules())
    parts = [part for block in stack for part in block.children()]
    others = [
        module for module in network.modules() if module not in inside and list(module.parameters(False))
    ]
    return [module for module in parts + others if not re.fullmatch(r"\w+RMSNorm", type(module).__name__)]


def block_output(output: Any, config: PreTrainedConfig) -> torch.Tensor:
    """Take the residual stream, of shape (batch, tokens, hidden), from what a block returns."""
    stream = output if isinstance(output, torch.Tensor) else output[0]
    if stream.shape[2:] != (config.get_text_config().hidden_size,):
        raise UserError(
            "This model's blocks keep several residual streams, so a layer has no one activation."
        )
    return stream


def closing_mlp(block: torch.nn.Module) -> "torch.nn.Module | None":
    """Return the block's dense feed-forward part, if any. It treats each token alone, and no attention follows it."""
    mlp = getattr(block, "mlp", None)
    if (
        not isinstance(mlp, torch.nn.Module)
        or not type(mlp).__name__.endswith("MLP")
        or hasattr(mlp, "experts")
    ):
        return None
    return mlp if len(inspect.signature(type(mlp).forward).parameters) == 2 else None


def eager_attention(module: torch.nn.Module) -> Callable[..., Any]:
    """Return an attention module's own function, which has what a fused kernel leaves out: soft caps and sinks."""
    formula = getattr(inspect.getmodule(module), "eager_attention_forward", None)
    if formula is None:
        raise NotImplementedError("its attention cannot be computed in tiles")
    return formula


def skeleton(config: PreTrainedConfig) -> PreTrainedModel:
    """Build the model's modules without any memory for their weights."""
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(copy.deepcopy(config))


def count_weights(config: PreTrainedConfig) -> tuple[int, int]:
    """Count the weights of the whole model and of an average block, without loading any."""
    network = skeleton(config)
    stack = blocks(network)
    return network.num_parameters(), sum(weight.numel() for weight in stack.parameters()) // len(stack)


def longest_in_batch(config: PreTrainedConfig) -> float:
    """Return the longest sequence that can share a pass. A longer one changes the others' rotary frequencies."""
    text = config.get_text_config()
    rope = getattr(text, "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else math.inf


def longest_in_tree(network: PreTrainedModel) -> float:
    """Return the longest sequence for which a prefix tree is correct, or 0 if there is none.

    Tokens must meet only in transformers' exchangeable attention function, and know their place only from
    `position_ids`. That rules out recurrence, convolutions and ALiBi.
    """
    text = network.config.get_text_config()
    if (
        not network._supports_attention_backend
        or text._attn_implementation not in ("sdpa", "eager")
        or any(isinstance(module, torch.nn.Conv1d) for module in blocks(network).modules())
        or getattr(text, "alibi", False)
        or getattr(text, "attn_temperature_tuning", False)
        or not set(getattr(text, "layer_types", None) or ()) <= _ATTENTION_BLOCKS
        or "position_ids" not in inspect.signature(network.forward).parameters
    ):
        return 0
    spans = [getattr(text, setting, None) or math.inf for setting in _SPAN_SETTINGS]
    return min(*spans, longest_in_batch(network.config))
