"""The random-search baseline. An analysis runs on control runs ("banks") unchanged, with a run for each resample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open

from repeng_nb.errors import UserError
from repeng_nb.evaluation.bank_drawing import bank_path
from repeng_nb.evaluation.comparison import Comparison
from repeng_nb.evaluation.probe_set import PROBES, RANDOM
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.evaluation.results import SweepResults
from repeng_nb.intervals import Draws, rank_test, weights
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import Study


@dataclass(frozen=True)
class NullBanks(SweepResults):
    """The sweep's results, where each draw is one control run. The real probes stay as they are.

    Parameters
    ----------
    study : Study
    n_resamples : int
        Not used, since banks take their place.
    n_banks : int
    """

    n_resamples: int = 0
    n_banks: int = 1

    def __post_init__(self) -> None:
        """Skip the check of `n_resamples`, since there are no resamples."""

    def probes(self, source: str = PROBES) -> pd.DataFrame:
        real = super().probes()
        return real if source == PROBES else real[real.algorithm.isin(POST_ALGORITHMS)].reset_index(drop=True)

    def accuracy(self, source: str, dataset: str, split: str, rules: Rules) -> np.ndarray:
        if source == PROBES:
            return super().accuracy(source, dataset, split, rules)
        cutoff = rules.cutoff if self.rows(dataset, split).group.isna().any() else "strict"
        name, folder = f"{source}/{dataset}/{split}/{rules.sign}/{cutoff}", self.study.files("null_banks")
        try:
            parts = [safe_open(bank_path(folder, k), "numpy").get_tensor(name) for k in self.files]
        except (FileNotFoundError, SafetensorError) as error:
            raise UserError(
                f"A file in {folder} is missing or damaged. Delete the folder and the study's "
                "tables/null_banks.parquet, and run the `train` chapter again."
            ) from error
        return np.concatenate(parts, axis=1)[: self.n_banks]

    def _version(self) -> object:
        return super()._version(), self.study.key("null_banks")

    def _weights(self, dataset: str, split: str) -> np.ndarray:
        questions = self.rows(dataset, split).question.unique()
        return np.tile(weights(questions, 0, 0), self.n_banks)


def over_banks(study: Study, analysis: Callable[[SweepResults, str], Draws]) -> pd.DataFrame:
    """Run an analysis on the probes and in each control run, and rank the real value among the control runs'.

    Parameters
    ----------
    study : Study
    analysis : callable
        From the sweep's results and a source to draws. Whatever it selects, it must select anew in each draw.

    Returns
    -------
    DataFrame
        As `rank_test` gives it; empty if the `train` chapter drew no control runs.
    """
    if (drawn := study.optional_table("null_banks")).empty:
        return pd.DataFrame()
    counts = {PROBES: 1, RANDOM: drawn.n_banks[drawn.source == RANDOM].item()}
    return rank_test({source: analysis(NullBanks(study, n_banks=n), source) for source, n in counts.items()})


def compare_with_banks(
    sweep: SweepResults, analysis: Callable[[Comparison], Draws], **options: Any
) -> pd.DataFrame:
    """Do what `compare` does, but with the control runs' values in place of intervals.

    Parameters
    ----------
    sweep, analysis, **options
        As for `compare`.

    Returns
    -------
    DataFrame
        As `over_banks` gives it, with a `protocol` for each of the analysis's rows.
    """

    def under_both(banks: SweepResults, source: str) -> Draws:
        each = {name: analysis(Comparison(banks, name, source, **options)) for name in PROTOCOLS}
        return pd.concat(each, names=["protocol"])

    return over_banks(sweep.study, under_both)
