import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from repeng_nb.evaluation.tournament import pairwise_votes, tournament_winners


def test_a_tournament_worked_out_by_hand():
    # Probe i was trained on dataset i. A has the best mean, thanks to its own dataset, which casts no vote for it.
    ratios = np.array(
        [
            [1.0, 0.90, 0.70, 0.70],  # A
            [0.2, 1.00, 0.80, 0.80],  # B
            [0.3, 0.50, 1.00, 0.75],  # C
        ]
    )
    trained_on = np.eye(3, 4, dtype=bool)
    # A against B: datasets 2 and 3 vote B. A against C: 1 votes A, 3 votes C. B against C: 0 votes C, 3 votes B.
    assert sum(map(pairwise_votes, ratios.T, trained_on.T)).tolist() == [[0, -2, 0], [2, 0, 0], [0, 0, 0]]
    nothing, second, third = np.zeros(4, bool), np.arange(4) == 1, np.arange(4) == 3
    # Without dataset 1, B does not stand and C beats A. Without 3, each wins once, and A has the highest ratios.
    assert tournament_winners(ratios, trained_on, ~nothing, [nothing, second, third, ~nothing]) == [
        1,
        2,
        0,
        -1,
    ]


@given(st.integers(0, 10_000))
def test_agrees_with_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    ratios, home = rng.integers(0, 5, (12, 5)) / 4, rng.integers(0, 5, 12)
    counted, out = rng.random(5) < 0.8, np.arange(5) == rng.integers(5)
    standing = [i for i in range(12) if not out[home[i]]]

    def beats(i, j):
        voting = [d for d in range(5) if counted[d] and not out[d] and d not in (home[i], home[j])]
        return sum(np.sign(ratios[i, d] - ratios[j, d]) for d in voting) > 0

    expected = max(
        standing, key=lambda i: (sum(beats(i, j) for j in standing), ratios[i, counted & ~out].sum())
    )
    assert tournament_winners(ratios, home[:, None] == np.arange(5), counted, [out]) == [expected]
