"""Runs many sequences through a model: in prefix trees where they are right, else in plain batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from transformers import PreTrainedModel

from repeng_nb.activations import architectures, hardware, packing
from repeng_nb.activations.forward import last_token_activations
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.errors import UserError

CPU_TOKENS_A_PASS, GPU_TOKENS_A_PASS = 1024, 8192
# How far a tree may be from a plain pass, as a share of the largest value in a row's layer.
_TOLERANCES = {"float32": 1e-4, "float16": 0.02, "bfloat16": 0.1}
_CHECK_TEXT = "A river runs past the old mill, and seven geese follow it down to the sea."

_log = logging.getLogger(__name__)
_tree_limits: WeakKeyDictionary[PreTrainedModel, float] = WeakKeyDictionary()
_one_pass_at_a_time = Lock()  # a pass puts hooks on a network that threads may share


@dataclass(frozen=True)
class Pass:
    rows: list[int]  # which of the sequences
    values: np.ndarray  # a result for each of them
    tokens_computed: int
    work: int  # its part of `total_work`


def total_work(sequences: Sequence[Tokens]) -> int:
    """The number of distinct prefixes: the fewest tokens that must be computed."""
    return int(packing.new_tokens(sorted(sequences)).sum())


def run_passes(
    model: Model,
    sequences: Sequence[Tokens],
    compute: Callable[[Pack, list[int]], np.ndarray],
    budget: int | None = None,
) -> Iterator[Pass]:
    """Calls `compute(pack, rows)` until each sequence has been in a pack of about `budget` tokens."""
    if not sequences:
        return
    hardware.keep_freed_memory()
    budget = budget or tokens_a_pass(model)
    order = sorted(range(len(sequences)), key=sequences.__getitem__)
    work = np.empty(len(order), int)
    work[order] = packing.new_tokens([sequences[row] for row in order])
    in_tree, in_batch = longest_in_tree(model), architectures.longest_in_batch(model.config)
    short = [row for row in order if len(sequences[row]) <= in_tree]
    long = sorted((row for row in order if len(sequences[row]) > in_tree), key=lambda r: -len(sequences[r]))

    for rows, next_stop, pack_up in (
        (short, packing.next_tree, packing.pack_tree),
        (long, packing.next_batch, packing.pack_batch),
    ):
        queue, start = [sequences[row] for row in rows], 0
        while start < len(queue):
            stop = start + 1 if len(queue[start]) > in_batch else next_stop(queue, start, budget)
            pack = pack_up(queue[start:stop])
            try:
                with _one_pass_at_a_time:
                    values = compute(pack, rows[start:stop])
            except torch.OutOfMemoryError:
                if stop == start + 1 or budget == 1:
                    raise UserError(
                        f"Out of memory on a single text of {len(queue[start]):,} tokens. Lower "
                        "max_context_tokens, or leave room with a device such as 0=20GiB,cpu=60GiB."
                    ) from None
                budget = max(1, min(budget, pack.tokens.size) // 2)
                _log.warning("Out of memory: going on with %d tokens a pass.", budget)
                continue
            yield Pass(rows[start:stop], values, pack.tokens.size, int(work[rows[start:stop]].sum()))
            start = stop


def tokens_a_pass(model: Model) -> int:
    return GPU_TOKENS_A_PASS if hardware.uses_cuda(model.device) else CPU_TOKENS_A_PASS


def longest_in_tree(model: Model) -> float:
    """What the architecture allows, once a tree has been seen to agree with plain passes."""
    network = model.network
    with _one_pass_at_a_time:
        if network not in _tree_limits:
            limit = architectures.longest_in_tree(network)
            if limit and (fault := _tree_fault(model, int(min(limit, model.window or limit, 12)))):
                _log.warning("%s takes plain batches, which are slower: %s.", model.name, fault)
                limit = 0
            _tree_limits[network] = limit
        return _tree_limits[network]


def _tree_fault(model: Model, length: int) -> str | None:
    """A wrong activation is silent, so a few branching rows go both ways, through every block."""
    trunk = model.tokenizer(_CHECK_TEXT)["input_ids"][:length]
    forks = (len(trunk) // 2, 1)
    rows = sorted([trunk, trunk[:-1] or trunk, *(trunk[:fork] + trunk[: fork - 1 : -1] for fork in forks)])
    layers = range(model.n_layers)
    plain = last_token_activations(model.network, packing.pack_batch(rows), layers)
    try:
        tree = last_token_activations(model.network, packing.pack_tree(rows), layers)
    except (NotImplementedError, RuntimeError, TypeError, ValueError, IndexError, KeyError) as error:
        return f"a prefix tree fails on it ({error})"
    allowed = _TOLERANCES[model.dtype] * np.abs(plain).max(axis=-1, keepdims=True)
    agrees = (np.abs(tree - plain) <= allowed) | ~np.isfinite(allowed)  # overflow is reported where it counts
    return None if agrees.all() else "a prefix tree changes its activations"
