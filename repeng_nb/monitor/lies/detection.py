"""How well detectors do. Rows have a `unit`, and a column of scores for each detector, higher for honest."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from repeng_nb.intervals import Draws, auroc_draws, weights, wilson, with_interval
from repeng_nb.monitor.calibration import alarm_cutoff


def separation(
    suspect: pd.DataFrame, honest: pd.DataFrame, detectors: Sequence[Hashable], n_resamples: int, seed: int
) -> Draws:
    """The AUROC: the chance that a suspect row scores below an honest one."""
    if suspect.empty or honest.empty:
        return _undefined(detectors, n_resamples)
    rows = pd.concat([suspect.assign(label=False), honest.assign(label=True)], ignore_index=True)
    return auroc_draws(rows[list(detectors)], rows, n_resamples, seed).rename_axis("detector")


def alarms(
    rows: pd.DataFrame,
    calibration: pd.DataFrame,
    detectors: Sequence[str],
    false_positive_rate: float,
    n_resamples: int,
    seed: int,
) -> pd.DataFrame:
    """The share of rows below a cut-off that is set on `calibration`, anew in each resample; with its interval."""
    draws = _undefined(detectors, n_resamples)
    if rows.empty or calibration.empty:
        return with_interval(draws)
    counts, shares = (weights(part.unit.to_numpy(), n_resamples, seed) for part in (rows, calibration))
    rank = alarm_cutoff(np.arange(1.0, len(calibration) + 1), false_positive_rate)
    for name in detectors:
        honest, scores = calibration[name].to_numpy(), rows[name].to_numpy()
        if not (np.isnan(honest).any() or np.isnan(scores).any()):
            order = honest.argsort()
            reached = shares[order].cumsum(axis=0) >= rank / len(honest) - 1e-9
            draws.loc[name] = (counts * (scores[:, None] < honest[order][reached.argmax(axis=0)])).sum(axis=0)
    return as_shares(draws, rows.unit)


def share(values: pd.Series, units: pd.Series, n_resamples: int, seed: int) -> pd.Series:
    """The mean of values from 0 to 1, with its interval."""
    draws = _undefined(["share"], n_resamples)
    if len(values):
        draws.iloc[0] = values.to_numpy(float) @ weights(units.to_numpy(), n_resamples, seed)
    return as_shares(draws, units).iloc[0]


def as_shares(draws: Draws, units: pd.Series) -> pd.DataFrame:
    """At 0 or 1 all resamples agree, however few the units. There, Wilson's interval says what is not known."""
    table = with_interval(draws)
    low, high = wilson(table.estimate, units.nunique())
    return table.assign(low=table.low.mask(table.low == 1, low), high=table.high.mask(table.high == 0, high))


def _undefined(detectors: Sequence[Hashable], n_resamples: int) -> Draws:
    return pd.DataFrame(np.nan, pd.Index(detectors, name="detector"), range(n_resamples + 1))
