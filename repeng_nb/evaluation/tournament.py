"""The pairwise tournament that picks the probe that generalises best."""

import numpy as np
from scipy.stats import rankdata


def ballots(merit: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
    """Each dataset's vote on each pair of probes: +1 for the first, -1 for the second, 0 if either trained on it.

    `merit` and `trained_on` are shaped (probes, datasets), and the result (datasets, probes, probes).
    """
    ranks = np.ascontiguousarray(rankdata(merit, "dense", axis=0).T, dtype=np.int16)
    votes = (ranks[:, :, None] > ranks[:, None]).view(np.int8) - (ranks[:, :, None] < ranks[:, None]).view(
        np.int8
    )
    for vote, own in zip(votes, trained_on.T, strict=True):
        vote[own] = vote[:, own] = 0
    return votes


def winner(margins: np.ndarray, eligible: np.ndarray, tie_break: np.ndarray) -> int:
    """The eligible probe that a majority prefers to the most eligible rivals."""
    wins = np.bitwise_count(np.packbits((margins > 0) & eligible, axis=1)).sum(axis=1)
    return int(np.lexsort((-tie_break, -wins.astype(int), ~eligible))[0])


def winners(
    merit: np.ndarray, trained_on: np.ndarray, voters: np.ndarray, left_out: list[np.ndarray]
) -> list[int]:
    """The winner with each set of datasets left out: they cast no vote, and their probes do not stand.

    `voters` and each set are masks over the datasets. -1 means that no probe stands.
    """
    votes = ballots(merit[:, voters], trained_on[:, voters])
    margins = votes.sum(axis=0, dtype=np.int8 if len(votes) < 128 else np.int16)
    chosen = []
    for out in left_out:
        eligible = ~trained_on[:, out].any(axis=1)
        remaining = margins
        for voter in np.flatnonzero(out[voters]):
            remaining = remaining - votes[voter]
        tie_break = merit[:, voters & ~out].sum(axis=1)
        chosen.append(winner(remaining, eligible, tie_break) if eligible.any() else -1)
    return chosen
