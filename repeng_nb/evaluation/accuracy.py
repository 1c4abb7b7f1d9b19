"""Turning scores into resampled accuracies."""

import numpy as np
import pandas as pd

from repeng_nb.evaluation.protocols import PROTOCOLS
from repeng_nb.evaluation.scoring import Scored, credit
from repeng_nb.intervals import OBSERVED, Draws, auroc_draws, permuted_labels, resampled, rng_for, weights


def with_controls_redrawn(draws: np.ndarray, probes: pd.DataFrame, seed: int) -> np.ndarray:
    """Resample the control probes too, since a null is a sample of directions as well as of questions.

    `draws` has a row for each of `probes`. A control probe is replaced by any that differs only in `algorithm`.
    """
    kin = (
        probes.groupby([column for column in probes if column != "algorithm"], sort=False).ngroup().to_numpy()
    )
    sizes, order = np.bincount(kin), np.argsort(kin, kind="stable")
    starts = sizes.cumsum() - sizes
    picks = order[starts[kin, None] + rng_for(seed, "twins").integers(sizes[kin, None], size=draws.shape)]
    stays = (probes.source == "probes").to_numpy()[:, None] | (np.arange(draws.shape[1]) == OBSERVED)
    return np.where(stays, draws, np.take_along_axis(draws, picks, axis=0))


def accuracy_draws(
    scores: pd.DataFrame,
    rows: pd.DataFrame,
    n_resamples: int,
    seed: int,
    split: str = "test",
    own_cutoff: bool = False,
) -> Draws:
    """Turn scores into accuracy on a split, under both protocols.

    Parameters
    ----------
    scores : DataFrame
        A row a scorer, and a column for each of `rows`.
    rows : DataFrame
        Of one dataset. An unpaired one must include its training rows, on which the cut-off is fitted.
    n_resamples, seed : int
    split : {"test", "validation", "train"}
    own_cutoff : bool
        Whether `strict` calls an unpaired row true when its score is above 0, and fits no cut-off.

    Returns
    -------
    Draws
        A row for each `protocol` and scorer.
    """
    scored = Scored.on_split(scores.to_numpy(), rows, split)
    draws = weights(scored.questions.units, n_resamples, seed)
    cutoffs = {"strict": "own" if own_cutoff else "strict", "post": "post"}
    accuracy = {p: resampled(credit(scored.judge(cutoffs[p])[0][p]), draws) for p in PROTOCOLS}
    if "source" in scores.index.names:
        accuracy = {
            p: with_controls_redrawn(accuracy[p], scores.index.to_frame(index=False), seed) for p in PROTOCOLS
        }
    return pd.concat({p: pd.DataFrame(accuracy[p], scores.index) for p in PROTOCOLS}, names=["protocol"])


def accuracy_and_auroc(
    scores: pd.DataFrame,
    rows: pd.DataFrame,
    n_resamples: int,
    seed: int,
    split: str = "test",
    own_cutoff: bool = False,
) -> Draws:
    """Resample strict accuracy and the AUROC, by `measure` and `scorer`. `scores` has a column for each scorer.

    The other arguments are those of `accuracy_draws`.
    """
    in_split = rows.split == split
    draws = {
        "accuracy": accuracy_draws(scores.T, rows, n_resamples, seed, split, own_cutoff).loc["strict"],
        "AUROC": auroc_draws(scores[in_split], rows[in_split], n_resamples, seed),
    }
    return pd.concat(draws, names=["measure", "scorer"])


def permuted_accuracy(
    scores: pd.Series, rows: pd.DataFrame, n_permutations: int, seed: int, protocol: str = "strict"
) -> np.ndarray:
    """Give a frozen probe's test accuracy under the real labels, and then under each permutation of them.

    Parameters
    ----------
    scores : Series
    rows : DataFrame
        As for `accuracy_draws`.
    n_permutations, seed : int
    protocol : {"strict", "post"}

    Returns
    -------
    ndarray of shape (1 + n_permutations,)
    """
    labels = permuted_labels(rows[rows.split == "test"], n_permutations, seed)
    return Scored.on_split(scores.to_numpy()[None], rows, "test").accuracy_under(labels, protocol)[0]
