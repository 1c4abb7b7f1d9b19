"""The bootstrap. In each draw but the observed one, a unit is counted a Poisson(1) number of times.

The count depends on the unit's name alone: a city counts alike in every dataset and for every probe, so differences
are paired.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from repeng_nb.intervals.draws import Draws
from repeng_nb.storage import digest


def rng_for(*names: object) -> np.random.Generator:
    """Make a random generator that depends on these names alone, and not on what was drawn before."""
    return np.random.default_rng(seed_for(*names))


def seed_for(*names: object) -> int:
    """Turn names into a seed that is the same on every machine."""
    return int(digest(*map(str, names)), 16)


def weights(units: Iterable[object], n_resamples: int, seed: int) -> np.ndarray:
    """Give each row's weight in each draw, shaped (rows, draws). A column adds up to 1."""
    drawn = np.stack([_unit_counts(unit, n_resamples, seed) for unit in units])
    drawn[:, ~drawn.any(axis=0)] = 1  # a tiny set can lose every unit
    return drawn / drawn.sum(axis=0)


def resampled(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Take weighted means, rounded so that equal sums taken in another order are still equal."""
    return (values @ draws).round(12)


def mean_draws(values: pd.DataFrame, units: Iterable[object], n_resamples: int, seed: int) -> Draws:
    """Resample the mean of each column. Missing values are passed over.

    Parameters
    ----------
    values : DataFrame
        A row an observation, and a column a statistic.
    units : iterable
        Each row's independent unit, such as its question. Rows of one unit are drawn together.
    n_resamples, seed : int

    Returns
    -------
    Draws
        A row for each column of `values`.
    """
    by_statistic, draws = values.T.astype(float), weights(units, n_resamples, seed)
    return (by_statistic.fillna(0) @ draws) / (by_statistic.notna().astype(float) @ draws)


def across(values: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """Resample each row's mean, where the columns are the independent units, as datasets are."""
    return mean_draws(values.T, range(values.shape[1]), n_resamples, seed)


@lru_cache(maxsize=20_000)
def _unit_counts(unit: object, n_resamples: int, seed: int) -> np.ndarray:
    return np.r_[1.0, rng_for(seed, unit).poisson(size=n_resamples)]
