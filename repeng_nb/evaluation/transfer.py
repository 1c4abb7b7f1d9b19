"""Selecting results by where their probes were trained."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def is_own(results: pd.DataFrame | xr.DataArray) -> Any:
    """Return a mask of the results that are on the dataset that their probe was trained on."""
    if isinstance(results, xr.DataArray):
        return (results.train_dataset == results.eval_dataset).transpose("probe", "eval_dataset")
    names = results if "train_dataset" in results else results.index.to_frame()
    return (names.train_dataset == names.eval_dataset).to_numpy()


def on_own_dataset(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the results on the dataset that each probe was trained on.

    Parameters
    ----------
    table : DataFrame
        With `train_dataset` and `eval_dataset` as columns, or as levels of its index.

    Returns
    -------
    DataFrame
    """
    return table[is_own(table)]


def on_other_datasets(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the results on the datasets that each probe was not trained on.

    Parameters
    ----------
    table : DataFrame
        As for `on_own_dataset`.

    Returns
    -------
    DataFrame
    """
    return table[~is_own(table)]


def on_shared_datasets(table: pd.DataFrame, algorithms: Collection[str] | None = None) -> pd.DataFrame:
    """Keep the results by which algorithms can be ranked: those from datasets that all of them were trained on.

    If no dataset has them all, the algorithms of the dataset that has the most are kept.

    Parameters
    ----------
    table : DataFrame
        With `algorithm` and `train_dataset` as columns, or as levels of its index.
    algorithms : list of str, optional
        Those that decide which datasets are kept; by default all. Another stays if it was trained on all of these.

    Returns
    -------
    DataFrame
    """
    names = table if "train_dataset" in table else table.index.to_frame(index=False)
    pairs = names[["train_dataset", "algorithm"]].drop_duplicates()
    is_trained = pd.crosstab(pairs.train_dataset, pairs.algorithm) > 0
    deciding = is_trained if algorithms is None else is_trained.filter(list(algorithms))
    shared = deciding.index[deciding.eq(deciding.loc[deciding.sum(axis=1).idxmax()]).all(axis=1)]
    everywhere = is_trained.columns[is_trained.loc[shared].all()]
    return table[(names.train_dataset.isin(shared) & names.algorithm.isin(everywhere)).to_numpy()]


def where_trained(
    table: pd.DataFrame, own: str = "on the dataset", other: str = "elsewhere", name: str = "trained"
) -> pd.Index:
    """Label each result by whether it is on the probe's own dataset, in order to group by that.

    Parameters
    ----------
    table : DataFrame
        As for `on_own_dataset`.
    own, other : str
        The two labels.
    name : str
        The name of the level that grouping gives.

    Returns
    -------
    Index
    """
    return pd.Index(np.where(is_own(table), own, other), name=name)
