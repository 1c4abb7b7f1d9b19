"""The AUROC with its interval, and the best point of a ROC curve."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from repeng_nb.intervals.bootstrap import weights
from repeng_nb.intervals.draws import OBSERVED, Draws, divide

_LEAST_UNITS = 5  # resamples of fewer, in either class, would give an interval that is far too narrow


def auroc(scores: ArrayLike, labels: ArrayLike) -> Any:
    """Give the chance that a true row outscores a false one, a tie counting half.

    Parameters
    ----------
    scores : array-like of shape (rows,) or (scorers, rows)
    labels : array-like of shape (rows,)

    Returns
    -------
    float, or ndarray of shape (scorers,)
        NaN if the rows are of one class.
    """
    scores, labels = np.asarray(scores), np.asarray(labels, bool)
    if scores.ndim == 1:
        return float(auroc(scores[None], labels)[0])
    true, false = np.sort(scores[:, labels]), np.sort(scores[:, ~labels])
    if not true.size or not false.size:
        return np.full(len(scores), np.nan)
    doubled = [
        (f.searchsorted(t, "left") + f.searchsorted(t, "right")).sum()
        for t, f in zip(true, false, strict=True)
    ]
    return np.array(doubled) / (2 * true.shape[1] * false.shape[1])


def auroc_draws(scores: pd.DataFrame, rows: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """Resample the AUROC. All scorers meet the same resamples, so a difference of two is paired.

    Parameters
    ----------
    scores : DataFrame
        A column a scorer, and a row for each of `rows`.
    rows : DataFrame
        With `label`, and the `unit` by which they are resampled.
    n_resamples, seed : int

    Returns
    -------
    Draws
        A row a scorer. It has no resamples if a class has fewer than 5 units.
    """
    counts, draws = weights(rows.unit, n_resamples, seed) * len(rows), {}
    classes = [pd.DataFrame(counts * (rows.label == label).to_numpy()[:, None]) for label in (True, False)]
    for name, column in scores.items():
        true, false = (side.groupby(column.to_numpy()).sum() for side in classes)  # in order of score
        draws[name] = divide((true * (false.cumsum() - false / 2)).sum(), true.sum() * false.sum())
    table = pd.DataFrame(draws).T
    if rows.groupby("label").unit.nunique().min() < _LEAST_UNITS:
        table[table.columns.drop(OBSERVED)] = np.nan
    return table


def best_cutoff(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Find each scorer's cut-off whose ROC point lies nearest (0, 1). Scores are shaped (scorers, rows).

    It lies midway between the scores on either side of it.
    """
    order = np.argsort(-scores, axis=1)
    falling = np.take_along_axis(scores, order, axis=1).astype(float)
    hits = labels[order].cumsum(axis=1)
    false_alarms = np.arange(1, len(labels) + 1) - hits
    distance = np.hypot(1 - hits / max(labels.sum(), 1), false_alarms / max((~labels).sum(), 1))
    below = np.column_stack([falling[:, 1:], np.full(len(scores), -np.inf)])
    distance[falling == below] = np.inf  # no cut-off parts equal scores
    return np.take_along_axis((falling + below) / 2, distance.argmin(axis=1)[:, None], axis=1)[:, 0]
