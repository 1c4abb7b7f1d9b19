"""Lays token sequences out for a forward pass: as a prefix tree, or as a right-padded batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

Tokens = Sequence[int]
_ROUND_SIZE = 32


@dataclass(frozen=True)
class KeptTokens:
    """Some of a tree's tokens, whose keys and values outlive its pass."""

    places: np.ndarray  # in the whole tree, with its known opening
    layers: list[Any] = field(
        default_factory=list
    )  # which the pass fills: pairs of (tokens, heads, features)


@dataclass(frozen=True)
class Pack:
    """The input of one forward pass."""

    tokens: np.ndarray  # (batch, length); a tree is a batch of one
    paths: list[np.ndarray]  # for each sequence, where its tokens stand in `tokens.ravel()`
    positions: np.ndarray | None = None  # trees only: each token's place in its own sequence
    known: KeptTokens | None = (
        None  # a tree's opening, which is not in `tokens`: its places in `paths` are negative
    )
    keep: KeptTokens | None = None

    @property
    def n_known(self) -> int:
        return len(self.known.places) if self.known else 0

    @property
    def last_tokens(self) -> np.ndarray:
        return np.array([path[-1] for path in self.paths])


def shared_lengths(sequences: Sequence[Tokens]) -> np.ndarray:
    """Count the opening tokens that each sequence shares with the one before it."""
    shared = np.zeros(len(sequences), int)
    for index, (before, tokens) in enumerate(pairwise(sequences), start=1):
        differences = (place for place, (a, b) in enumerate(zip(before, tokens, strict=False)) if a != b)
        shared[index] = next(differences, min(len(before), len(tokens)))
    return shared


def new_tokens(sequences: Sequence[Tokens]) -> np.ndarray:
    """Count the tokens that each of the sorted sequences adds to their prefix tree."""
    return np.array([len(tokens) for tokens in sequences], int) - shared_lengths(sequences)


def pack_tree(sequences: Sequence[Tokens]) -> Pack:
    """Pack sorted sequences as a tree that holds each distinct prefix once, in depth-first order."""
    tokens: list[int] = []
    positions: list[int] = []
    paths, path = [], np.empty(0, int)
    for sequence, shared in zip(sequences, shared_lengths(sequences), strict=True):
        path = np.concatenate([path[:shared], len(tokens) + np.arange(len(sequence) - shared)])
        paths.append(path)
        tokens += sequence[shared:]
        positions += range(shared, len(sequence))
    return Pack(np.array([tokens]), paths, np.array(positions))


def pad_tree(pack: Pack) -> Pack:
    """Pad a large tree with lone tokens: matrix products are up to a third slower at an awkward size."""
    if pack.positions is None or pack.tokens.size < 8 * _ROUND_SIZE:
        return pack
    filler = (0, -pack.tokens.size % _ROUND_SIZE)
    return replace(
        pack, tokens=np.pad(pack.tokens, ((0, 0), filler), "edge"), positions=np.pad(pack.positions, filler)
    )


def resumed(tree: Pack, known: KeptTokens, n: int) -> Pack:
    """Drop the tree's first `n` tokens, which all its sequences or its first ones share with `known`."""
    opening = KeptTokens(known.places[:n], [(keys[:n], values[:n]) for keys, values in known.layers])
    assert tree.positions is not None
    return Pack(tree.tokens[:, n:], [path - n for path in tree.paths], tree.positions[n:], opening, tree.keep)


def pack_batch(sequences: Sequence[Tokens]) -> Pack:
    """Pad sequences on the right, which needs no mask and moves no position: a causal model never looks ahead."""
    width = max(map(len, sequences))
    tokens = np.array([[*sequence, *[sequence[-1]] * (width - len(sequence))] for sequence in sequences])
    return Pack(tokens, [row * width + np.arange(len(sequence)) for row, sequence in enumerate(sequences)])


def next_tree(sequences: Sequence[Tokens], start: int, budget: int) -> int:
    """Return the index at which the tree that begins at `start` of the sorted sequences ends.

    The next tree must compute again the prefix that it shares with this one, so of the cuts that leave this
    one at least half full, the one that repeats the smallest share wins. Nothing before `start` matters, so
    a resumed run makes the same passes as one that was never stopped.
    """
    size, best, least_repeated = len(sequences[start]), None, np.inf
    for stop in range(start + 1, len(sequences)):
        shared = shared_lengths(sequences[stop - 1 : stop + 1])[1]
        if 2 * size >= budget and shared / size <= least_repeated:
            best, least_repeated = stop, shared / size
        size += len(sequences[stop]) - shared
        # Beside a prefix that fills the budget alone, there is still room for its branches.
        if size > max(budget, shared + budget // 2):
            return best or stop
    return len(sequences)


def next_batch(sequences: Sequence[Tokens], start: int, budget: int) -> int:
    """Return the index at which the batch that begins at `start` ends. The sequences go from long to short."""
    return min(start + max(1, budget // len(sequences[start])), len(sequences))
