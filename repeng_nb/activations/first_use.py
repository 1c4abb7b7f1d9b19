"""Tries a model on a few rows before its first use, since a wrong activation raises no error."""

import logging
from dataclasses import replace

import numpy as np

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.forward import last_token_activations
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import pack_batch, pack_tree
from repeng_nb.errors import UserError

# As a share of the largest value in one row's layer. On SmolLM2 in bfloat16, rounding comes to 0.04 at most,
# and wrong positions to 0.13 or more.
_TOLERANCES = {"float32": 1e-4, "float16": 0.02, "bfloat16": 0.1}
_TEXT = "A river runs past the old mill, and seven geese follow it down to the sea."
_LENGTH = 12


def checked_tree_limit(model: Model) -> float:
    """Return the longest sequence that the architecture allows in a tree, or 0 if a tree fails the check."""
    limit, layers = architectures.longest_in_tree(model.module), range(model.n_layers)
    rows = sample_rows(model, min(limit or _LENGTH, model.window or _LENGTH))
    batch = pack_batch(rows)
    both_ends = replace(batch, paths=batch.paths + [path[:1] for path in batch.paths])
    plain, first_tokens = np.split(last_token_activations(model.module, both_ends, layers), 2)
    if not agree(first_tokens, first_tokens[:1], model.dtype):
        raise UserError(f"{model.name} is not a causal language model: its tokens see later ones.")
    if not limit:
        return 0
    try:
        if agree(last_token_activations(model.module, pack_tree(rows), layers), plain, model.dtype):
            return limit
        fault = "a prefix tree changes its activations"
    except Exception as error:  # whatever it is, the plain pass above got through
        if hardware.is_out_of_memory(error):
            raise
        fault = f"a prefix tree fails on it ({error})"
    logging.getLogger(__name__).warning("%s takes plain batches, which are slower: %s.", model.name, fault)
    return 0


def sample_rows(model: Model, longest: float) -> list[list[int]]:
    """Make a few sorted token sequences that fork at several places."""
    trunk = model.tokenizer(_TEXT)["input_ids"][: int(max(min(_LENGTH, longest), 1))]
    branches = [trunk[:fork] + trunk[: fork - 1 : -1] for fork in (1, len(trunk) // 2)]
    return sorted([trunk, trunk[:-1] or trunk, *branches])


def agree(found: np.ndarray, expected: np.ndarray, dtype: str) -> bool:
    allowed = _TOLERANCES[dtype] * np.abs(expected).max(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):  # an overflow is reported later, if it is in a wanted layer
        return bool(((np.abs(found - expected) <= allowed) | ~np.isfinite(allowed)).all())
