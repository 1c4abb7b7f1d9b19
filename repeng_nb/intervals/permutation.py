"""The permutation test: ranking a frozen result among its values under permuted labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from repeng_nb.intervals.bootstrap import rng_for
from repeng_nb.intervals.draws import Draws, observed


def permuted_labels(rows: pd.DataFrame, n_permutations: int, seed: int) -> np.ndarray:
    """Move the labels so that they no longer go with the texts, and keep all else that a scorer could lean on.

    Whole units trade their labels, if they have the same questions and answer types. Within a unit, alike questions
    and alike answers all move round by one step. So each answer type is true as often as before, each question
    keeps its one true answer, and the rows of an entity count as one piece of evidence.

    Parameters
    ----------
    rows : DataFrame
        With `label` and `unit`, and with `question` and `answer_type` if they have any.
    n_permutations, seed : int

    Returns
    -------
    ndarray of shape (1 + n_permutations, rows)
        The real labels, and then each permutation.
    """
    columns = {
        "unit": rows.unit,
        "question": rows.get("question", range(len(rows))),
        "kind": rows.get("answer_type", ""),
    }
    codes = (
        pd.DataFrame(columns).apply(lambda column: pd.factorize(column, sort=True)[0]).reset_index(drop=True)
    )
    codes["question_shape"] = _shapes(codes.kind, codes.question)
    codes["unit_shape"] = _shapes(codes.question_shape, codes.unit)
    answers, questions = (
        codes.groupby(["question", "kind"]).kind,
        codes.groupby(["unit", "question_shape"]).question,
    )
    places = np.array([answers.cumcount(), questions.rank("dense") - 1], int)
    sizes = np.array([answers.transform("size"), questions.transform("nunique")])
    unit, kind, question_shape, unit_shape = (
        codes[["unit", "kind", "question_shape", "unit_shape"]].to_numpy().T
    )

    def order(unit_place: np.ndarray, turns: np.ndarray) -> np.ndarray:
        answer_place, question_place = (places + (turns * sizes).astype(int)) % sizes
        return np.lexsort((answer_place, kind, question_place, question_shape, unit_place, unit_shape))

    labels = np.tile(rows.label.to_numpy(bool), (1 + n_permutations, 1))
    unmoved, rng = order(unit, np.zeros(1)), rng_for(seed, "permuted labels")
    for permuted in labels[1:]:
        lots = rng.random((3, unit.max() + 1))[:, unit]
        permuted[unmoved] = labels[0, order(lots[0], lots[1:])]
    return labels


def _shapes(parts: pd.Series, wholes: pd.Series) -> np.ndarray:
    """Give each row a number, which is the same for wholes that have the same parts."""
    shape_of_whole = parts.groupby(wholes).agg(lambda values: str(sorted(values)))
    return pd.factorize(wholes.map(shape_of_whole), sort=True)[0]


def permuted_auroc(scores: ArrayLike, rows: pd.DataFrame, n_permutations: int, seed: int) -> np.ndarray:
    """Give the AUROC of frozen scores under each of `permuted_labels`, of which the real ones are the first.

    Parameters
    ----------
    scores : array-like of shape (rows,)
    rows, n_permutations, seed
        As for `permuted_labels`.

    Returns
    -------
    ndarray of shape (1 + n_permutations,)
        NaN if the rows are of one class, or none.
    """
    n_true = int(rows.label.sum())
    if not 0 < n_true < len(rows):
        return np.full(1 + n_permutations, np.nan)
    ranks_of_true = permuted_labels(rows, n_permutations, seed) @ rankdata(scores)
    return (ranks_of_true - n_true * (n_true + 1) / 2) / (n_true * (len(rows) - n_true))


def permutation_p(values: ArrayLike) -> float:
    """Give the p-value of a statistic's first value, for the real labels, among its others, for permuted ones.

    Parameters
    ----------
    values : array-like of shape (1 + n_permutations,)

    Returns
    -------
    float
    """
    rounded = np.asarray(values, float).round(9)  # so that equal sums in another order still tie
    return float(p_value(rounded[0], rounded[1:]))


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
        For `"probes"` the real values, and for `"random"` a column a run.

    Returns
    -------
    DataFrame
        A row for each `source` and statistic. The runs' `estimate` is the median of their `banks`, and `p` is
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
