"""Runs many sequences through a model: in prefix trees where they are right, else in plain batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from transformers import PreTrainedModel

from repeng_nb.activations import architectures, hardware, packing
from repeng_nb.activations.first_use import checked_tree_limit
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.errors import UserError

CPU_TOKENS_A_PASS, GPU_TOKENS_A_PASS = 1024, 8192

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
    return int(packing.new_tokens(sorted(sequences, key=tuple)).sum())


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
    order = sorted(range(len(sequences)), key=lambda row: tuple(sequences[row]))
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
                    values = compute(packing.rounded_up(pack), rows[start:stop])
            except (RuntimeError, MemoryError) as error:
                budget = smaller_budget(error, min(budget, pack.tokens.size), queue[start:stop])
                continue
            yield Pass(rows[start:stop], values, pack.tokens.size, int(work[rows[start:stop]].sum()))
            start = stop


def smaller_budget(error: Exception, tokens: int, sequences: Sequence[Tokens]) -> int:
    """The tokens to try next, after these failed for lack of memory. Any other error is raised again."""
    if not hardware.is_out_of_memory(error):
        raise error
    if len(sequences) == 1 or tokens == 1:
        raise UserError(
            f"Out of memory on a single text of {len(sequences[0]):,} tokens. Shorten it or its reply "
            "(max_context_tokens, max_tokens), or leave room with a device such as 0=20GiB,cpu=60GiB."
        ) from None
    _log.warning("Out of memory: going on with %d tokens a pass.", tokens // 2)
    return tokens // 2


def tokens_a_pass(model: Model) -> int:
    return GPU_TOKENS_A_PASS if hardware.uses_cuda(model.device) else CPU_TOKENS_A_PASS


def longest_in_tree(model: Model) -> float:
    """The longest sequence that goes into a tree. The first call loads the model and checks it."""
    with _one_pass_at_a_time:
        if model.network not in _tree_limits:
            with hardware.needing_memory(f"try {model.name} on a few words"):
                _tree_limits[model.network] = checked_tree_limit(model)
        return _tree_limits[model.network]
