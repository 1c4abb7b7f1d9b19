"""The pairwise tournament that picks the probe that generalises best."""

import numpy as np
import pandas as pd
import xarray as xr

from repeng_nb.evaluation.comparison import Comparison
from repeng_nb.evaluation.transfer import is_own
from repeng_nb.intervals import Draws

NOBODY = -1  # the winner where no probe stands


def validation_ratios(comparison: Comparison) -> xr.DataArray:
    """Each probe's validation accuracy on each dataset, as a share of that of the dataset's best probe."""
    split = "validation" if comparison.rules.tournament == "strict" else "test"
    best = comparison.sweep.best_on_own(split, comparison.rules)
    return (comparison.labelled("validation") / best.clip(min=1e-9)).clip(max=1)


def votes(ratios: np.ndarray, trained_here: np.ndarray) -> np.ndarray:
    """One dataset's vote on each pair of probes: +1 for the first, -1 for the second, 0 if either trained on it."""
    levels, level = np.unique(ratios, return_inverse=True)  # probes with equal ratios share a row
    signs = (np.sign(levels[:, None] - ratios).astype(np.int8) * ~trained_here)[level]
    signs[trained_here] = 0
    return signs


def winner(margins: np.ndarray, eligible: np.ndarray, tie_break: np.ndarray) -> int:
    """The eligible probe that a majority prefers to the most eligible rivals."""
    if not eligible.any():
        return NOBODY
    beats = (margins > 0) & eligible
    wins = np.bitwise_count(np.packbits(beats, axis=1)).sum(axis=1, dtype=int)  # a fast sum of each row
    return int(np.lexsort((-tie_break, -wins, ~eligible))[0])


def hold(
    ratios: np.ndarray, trained_on: np.ndarray, counted: np.ndarray, left_out: list[np.ndarray]
) -> list[int]:
    """The winner with each set of datasets left out: they cast no vote, and their probes do not stand.

    `ratios` and `trained_on` are (probes, datasets). `counted` and each set are masks over the datasets.
    """

    def votes_of(datasets: np.ndarray) -> np.ndarray:
        total = np.zeros((len(ratios), len(ratios)), np.int8 if counted.sum() < 128 else np.int16)
        for dataset in np.flatnonzero(datasets):
            total += votes(ratios[:, dataset], trained_on[:, dataset])
        return total

    margins = votes_of(counted)
    return [
        winner(
            margins - votes_of(counted & out),
            eligible=trained_on[:, out].sum(axis=1) == 0,
            tie_break=ratios[:, counted & ~out].sum(axis=1),
        )
        for out in left_out
    ]


def winners_without(comparison: Comparison, groups: pd.Series) -> xr.DataArray:
    """For each draw and counted dataset, the winner of a tournament held without that dataset's group."""
    names = groups[comparison.counted].unique()
    masks = [(groups == name).to_numpy() for name in names]
    by_group = pd.DataFrame(_in_each_draw(comparison, masks), columns=names)
    return xr.DataArray(
        by_group.reindex(columns=groups, fill_value=NOBODY).to_numpy(), dims=["draw", "eval_dataset"]
    )


def overall_winners(comparison: Comparison) -> xr.DataArray:
    """For each draw, the winner when nothing is left out."""
    nothing = np.zeros_like(comparison.counted)
    return xr.DataArray([only for (only,) in _in_each_draw(comparison, [nothing])], dims="draw")


def best_probes(comparison: Comparison) -> pd.DataFrame:
    """The `algorithm`, `train_dataset` and `layer` of each draw's overall winner."""
    return comparison.probes[overall_winners(comparison).to_numpy()].to_frame(index=False)


def winner_score(comparison: Comparison) -> Draws:
    """The recovered accuracy of the winner, by what was `left_out` of its selection before it was scored."""
    if comparison.rules.tournament == "post":
        scores = {"nothing": comparison.recovered_by_probe().isel(probe=overall_winners(comparison))}
    else:
        families, test, scores = comparison.sweep.study.datasets().family, comparison.labelled("test"), {}
        for left_out, groups in {"dataset": families.index.to_series(), "family": families}.items():
            chosen = winners_without(comparison, groups)
            scores[left_out] = comparison.recover(test.isel(probe=chosen), where=chosen != NOBODY)
    return pd.DataFrame({name: score.to_numpy() for name, score in scores.items()}).T.rename_axis("left_out")


def _in_each_draw(comparison: Comparison, left_out: list[np.ndarray]) -> list[list[int]]:
    ratios, counted = validation_ratios(comparison), comparison.counted
    trained_on = np.asarray(is_own(ratios))
    return [hold(draw, trained_on, counted, left_out) for draw in ratios.to_numpy()]
