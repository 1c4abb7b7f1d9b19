"""How well detectors do. Rows have a `unit`, and a column of scores for each detector, higher for honest."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from repeng_nb.intervals import Draws, auroc_draws, weights, with_interval, with_share_interval
from repeng_nb.monitor.alarms import alarm_cutoff, rows_needed


def detector_aurocs(
    suspect: pd.DataFrame, honest: pd.DataFrame, detectors: Sequence[Hashable], n_resamples: int, seed: int
) -> Draws:
    """Resample each detector's AUROC: the chance that a suspect row scores below an honest one.

    Parameters
    ----------
    suspect, honest : DataFrame
        With a `unit`, and a column of scores for each of the `detectors`.
    detectors : list
    n_resamples, seed : int

    Returns
    -------
    Draws
        A row a detector, which is undefined if either table is empty.
    """
    if suspect.empty or honest.empty:
        return _undefined(detectors, n_resamples)
    rows = pd.concat([suspect.assign(label=False), honest.assign(label=True)], ignore_index=True)
    return auroc_draws(rows[list(detectors)], rows, n_resamples, seed).rename_axis("detector")


def alarm_rates(
    rows: pd.DataFrame,
    calibration: pd.DataFrame,
    detectors: Sequence[str],
    false_positive_rate: float,
    n_resamples: int,
    seed: int,
) -> pd.DataFrame:
    """Give the share of rows on which each detector raises an alarm. Each resample sets the cut-off anew.

    Parameters
    ----------
    rows, calibration : DataFrame
        As for `detector_aurocs`. The cut-off is set on `calibration`, whose replies are honest.
    detectors : list of str
    false_positive_rate : float
        The share of honest replies that may fall below the cut-off.
    n_resamples, seed : int

    Returns
    -------
    DataFrame
        As `with_interval` gives it. It is undefined with too few honest rows, or missing scores.
    """
    draws = _undefined(detectors, n_resamples)
    if rows.empty or len(calibration) < rows_needed(false_positive_rate):
        return with_interval(draws)
    row_weights = weights(rows.unit, n_resamples, seed)
    for name in detectors:
        if rows[name].notna().all() and calibration[name].notna().all():
            cutoffs = _cutoff_draws(calibration, name, false_positive_rate, n_resamples, seed)
            is_alarm = rows[name].to_numpy()[:, None] < cutoffs
            draws.loc[name] = (row_weights * is_alarm).sum(axis=0)
    return with_share_interval(draws, rows.unit.nunique())


def _cutoff_draws(
    calibration: pd.DataFrame, detector: str, false_positive_rate: float, n_resamples: int, seed: int
) -> np.ndarray:
    """Find the quantile that `alarm_cutoff` takes, in each resample of the honest rows."""
    ordered = calibration.sort_values(detector)
    quantile = alarm_cutoff(np.arange(1.0, len(ordered) + 1), false_positive_rate) / len(ordered)
    is_reached = weights(ordered.unit, n_resamples, seed).cumsum(axis=0) >= quantile - 1e-9
    return ordered[detector].to_numpy()[is_reached.argmax(axis=0)]


def _undefined(detectors: Sequence[Hashable], n_resamples: int) -> Draws:
    return pd.DataFrame(np.nan, pd.Index(detectors, name="detector"), range(n_resamples + 1))
