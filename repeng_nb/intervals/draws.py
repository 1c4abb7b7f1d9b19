"""Draws, which are a statistic's values on the data and on its resamples, and the intervals that they give."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Z_95 = 1.959964
# A statistic a row. The column OBSERVED holds its value on the data, and each other column that on a resample.
Draws: TypeAlias = pd.DataFrame
OBSERVED = 0


def observed(draws: Draws) -> pd.Series:
    """Take each statistic's value on the data, without its resamples.

    Parameters
    ----------
    draws : Draws

    Returns
    -------
    Series
    """
    return draws[OBSERVED]


def divide(numerator: Any, denominator: Any) -> Any:
    """Divide, or give NaN where the denominator is not above 0, as where there is nothing to recover."""
    if hasattr(denominator, "dims"):  # a labelled array
        return numerator / denominator.where(denominator > 1e-6)
    return numerator / np.where(denominator > 1e-6, denominator, np.nan)


def wilson(proportion: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Give Wilson's interval of a proportion.

    Parameters
    ----------
    proportion, n : array-like
        The share of successes, and the number of trials.

    Returns
    -------
    low, high : ndarray
        From 0 to 1 where `n` is 0.
    """
    n = np.asarray(n, dtype=float)
    successes = np.nan_to_num(np.asarray(proportion, dtype=float)) * n
    centre = (successes + Z_95**2 / 2) / (n + Z_95**2)
    variance = successes * (n - successes) / np.maximum(n, 1)
    half = Z_95 * np.sqrt(variance + Z_95**2 / 4) / (n + Z_95**2)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)


def with_interval(draws: Draws) -> pd.DataFrame:
    """Summarise draws by an estimate and its 95% interval.

    A resample on which the statistic is undefined counts against both ends, so it cannot narrow an interval.

    Parameters
    ----------
    draws : Draws

    Returns
    -------
    DataFrame
        The levels of the index as columns, then `estimate`, `low` and `high`.
    """
    values = draws.to_numpy(dtype=float).round(6)  # so that rounding error never passes for a difference
    estimate, resamples = values[:, OBSERVED], np.delete(values, OBSERVED, axis=1)
    low = np.quantile(np.where(np.isnan(resamples), -np.inf, resamples), 0.025, axis=1, method="lower")
    high = np.quantile(np.where(np.isnan(resamples), np.inf, resamples), 0.975, axis=1, method="higher")
    # The resamples of a statistic that counts or selects can all lie to one side of it.
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    table = pd.DataFrame({"estimate": estimate, "low": low, "high": high}, index=draws.index)
    return table.replace([-np.inf, np.inf], np.nan).reset_index()


def with_share_interval(draws: Draws, n_units: int) -> pd.DataFrame:
    """Summarise draws of a share, taking Wilson's interval at 0 or 1, where even few units' resamples all agree.

    Parameters
    ----------
    draws : Draws
    n_units : int
        How many independent units the share is of.

    Returns
    -------
    DataFrame
        As `with_interval` gives it.
    """
    table = with_interval(draws)
    low, high = wilson(table.estimate, n_units)
    return table.assign(low=table.low.mask(table.low == 1, low), high=table.high.mask(table.high == 0, high))


def with_nulls(draws: Draws) -> pd.DataFrame:
    """Summarise draws of the probes and of their nulls.

    Parameters
    ----------
    draws : Draws
        With a level `source`, which is `"probes"` or a null's name.

    Returns
    -------
    DataFrame
        As `with_interval` gives it. A null's row also has `lead_low` and `lead_high`: the paired interval of how
        far the probes lie above it.
    """
    real = draws[draws.index.get_level_values("source") == "probes"].droplevel("source")
    lead = with_interval(real.reindex(draws.index.droplevel("source")).set_axis(draws.index) - draws)
    return with_interval(draws).assign(lead_low=lead.low, lead_high=lead.high)


def packed(draws: Draws) -> pd.DataFrame:
    """Turn draws into a table that a measurement can store: the levels of the index, and a column of arrays."""
    return draws.index.to_frame(index=False).assign(draws=list(draws.to_numpy(float)))


def unpacked(table: pd.DataFrame) -> Draws:
    """Turn a table from `packed` back into draws."""
    return pd.DataFrame(list(table.draws), pd.MultiIndex.from_frame(table.drop(columns="draws")))
