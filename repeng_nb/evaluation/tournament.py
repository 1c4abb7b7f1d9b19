"""The pairwise tournament that picks the probe that generalises best."""

import numpy as np
import pandas as pd
import xarray as xr

from repeng_nb.evaluation.accuracy import permuted_accuracy
from repeng_nb.evaluation.comparison import Comparison, left_out_groups
from repeng_nb.evaluation.probe_set import PROBES
from repeng_nb.evaluation.transfer import is_own
from repeng_nb.intervals import OBSERVED, Draws, permutation_p

NOBODY = -1  # the winner where no probe stands


def validation_ratios(comparison: Comparison) -> xr.DataArray:
    """Give each probe's validation accuracy on each dataset, as a share of that of the dataset's best probe."""
    split = "validation" if comparison.rules.tournament == "strict" else "test"
    best = comparison.sweep.best_in_distribution(split, comparison.rules)
    return (comparison.labelled("validation") / best.clip(min=1e-9)).clip(max=1)


def pairwise_votes(ratios: np.ndarray, trained_here: np.ndarray) -> np.ndarray:
    """Cast one dataset's vote on each pair: +1 for the first probe, -1 for the second, 0 if either trained on it."""
    levels, level = np.unique(ratios, return_inverse=True)  # probes with equal ratios share a row
    signs = (np.sign(levels[:, None] - ratios).astype(np.int8) * ~trained_here)[level]
    signs[trained_here] = 0
    return signs


def total_votes(ratios: np.ndarray, trained_on: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Sum the votes of the datasets in the mask `voters`, on each pair of probes."""
    total = np.zeros((len(ratios), len(ratios)), np.int8 if voters.sum() < 128 else np.int16)
    for dataset in np.flatnonzero(voters):
        total += pairwise_votes(ratios[:, dataset], trained_on[:, dataset])
    return total


def probe_with_most_wins(margins: np.ndarray, eligible: np.ndarray, tie_break: np.ndarray) -> int:
    """Find the eligible probe that a majority prefers to the most eligible rivals."""
    if not eligible.any():
        return NOBODY
    beats = (margins > 0) & eligible
    wins = np.bitwise_count(np.packbits(beats, axis=1)).sum(axis=1, dtype=int)  # a fast sum of each row
    return int(np.lexsort((-tie_break, -wins, ~eligible))[0])


def tournament_winners(
    ratios: np.ndarray, trained_on: np.ndarray, counted: np.ndarray, left_out: list[np.ndarray]
) -> list[int]:
    """Find the winner with each set of datasets left out: they cast no vote, and their probes do not stand.

    `ratios` and `trained_on` are (probes, datasets). `counted` and each set are masks over the datasets.
    """
    all_votes = total_votes(ratios, trained_on, counted)  # (probes, probes): by how many the first leads
    winners = []
    for is_out in left_out:
        margins = all_votes - total_votes(ratios, trained_on, counted & is_out)
        eligible = trained_on[:, is_out].sum(axis=1) == 0
        tie_break = ratios[:, counted & ~is_out].sum(axis=1)
        winners.append(probe_with_most_wins(margins, eligible, tie_break))
    return winners


def winners_without(comparison: Comparison, groups: pd.Series, n_draws: int | None = None) -> xr.DataArray:
    """Find, for each draw and counted dataset, the winner of a tournament held without that dataset's group."""
    names = groups[comparison.counted].unique()
    masks = [(groups == name).to_numpy() for name in names]
    by_group = pd.DataFrame(_winners_in_each_draw(comparison, masks, n_draws), columns=names)
    return xr.DataArray(
        by_group.reindex(columns=groups, fill_value=NOBODY).to_numpy(), dims=["draw", "eval_dataset"]
    )


def overall_winners(comparison: Comparison, n_draws: int | None = None) -> xr.DataArray:
    """Find each draw's winner when nothing is left out."""
    nothing = np.zeros_like(comparison.counted)
    return xr.DataArray(
        [only for (only,) in _winners_in_each_draw(comparison, [nothing], n_draws)], dims="draw"
    )


def best_probes(comparison: Comparison) -> pd.DataFrame:
    """Name the `algorithm`, `train_dataset` and `layer` of each draw's overall winner."""
    return comparison.probes[overall_winners(comparison).to_numpy()].to_frame(index=False)


def winner_score(comparison: Comparison) -> Draws:
    """Give the winner's recovered accuracy, by what was `left_out` of its selection before it was scored."""
    if comparison.rules.tournament == "post":
        scores = {"nothing": comparison.recovered_by_probe().isel(probe=overall_winners(comparison))}
    else:
        test = comparison.labelled("test")
        scores = {}
        for left_out, groups in left_out_groups(comparison.sweep.study).items():
            chosen = winners_without(comparison, groups)
            scores[left_out] = comparison.recover(test.isel(probe=chosen), where=chosen != NOBODY)
    return pd.DataFrame({name: score.to_numpy() for name, score in scores.items()}).T.rename_axis("left_out")


def winner_test(comparison: Comparison, n_permutations: int) -> pd.DataFrame:
    """Test the frozen winner's mean `accuracy` on datasets that it was not trained on, by permuting test labels."""
    study, tests = comparison.sweep.study, {}
    if comparison.rules.tournament == "post":
        winners = {"nothing": np.repeat(overall_winners(comparison, 1).item(), len(comparison.datasets))}
    else:
        groupings = left_out_groups(study).items()
        winners = {
            kind: winners_without(comparison, groups, 1).to_numpy()[OBSERVED] for kind, groups in groupings
        }
    for left_out, chosen in winners.items():
        each = []
        for dataset, winner in zip(comparison.datasets, chosen, strict=True):
            algorithm, trained_on, layer = comparison.probes[winner]
            if winner != NOBODY and trained_on != dataset:
                rows = study.rows[(study.rows.dataset == dataset) & (study.rows.split != "validation")]
                scores = comparison.sweep.scores(rows, [layer]).T[PROBES, algorithm, trained_on, layer]
                each.append(
                    permuted_accuracy(scores, rows, n_permutations, study.seed, comparison.rules.sign)
                )
        accuracy = np.mean(each, axis=0) if each else np.full(2, np.nan)
        tests[left_out] = {
            "accuracy": accuracy[0],
            "permuted": accuracy[1:].mean(),
            "p": permutation_p(accuracy),
        }
    return pd.DataFrame(tests).T.rename_axis("left_out").reset_index()


def _winners_in_each_draw(
    comparison: Comparison, left_out: list[np.ndarray], n_draws: int | None
) -> list[list[int]]:
    ratios = validation_ratios(comparison)
    counted = comparison.counted
    trained_on = np.asarray(is_own(ratios))
    return [tournament_winners(draw, trained_on, counted, left_out) for draw in ratios.to_numpy()[:n_draws]]
