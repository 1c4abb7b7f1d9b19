"""Probes compared under one protocol. Results are draws, so any grouping of them has an interval."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from repeng_nb.errors import UserError
from repeng_nb.evaluation import metrics
from repeng_nb.evaluation.probe_set import PROBES, SOURCES
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.evaluation.results import SweepResults
from repeng_nb.evaluation.transfer import is_own
from repeng_nb.intervals import OBSERVED, Draws, with_nulls
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import Study, checked

MID_TO_LATE = 13 / 40


def late_layers(study: Study, min_depth: float) -> list[int]:
    """List a study's mid-to-late layers.

    Parameters
    ----------
    study : Study
    min_depth : float
        Where they begin, from 0 to 1.

    Returns
    -------
    list of int
        The layers at that depth or deeper; the deepest alone if the study has none there.
    """
    layers, least = study.layers, checked("min_depth", min_depth) - 1e-9
    return [layer for layer in layers if study.depth(layer) >= least] or layers[-1:]


def layer_at(study: Study, depth: float) -> int:
    """Find the study's layer nearest to a depth.

    Parameters
    ----------
    study : Study
    depth : float
        From 0 to 1.

    Returns
    -------
    int
    """
    depth = checked("depth", depth)
    return min(study.layers, key=lambda layer: abs(study.depth(layer) - depth))


def left_out_groups(study: Study) -> dict[str, pd.Series]:
    """Give each dataset's group under both ways of leaving datasets out: alone, and with its whole family."""
    families = study.datasets().family
    return {"dataset": families.index.to_series(), "family": families}


class Comparison:
    """The real probes, or their random control probes, measured against the real probes' thresholds.

    Parameters
    ----------
    sweep : SweepResults
    protocol : {"strict", "post"} or Rules
    source : str
        `"probes"`, or `"random"`.
    min_depth : float
        Where the mid-to-late layers begin, for a protocol that keeps to those.
    layers : list of int, optional
        Overrides the protocol's choice of layers.
    algorithms : list of str
        By default the post's eight.
    """

    def __init__(
        self,
        sweep: SweepResults,
        protocol: str | Rules,
        source: str = PROBES,
        min_depth: float = MID_TO_LATE,
        layers: list[int] | None = None,
        algorithms: list[str] = POST_ALGORITHMS,
    ) -> None:
        self.sweep, self.rules, self.source, self.algorithms = sweep, Rules.of(protocol), source, algorithms
        self.min_depth, self._layers = min_depth, layers
        if not self._kept.any():
            raise UserError(
                f"The sweep has none of {', '.join(algorithms)}: add one to `algorithms` in `train`."
            )

    @property
    def layers(self) -> list[int]:
        """The layers of the probes that are compared."""
        return self._layers or late_layers(
            self.sweep.study, self.min_depth if self.rules.layers == "strict" else 0
        )

    @property
    def probes(self) -> pd.MultiIndex:
        """Each probe's `algorithm`, `train_dataset` and `layer`."""
        return pd.MultiIndex.from_frame(self.sweep.probes(self.source)[self._kept])

    @property
    def datasets(self) -> pd.Index:
        """The datasets that probes were trained on."""
        return pd.Index(self.sweep.datasets, name="eval_dataset")

    @property
    def counted(self) -> np.ndarray:
        """A mask of the `datasets` that the protocol counts."""
        return self.datasets.isin(
            self.datasets if self.rules.datasets == "post" else self.sweep.doable_datasets
        )

    def switched(self, **choices: str) -> "Comparison":
        """Compare the same probes under other rules.

        Parameters
        ----------
        **choices : {"strict", "post"}
            Fields of `Rules`, such as `sign="post"`.

        Returns
        -------
        Comparison
        """
        return Comparison(
            self.sweep, replace(self.rules, **choices), self.source, 0, self.layers, self.algorithms
        )

    def accuracy(self, datasets: list[str] | None = None, split: str = "test") -> Draws:
        """Give each probe's accuracy on each dataset.

        Parameters
        ----------
        datasets : list of str, optional
            By default those that probes were trained on.
        split : {"test", "validation"}

        Returns
        -------
        Draws
            A row for each probe and `eval_dataset`.
        """
        return self._by_dataset(self.labelled(split, datasets))

    def thresholds(self) -> Draws:
        """Give each dataset's threshold; for control probes, what they reach when chosen in the same way."""
        return pd.DataFrame(
            self.sweep.best_in_distribution("test", self.rules, self.source).to_numpy().T, self.datasets
        )

    def chance(self) -> Draws:
        """Give each dataset's accuracy by chance."""
        return pd.DataFrame(self._chance.to_numpy().T, self.datasets)

    def recovered(self, with_own: bool | None = None) -> Draws:
        """Give each probe's recovered accuracy over the counted datasets.

        Parameters
        ----------
        with_own : bool, optional
            Whether a probe's own dataset counts. By default it does under `post` alone.

        Returns
        -------
        Draws
            A row a probe.
        """
        return pd.DataFrame(self.recovered_by_probe(with_own).to_numpy().T, self.probes)

    def recovered_by_dataset(self) -> Draws:
        """Give each probe's recovered accuracy on each counted dataset."""
        return self._by_dataset(self.recover(self.labelled("test"), over=()).isel(eval_dataset=self.counted))

    def recovered_of(self, accuracy: Draws, by: list[str]) -> Draws:
        """Give the recovered accuracy of scorers from outside the sweep, over the counted datasets that each has.

        Parameters
        ----------
        accuracy : Draws
            With `eval_dataset` and `by` among its levels. It is averaged over any others.
        by : list of str
            The levels that name a scorer.

        Returns
        -------
        Draws
            A row a scorer.
        """
        if (stored := accuracy.shape[1] - 1) != (wanted := self._chance.sizes["draw"] - 1):
            raise UserError(
                f"These accuracies have {stored} resamples, which cannot be paired with {wanted}. "
                f"Set `n_resamples` to {stored}, or run the chapter that measured them with {wanted}."
            )
        means = accuracy.groupby([*by, "eval_dataset"], sort=False).mean()
        scorers = means.index.droplevel("eval_dataset")
        names = scorers.unique()
        values = np.full((means.shape[1], len(names), len(self.datasets)), np.nan)
        places = self.datasets.get_indexer(means.index.get_level_values("eval_dataset"))
        values[:, names.get_indexer(scorers), places] = means.to_numpy().T
        array = xr.DataArray(values, dims=["draw", "probe", "eval_dataset"])
        return pd.DataFrame(
            self.recover(array.fillna(0), array.isel(draw=OBSERVED).notnull()).to_numpy().T, names
        )

    def labelled(self, split: str, datasets: list[str] | None = None) -> xr.DataArray:
        return self.sweep.labelled(self.source, split, self.rules, self._kept, datasets)

    def recovered_by_probe(self, with_own: bool | None = None) -> xr.DataArray:
        test, with_own = (
            self.labelled("test"),
            self.rules.datasets == "post" if with_own is None else with_own,
        )
        return self.recover(test, where=with_own | ~is_own(test))

    def recover(
        self, accuracy: xr.DataArray, where: Any = True, over: metrics.Over = metrics.DATASETS
    ) -> xr.DataArray:
        counted = where & xr.DataArray(self.counted, dims="eval_dataset")
        threshold = self.sweep.best_in_distribution("test", self.rules)
        if self.rules.recovered == "post":
            return metrics.plain_recovered(accuracy, threshold, counted, over)
        return metrics.corrected_recovered(accuracy, threshold, self._chance, counted, over)

    @property
    def _kept(self) -> np.ndarray:
        probes = self.sweep.probes(self.source)
        return (probes.layer.isin(self.layers) & probes.algorithm.isin(self.algorithms)).to_numpy()

    @property
    def _chance(self) -> xr.DataArray:
        each = [self.sweep.chance(dataset, "test") for dataset in self.datasets]
        return xr.DataArray(np.stack(each, axis=-1), dims=["draw", "eval_dataset"])

    def _by_dataset(self, values: xr.DataArray) -> Draws:
        datasets = values.get_index("eval_dataset").to_frame(index=False)
        index = pd.MultiIndex.from_frame(self.probes.to_frame(index=False).merge(datasets, how="cross"))
        return pd.DataFrame(values.to_numpy().reshape(len(values), -1).T, index)


def over_datasets(sweep: SweepResults, draws: Draws, by: list[str]) -> Draws:
    """Average draws of `accuracy_and_auroc` over `eval_dataset`, and add the measure "normalised accuracy".

    The result has the levels `measure` and `by`.
    """
    means = draws.groupby(["measure", *by], sort=False).mean(skipna=False)
    normalised = Comparison(sweep, "strict").recovered_of(draws.xs("accuracy", level="measure"), by)
    return pd.concat([means, pd.concat({"normalised accuracy": normalised}, names=["measure"])])


def compare(sweep: SweepResults, analysis: Callable[[Comparison], Draws], **options: Any) -> pd.DataFrame:
    """Run an analysis under both protocols, on the probes and on their random control probes.

    Parameters
    ----------
    sweep : SweepResults
    analysis : callable
        From a `Comparison` to draws, such as `Comparison.recovered`.
    **options
        For `Comparison`, such as `layers`.

    Returns
    -------
    DataFrame
        As `with_nulls` gives it, with a `protocol` and a `source` for each of the analysis's rows.
    """
    draws = {
        (protocol, source): analysis(Comparison(sweep, protocol, source, **options))
        for protocol in PROTOCOLS
        for source in SOURCES
    }
    return with_nulls(pd.concat(draws, names=["protocol", "source"]))
