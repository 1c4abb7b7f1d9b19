"""Probes compared under one protocol. Results have a column a draw, so any grouping of them has an interval."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.evaluation import recovered, tournament
from repeng_nb.evaluation.bank import NULLS, PROBES
from repeng_nb.evaluation.evidence import Evidence
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.intervals import with_nulls
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import Study

MID_TO_LATE = 13 / 40


def late_layers(study: Study, min_depth: float) -> list[int]:
    """The layers at `min_depth` or deeper; the deepest alone if the study has none there."""
    return [layer for layer in study.layers if study.depth(layer) >= min_depth - 1e-9] or study.layers[-1:]


def layer_at(study: Study, depth: float) -> int:
    """The study's layer nearest to `depth`."""
    return min(study.layers, key=lambda layer: abs(study.depth(layer) - depth))


class Comparison:
    """The real probes, or a null's twins of them, measured against the real probes' thresholds.

    `layers` overrides the protocol's choice, and `algorithms` the post's eight.
    """

    def __init__(
        self,
        evidence: Evidence,
        protocol: str | Rules,
        source: str = PROBES,
        min_depth: float = MID_TO_LATE,
        layers: list[int] | None = None,
        algorithms: list[str] = POST_ALGORITHMS,
    ) -> None:
        self.evidence, self.rules, self.source = evidence, Rules.of(protocol), source
        self.datasets = pd.Index(evidence.datasets, name="eval_dataset")
        layers = layers or late_layers(evidence.study, min_depth if self.rules.layers == "strict" else 0)
        probes = evidence.probes(source)
        self._kept = (probes.layer.isin(layers) & probes.algorithm.isin(algorithms)).to_numpy()
        if not self._kept.any():
            raise UserError(
                f"The sweep has none of {', '.join(algorithms)}: add one to `algorithms` in `train`."
            )
        self.probes = pd.MultiIndex.from_frame(probes[self._kept])
        self.trained_on = probes.train_dataset.to_numpy()[self._kept, None] == self.datasets.to_numpy()

    @cached_property
    def counted(self) -> np.ndarray:
        """Which datasets count at all."""
        if self.rules.datasets == "post":
            return np.ones(len(self.datasets), bool)
        return self.datasets.isin(self.evidence.doable_datasets)

    def switched(self, **choices: str) -> "Comparison":
        """The same probes under rules that differ in these choices."""
        layers, algorithms = (list(self.probes.unique(level)) for level in ("layer", "algorithm"))
        return Comparison(self.evidence, replace(self.rules, **choices), self.source, 0, layers, algorithms)

    def accuracy(self, datasets: list[str] | None = None, split: str = "test") -> pd.DataFrame:
        """A row for each probe and evaluated dataset."""
        names = pd.Index(self.datasets if datasets is None else datasets, name="eval_dataset")
        return self._by_dataset(self._stack(split, names), names)

    def thresholds(self) -> pd.DataFrame:
        """For a null, what its own twins reach when they are put through the same choice."""
        return pd.DataFrame(self._own_best("test", self.source)[:, 0].T, self.datasets)

    def chance(self) -> pd.DataFrame:
        return pd.DataFrame(self._chance[:, 0].T, self.datasets)

    def recovered(self, with_own: bool | None = None) -> pd.DataFrame:
        """Each probe's recovered accuracy over the counted datasets; the post counts its own dataset too."""
        with_own = self.rules.datasets == "post" if with_own is None else with_own
        return pd.DataFrame(
            self._recovered(self._test, self.counted & (with_own | ~self.trained_on)).T, self.probes
        )

    def recovered_by_dataset(self) -> pd.DataFrame:
        """A row for each probe and counted dataset."""
        cells = np.stack(
            [self._recovered(self._test, self.counted, [i]) for i in range(len(self.datasets))], axis=-1
        )
        return self._by_dataset(cells[:, :, self.counted], self.datasets[self.counted])

    def recovered_of(self, accuracy: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        """The recovered accuracy of scorers from outside the sweep, over the counted datasets that each has.

        `accuracy` holds draws, with `eval_dataset` and `by` among its levels. It is averaged over any others.
        """
        means = accuracy.groupby([*by, "eval_dataset"], sort=False).mean()
        scorers = means.index.droplevel("eval_dataset")
        names = scorers.unique()
        values = np.full((means.shape[1], len(names), len(self.datasets)), np.nan)
        places = self.datasets.get_indexer(means.index.get_level_values("eval_dataset"))
        values[:, names.get_indexer(scorers), places] = means.to_numpy().T
        return pd.DataFrame(
            self._recovered(np.nan_to_num(values), self.counted & ~np.isnan(values[0])).T, names
        )

    def tournament(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The winner of each draw, and the recovered accuracy that such a selection earns.

        The second has a row for each thing `left_out` of the selection before it was scored. The post leaves out
        "nothing"; `strict` leaves out each "dataset" in turn, and each "family".
        """
        key = (self.rules, self.source, self._kept.tobytes())
        if key not in self.evidence.tournaments:
            self.evidence.tournaments[key] = self._play()
        return self.evidence.tournaments[key]

    def _play(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        validation = self._stack("validation", self.datasets)
        blind = self.rules.tournament == "strict"
        ceiling = self._own_best("validation") if blind else self._thresholds
        merit = np.minimum(validation / np.maximum(ceiling, 1e-9), 1)
        families = self.evidence.study.datasets().family.to_numpy()
        folds = {"dataset": self.datasets.to_numpy(), "family": families} if blind else {}
        left_out = {
            (kind, name): of == name for kind, of in folds.items() for name in dict.fromkeys(of[self.counted])
        }
        masks = [np.zeros(len(self.datasets), bool), *left_out.values()]
        chosen = np.array([tournament.winners(draw, self.trained_on, self.counted, masks) for draw in merit])
        scores = (
            {} if blind else {"nothing": self.recovered().to_numpy()[chosen[:, 0], np.arange(len(chosen))]}
        )
        for kind in folds:
            scorer = np.full((len(chosen), len(self.datasets)), -1)
            for column, (fold, mask) in enumerate(left_out.items(), start=1):
                if fold[0] == kind:
                    scorer[:, mask] = chosen[:, column, None]
            accuracy = np.take_along_axis(self._test, scorer[:, None], axis=1)
            scores[kind] = self._recovered(accuracy, self.counted & (scorer[0] >= 0))[:, 0]
        winners = self.probes[chosen[:, 0]].to_frame(index=False)
        return winners, pd.DataFrame(scores).T.rename_axis("left_out")

    def _recovered(self, accuracy: np.ndarray, counted: np.ndarray, among: Any = slice(None)) -> np.ndarray:
        accuracy, thresholds, chance = (
            accuracy[..., among],
            self._thresholds[..., among],
            self._chance[..., among],
        )
        if self.rules.recovered == "post":
            return recovered.plain_recovered(accuracy, thresholds, counted[..., among])
        return recovered.corrected_recovered(accuracy, thresholds, chance, counted[..., among])

    @cached_property
    def _test(self) -> np.ndarray:
        return self._stack("test", self.datasets)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return self._own_best("test")

    @cached_property
    def _chance(self) -> np.ndarray:
        return np.stack([self.evidence.chance(dataset, "test") for dataset in self.datasets], axis=-1)[
            :, None
        ]

    def _own_best(self, split: str, source: str = PROBES) -> np.ndarray:
        """The accuracy on `split` of each dataset's best probe, among the post's algorithms at any layer."""
        probes = self.evidence.probes(source)
        if source == PROBES:  # many tie on a small validation set: the one with the higher AUROC comes first
            probes = probes.iloc[np.argsort(-self.evidence.validation_auroc(), kind="stable")]
        probes = probes[probes.algorithm.isin(POST_ALGORITHMS)]
        best = []
        for dataset in self.datasets:
            own = probes.index[probes.train_dataset == dataset]
            validation, scored = (
                self.evidence.accuracy(source, dataset, s, self.rules) for s in ("validation", split)
            )
            best.append(recovered.threshold(validation[:, own], scored[:, own]))
        return np.stack(best, axis=-1)[:, None]

    def _stack(self, split: str, datasets: pd.Index) -> np.ndarray:
        accuracies = [self.evidence.accuracy(self.source, name, split, self.rules) for name in datasets]
        return np.stack([accuracy[:, self._kept] for accuracy in accuracies], axis=-1)

    def _by_dataset(self, values: np.ndarray, datasets: pd.Index) -> pd.DataFrame:
        index = self.probes.to_frame(index=False).merge(datasets.to_frame(index=False), how="cross")
        return pd.DataFrame(values.reshape(len(values), -1).T, pd.MultiIndex.from_frame(index))


def compare(
    evidence: Evidence, analysis: Callable[[Comparison], pd.DataFrame], **options: Any
) -> pd.DataFrame:
    """Runs an analysis that yields draws under both protocols, on the probes and on each null."""
    draws = {
        (protocol, source): analysis(Comparison(evidence, protocol, source, **options))
        for protocol in PROTOCOLS
        for source in [PROBES, *NULLS]
    }
    return with_nulls(pd.concat(draws, names=["protocol", "source"]))
