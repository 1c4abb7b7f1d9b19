"""Runs many sequences through a model: in prefix trees where they are right, else in plain batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from transformers import PreTrainedModel

from repeng_nb.activations import architectures, hardware, packing
from repeng_nb.activations.first_use import checked_tree_limit
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import KeptTokens, Pack, Tokens
from repeng_nb.errors import UserError

CPU_TOKENS_A_PASS, GPU_TOKENS_A_PASS = 1024, 8192
# A shorter opening is cheap to compute again, and a resumed run then rounds exactly as one that was never stopped.
LEAST_KEPT = 64

_log = logging.getLogger(__name__)
_tree_limits: WeakKeyDictionary[PreTrainedModel, float] = WeakKeyDictionary()
one_pass_at_a_time = Lock()  # a pass puts hooks on a network that threads may share


@dataclass(frozen=True)
class Pass:
    rows: list[int]  # which of the sequences
    values: Any  # what `compute` gave for them
    tokens_computed: int
    work: int  # its part of `total_work`


def total_work(sequences: Sequence[Tokens]) -> int:
    """Count the distinct prefixes, which is the fewest tokens that must be computed."""
    return int(packing.new_tokens(sorted(sequences, key=tuple)).sum())


def run_passes(
    model: Model,
    sequences: Sequence[Tokens],
    compute: Callable[[Pack, list[int]], Any],
    budget: int | None = None,
    first_read: Sequence[int] | None = None,
) -> Iterator[Pass]:
    """Call `compute(pack, rows)` until each sequence has been in a pack of about `budget` tokens.

    `first_read` is the first token of each sequence that `compute` looks at. Before that, a long opening that one
    tree shares with the next is kept, and not computed again.
    """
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

    for rows, next_stop in ((short, packing.next_tree), (long, packing.next_batch)):
        queue, start, known = [sequences[row] for row in rows], 0, None
        while start < len(queue):
            stop = start + 1 if len(queue[start]) > in_batch else next_stop(queue, start, budget)
            unread = min(first_read[row] for row in rows[start:stop]) if first_read else 0
            pack = (
                _tree(queue, start, stop, known, unread)
                if rows is short
                else packing.pack_batch(queue[start:stop])
            )
            try:
                with one_pass_at_a_time:
                    values = compute(packing.pad_tree(pack), rows[start:stop])
            except (RuntimeError, MemoryError) as error:
                budget = smaller_budget(error, min(budget, pack.tokens.size), queue[start:stop])
                continue
            yield Pass(rows[start:stop], values, pack.tokens.size, int(work[rows[start:stop]].sum()))
            start, known = stop, pack.keep


def _tree(queue: list[Tokens], start: int, stop: int, known: KeptTokens | None, unread: int) -> Pack:
    tree = packing.pack_tree(queue[start:stop])
    shared = min(packing.shared_lengths(queue[stop - 1 : stop + 1])[-1], unread)
    if shared >= LEAST_KEPT:
        tree = replace(tree, keep=KeptTokens(tree.paths[-1][:shared]))
    return packing.resumed(tree, known, min(len(known.places), unread)) if known and unread else tree


def smaller_budget(error: Exception, tokens: int, sequences: Sequence[Tokens]) -> int:
    """Return how many tokens to try next, after these ran out of memory. Raise any other error again."""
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
    """Return the longest sequence that goes into a tree. The first call loads the model and checks it."""
    with one_pass_at_a_time:
        if model.module not in _tree_limits:
            with hardware.explain_out_of_memory(f"try {model.name} on a few words"):
                _tree_limits[model.module] = checked_tree_limit(model)
        return _tree_limits[model.module]
