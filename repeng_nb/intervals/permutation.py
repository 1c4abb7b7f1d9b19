"""The permutation test: ranking a result among its values under a null."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from repeng_nb.intervals.draws import Draws, observed


def p_value(real: ArrayLike, null: ArrayLike) -> Any:
    """Give (1 + the null values at or above the real one) / (1 + their number). Undefined ones are not counted.

    Parameters
    ----------
    real : float, or array-like of shape (statistics,)
    null : array-like of shape (draws,) or (statistics, draws)

    Returns
    -------
    float or ndarray
    """
    real, null = np.asarray(real, float), np.asarray(null, float)
    p = (1 + (null >= real[..., None]).sum(axis=-1)) / (1 + (~np.isnan(null)).sum(axis=-1))
    return np.where(np.isnan(real), np.nan, p)[()]


def rank_test(values: dict[str, Draws]) -> pd.DataFrame:
    """Rank each real value among those of independent control runs ("banks").

    Parameters
    ----------
    values : dict
        For `"probes"` the real values, and for each null a column a bank.

    Returns
    -------
    DataFrame
        A row for each `source` and statistic. A null's `estimate` is the median of its `banks`, and `p` is
        (1 + the runs at or above the real value) / (1 + `n_banks`). A run whose value is undefined is not counted.
    """
    real, tables = observed(values["probes"]).astype(float).round(6), {}
    for source, draws in values.items():
        banks = draws.astype(float).round(6)
        own = real if real.index.equals(banks.index) else real.reindex(banks.index)
        tested = {"p": p_value(own, banks), "n_banks": banks.count(axis=1)}
        tables[source] = pd.DataFrame(
            {"estimate": real, "n_banks": 0}
            if source == "probes"
            else {"estimate": banks.quantile(axis=1), **tested, "banks": list(banks.to_numpy())}
        )
    return pd.concat(tables, names=["source"]).reset_index()
