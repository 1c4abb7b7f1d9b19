"""Splits an extraction over processes that never need to talk: each works out the same split."""

from collections.abc import Sequence

from repeng_nb.activations.cache import sequence_keys
from repeng_nb.activations.packing import Tokens, next_tree
from repeng_nb.activations.passes import GPU_TOKENS_A_PASS, total_work

_LEAST_PIECES_A_SHARE = 16


def split_by_tokens(sequences: Sequence[Tokens], n_shares: int) -> list[list[Tokens]]:
    """Split sequences into shares of about equal work, keeping the branches of a prefix together.

    Pieces are dealt out in turn, so what is left stays balanced when the cache already holds some datasets.
    """
    distinct = dict(zip(sequence_keys(sequences), sequences, strict=True))
    queue = sorted(distinct.values(), key=tuple)
    budget = min(GPU_TOKENS_A_PASS, total_work(queue) // (n_shares * _LEAST_PIECES_A_SHARE))
    shares: list[list[Tokens]] = [[] for _ in range(n_shares)]
    loads, start = [0] * n_shares, 0
    while start < len(queue):
        stop = next_tree(queue, start, budget)
        lightest = loads.index(min(loads))
        shares[lightest] += queue[start:stop]
        loads[lightest] += total_work(queue[start:stop])
        start = stop
    return shares
