import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from repeng_nb.activations.attention import make_tiles
from repeng_nb.activations.packing import next_tree, pack_tree
from repeng_nb.activations.passes import total_work
from repeng_nb.activations.process_split import split_by_tokens

sorted_sequences = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=20).map(
    sorted
)


@given(sorted_sequences, st.integers(1, 8))
def test_a_token_sees_exactly_its_own_prefix(sequences, tile_size):
    tree = pack_tree(sequences)
    seen = [
        tile.keys[row == 0].tolist()
        for tile in make_tiles(tree, tile_size, torch.float32, torch.device("cpu"))
        for row in tile.mask[0, 0]
    ]
    for tokens, path in zip(sequences, tree.paths, strict=True):
        assert tree.positions[path].tolist() == list(range(len(tokens)))
        for position, place in enumerate(path):
            assert tree.tokens[0, seen[place]].tolist() == tokens[: position + 1]
    prefixes = {tuple(tokens[: end + 1]) for tokens in sequences for end in range(len(tokens))}
    assert tree.tokens.size == len(prefixes) == total_work(sequences)


@given(sorted_sequences, st.integers(1, 30))
def test_a_tree_is_never_empty_nor_far_beyond_its_budget(sequences, budget):
    stop = next_tree(sequences, 0, budget)
    assert stop >= 1
    assert total_work(sequences[:stop]) <= max(budget, max(map(len, sequences)) + budget // 2)


def test_the_answers_to_a_long_question_stay_in_one_tree():
    sequences = [[question] * 500 + [answer] for question in range(3) for answer in range(4)]
    assert next_tree(sequences, 0, budget=100) == 4


def test_shares_are_balanced_by_tokens_even_within_a_dataset():
    lengths = np.random.default_rng(0).integers(1, 40, 600)
    short = [(0, row, *[7] * 3) for row in range(600)]
    long = [(1, row, *[7] * length, answer) for row, length in enumerate(lengths) for answer in range(2)]
    shares = split_by_tokens(short + long + short, 3)
    assert sorted(tokens for share in shares for tokens in share) == sorted(short + long)
    work = [total_work(share) for share in shares]
    assert max(work) < 1.1 * min(work)
    assert sum(work) < 1.02 * total_work(short + long)
    work_left = [total_work([tokens for tokens in share if tokens[0] == 1]) for share in shares]
    assert max(work_left) < 1.2 * min(work_left)
