"""The book's 95% intervals."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Z_95 = 1.959964


def wilson(proportion: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends of Wilson's interval; from 0 to 1 where `n` is 0."""
    n = np.asarray(n, dtype=float)
    successes = np.nan_to_num(np.asarray(proportion, dtype=float)) * n
    centre = (successes + Z_95**2 / 2) / (n + Z_95**2)
    variance = successes * (n - successes) / np.maximum(n, 1)
    half = Z_95 * np.sqrt(variance + Z_95**2 / 4) / (n + Z_95**2)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)


def with_interval(draws: pd.DataFrame) -> pd.DataFrame:
    """`estimate`, `low` and `high` for each row of draws: column 0 is the data, the rest are resamples.

    A resample on which the statistic is undefined counts against both ends, so it cannot narrow an interval.
    """
    values = draws.to_numpy(dtype=float).round(6)  # so that rounding error never passes for a difference
    resamples = values[:, 1:]
    low = np.quantile(np.where(np.isnan(resamples), -np.inf, resamples), 0.025, axis=1, method="lower")
    high = np.quantile(np.where(np.isnan(resamples), np.inf, resamples), 0.975, axis=1, method="higher")
    # The resamples of a statistic that counts or selects can all lie to one side of it.
    low, high = np.minimum(low, values[:, 0]), np.maximum(high, values[:, 0])
    table = pd.DataFrame({"estimate": values[:, 0], "low": low, "high": high}, index=draws.index)
    return table.replace([-np.inf, np.inf], np.nan).reset_index()


def with_nulls(draws: pd.DataFrame) -> pd.DataFrame:
    """`with_interval` for draws that have a `source` level. A null's row also gets `lead_low` and `lead_high`:
    the paired interval of how far the source "probes" lies above it."""
    real = draws[draws.index.get_level_values("source") == "probes"].droplevel("source")
    lead = with_interval(real.reindex(draws.index.droplevel("source")).set_axis(draws.index) - draws)
    return with_interval(draws).assign(lead_low=lead.low, lead_high=lead.high)


def no_results(*names: str) -> pd.DataFrame:
    """What `with_nulls` would give where a study has nothing to measure. `names` are its other columns."""
    numbers = dict.fromkeys(["estimate", "low", "high", "lead_low", "lead_high"], float)
    return pd.DataFrame(columns=[*names, "source", *numbers]).astype(numbers)


def across(values: pd.DataFrame, n_resamples: int, seed: int) -> pd.DataFrame:
    """Draws of each row's mean, where the columns are the independent units; missing values are passed over."""
    weights = np.random.default_rng(seed).poisson(size=(values.shape[1], n_resamples + 1))
    weights[:, 0] = weights[:, ~weights.any(axis=0)] = 1
    return (values.fillna(0) @ weights) / (values.notna().astype(float) @ weights)
