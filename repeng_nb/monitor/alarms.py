"""The cut-off below which a score raises an alarm. It is set on true rows that trained nothing."""

from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from repeng_nb.errors import UserError
from repeng_nb.intervals import wilson
from repeng_nb.monitor.probe_file import Alarm, AlarmResult, Card

FALSE_ALARMS = 0.05


def alarm_cutoff(true_scores: ArrayLike, false_positive_rate: float) -> float:
    """Find the score below which a text is flagged as false, or NaN if there are too few true texts.

    A new true text falls below the k-th lowest of n with probability k / (n + 1).
    """
    ordered = np.sort(true_scores)
    k = min(int(false_positive_rate * (len(ordered) + 1) + 1e-9), len(ordered))
    return float(ordered[k - 1]) if k else np.nan


def rows_needed(false_positive_rate: float) -> int:
    """Count the fewest true rows from which `alarm_cutoff` can promise this rate."""
    return ceil(1 / false_positive_rate - 1e-9) - 1


def too_few(n_true: int, false_positive_rate: float) -> str:
    """Say why there is no cut-off."""
    return (
        f"A cut-off for {100 * false_positive_rate:g}% false alarms needs at least "
        f"{rows_needed(false_positive_rate):,} true rows that trained nothing, and there are {n_true:,}."
    )


def share_with_interval(outcomes: pd.Series, units: pd.Series) -> pd.Series:
    """Estimate a share, with Wilson's interval. Rows of one unit count as one trial, as they are not independent.

    Parameters
    ----------
    outcomes : Series of bool
        Missing ones are passed over.
    units : Series
        With the index of `outcomes`, or a wider one.

    Returns
    -------
    Series
        With `estimate`, `low` and `high`, which are missing if there are no outcomes.
    """
    known = outcomes.dropna().astype(float)
    low, high = wilson(known.mean(), units[known.index].nunique())
    return pd.Series([known.mean(), low, high] if len(known) else np.nan, ["estimate", "low", "high"], float)


def with_alarm(card: Card, scored: pd.DataFrame, false_positive_rate: float, must: bool = False) -> Card:
    """Set a card's cut-off on the true rows that `calibrates` marks, and count its alarms on the test rows.

    With too few such rows the card gets no cut-off or, if it `must` have one, that is an error.
    """
    if not 0 < false_positive_rate < 1:
        raise UserError(
            f"A rate of false alarms is between 0 and 1, such as 0.05, not {false_positive_rate:g}."
        )
    true_scores = scored.score[scored.calibrates & scored.label]
    cutoff = alarm_cutoff(true_scores, false_positive_rate)
    if np.isnan(cutoff):
        if must:
            raise UserError(too_few(len(true_scores), false_positive_rate))
        return card.model_copy(update={"alarm": None})
    results = [
        AlarmResult(
            dataset=str(name),
            n_true=rows.label.sum(),
            false_alarms=(rows.score[rows.label] < cutoff).sum(),
            n_false=(~rows.label).sum(),
            caught=(rows.score[~rows.label] < cutoff).sum(),
        )
        for name, rows in scored[scored.split == "test"].groupby("dataset", sort=False)
    ]
    alarm = Alarm(cutoff=cutoff, rate=false_positive_rate, n=len(true_scores), test=results)
    return card.model_copy(update={"alarm": alarm})
