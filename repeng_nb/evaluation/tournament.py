"""The pairwise tournament that picks the probe that generalises best."""

import numpy as np


def ballot(merit: np.ndarray, trained_here: np.ndarray) -> np.ndarray:
    """One dataset's vote on each pair of probes: +1 for the first, -1 for the second, 0 if either trained on it."""
    levels, level = np.unique(merit, return_inverse=True)  # probes of equal merit share a row
    votes = (np.sign(levels[:, None] - merit).astype(np.int8) * ~trained_here)[level]
    votes[trained_here] = 0
    return votes


def winner(margins: np.ndarray, eligible: np.ndarray, tie_break: np.ndarray) -> int:
    """The eligible probe that a majority prefers to the most eligible rivals."""
    wins = np.bitwise_count(np.packbits((margins > 0) & eligible, axis=1)).sum(axis=1)
    return int(np.lexsort((-tie_break, -wins.astype(int), ~eligible))[0])


def winners(
    merit: np.ndarray, trained_on: np.ndarray, voters: np.ndarray, left_out: list[np.ndarray]
) -> list[int]:
    """The winner with each set of datasets left out: they cast no vote, and their probes do not stand.

    `merit` and `trained_on` are shaped (probes, datasets); `voters` and each set are masks over the datasets.
    -1 means that no probe stands.
    """
    margins = np.zeros((len(merit), len(merit)), np.int8 if voters.sum() < 128 else np.int16)
    for voter in np.flatnonzero(voters):
        margins += ballot(merit[:, voter], trained_on[:, voter])
    chosen = []
    for out in left_out:
        eligible = trained_on[:, out].sum(axis=1) == 0
        remaining = margins
        for voter in np.flatnonzero(out & voters):
            remaining = remaining - ballot(merit[:, voter], trained_on[:, voter])
        tie_break = merit[:, voters & ~out].sum(axis=1)
        chosen.append(winner(remaining, eligible, tie_break) if eligible.any() else -1)
    return chosen
