"""Probes trained on several datasets at once, fast enough to try every subset that a chapter wants."""

from collections.abc import Iterable
from functools import reduce
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from repeng_nb.evaluation.probe_set import NULLS, PROBES, SOURCES, ProbeSet
from repeng_nb.intervals import rng_for
from repeng_nb.probes import random_directions
from repeng_nb.probes.training import RowSpace, TrainingSet


class Activations(Protocol):
    """Anything that has a seed and gives rows' activations, such as a `Study`."""

    @property
    def seed(self) -> int: ...

    def activations(self, rows: pd.DataFrame, layer: int) -> np.ndarray: ...


class Pool:
    """Several datasets' training rows at one layer. Each dataset is centred, and all weigh the same.

    Parameters
    ----------
    study : Study
    rows : DataFrame
        The training rows of every dataset that a probe may be fitted to.
    layer : int
    """

    def __init__(self, study: Activations, rows: pd.DataFrame, layer: int) -> None:
        self._seed = (study.seed, layer)
        self._sets = {
            str(name): TrainingSet(study.activations(part, layer), part.label, part.group)
            for name, part in rows.groupby("dataset", sort=False)
        }
        self._space = RowSpace(np.concatenate([data.rows for data in self._sets.values()]))
        self._width = self._space.rows.shape[1]
        ends = np.cumsum([len(data.rows) for data in self._sets.values()])
        self._rows = dict(zip(self._sets, np.split(self._space.coordinates, ends[:-1]), strict=True))
        self._covariances = {name: _covariance(rows) for name, rows in self._rows.items()}

    def fit(self, datasets: list[str], shrinkages: Iterable[float], draw: object = 0) -> ProbeSet:
        """Fit a probe to some of the datasets. Its scores have a spread of 1 on their training rows.

        The covariance is that of all the rows, which gives the direction of LDA and needs no labels.

        Parameters
        ----------
        datasets : list of str
        shrinkages : iterable of float
        draw : object
            Seeds the control probes, which are otherwise drawn alike for any datasets.

        Returns
        -------
        ProbeSet
            For each `shrinkage`, the probe and a control from each null.
        """
        names = pd.DataFrame({"shrinkage": list(shrinkages)})
        probes = names.merge(self._sources(), how="cross").assign(scored_on_permuted=False)
        if not datasets or not any(self._sets[name].rows.any() for name in datasets):
            return ProbeSet(probes, np.zeros((len(probes), self._width), np.float32), np.zeros(len(probes)))
        covariance = reduce(np.add, (self._covariances[name] for name in datasets)) / len(datasets)
        sets = [self._sets[name] for name in datasets]
        directions = np.concatenate(
            [
                self._directions(datasets, covariance, shrinkage, draw)
                for shrinkage in names.shrinkage.tolist()
            ]
        )
        spread = np.sqrt(np.mean([((data.rows @ directions.T) ** 2).mean(axis=0) for data in sets], axis=0))
        directions /= np.where(spread > 0, spread, 1)[:, None]
        centre = np.mean([data.mean for data in sets], axis=0)
        return ProbeSet(probes, directions.astype(np.float32), -directions @ centre)

    def _sources(self) -> pd.DataFrame:
        return pd.DataFrame({"source": SOURCES})

    def _directions(
        self, datasets: list[str], covariance: np.ndarray, shrinkage: float, draw: object
    ) -> np.ndarray:
        """Give the probe's direction, then each null's."""
        gaps, mix = np.zeros((2, len(covariance))), np.zeros(self._width)
        for name in datasets:
            data, rng = self._sets[name], rng_for(*self._seed, draw, shrinkage, name)
            gaps += [labelled.class_gap(self._rows[name]) for labelled in (data, data.shuffled(rng))]
            mix += random_directions(rng, 1, data.rows)[0]
        gap = self._space.expand(gaps[0])
        real, permuted = map(self._space.expand, self._whitened(gaps, covariance, shrinkage))
        (isotropic,) = random_directions(rng_for(*self._seed, draw, shrinkage), 1, self._width)
        return np.stack([real, *(random * np.sign(random @ gap) for random in (isotropic, mix)), permuted])

    def _whitened(self, gaps: np.ndarray, covariance: np.ndarray, shrinkage: float) -> np.ndarray:
        """Multiply each row of `gaps` by the inverse of the shrunk covariance."""
        if shrinkage == 1:
            return gaps
        shrunk = covariance * np.float32(1 - shrinkage)
        shrunk[np.diag_indices_from(shrunk)] += shrinkage * np.trace(covariance) / self._width
        factor = cho_factor(shrunk.T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, gaps.T.astype(np.float32)).T.astype(float)


class BankedPool(Pool):
    """A pool whose probes have a control probe in each of a null's `n_banks` runs. The real probe is in run 0 alone."""

    def __init__(self, study: Activations, rows: pd.DataFrame, layer: int, n_banks: int) -> None:
        super().__init__(study, rows, layer)
        self._n_banks, self._gaps = n_banks, {}
        self._random: dict[tuple[object, ...], np.ndarray] = {}
        for name, data in self._sets.items():
            # A control run keeps its permutation at every layer and shrinkage, as real probes keep their labels.
            shuffled = [data.shuffled(rng_for(study.seed, "bank", bank, name)) for bank in range(n_banks)]
            self._gaps[name] = np.stack([each.class_gap(self._rows[name]) for each in (data, *shuffled)])
            data.rows = data.rows.astype(np.float32)  # from here on they only scale and mix directions

    def _sources(self) -> pd.DataFrame:
        twins = [(null, bank) for null in NULLS for bank in range(self._n_banks)]
        return pd.DataFrame([(PROBES, 0), *twins], columns=["source", "bank"])

    def _directions(
        self, datasets: list[str], covariance: np.ndarray, shrinkage: float, draw: object
    ) -> np.ndarray:
        gaps = reduce(np.add, (self._gaps[name] for name in datasets))
        gap, fitted = (
            self._space.expand(gaps[0]),
            self._space.expand(self._whitened(gaps, covariance, shrinkage)),
        )
        mixed = reduce(np.add, (self._drawn(shrinkage, name) for name in datasets))
        signed = [random * np.sign(random @ gap)[:, None] for random in (self._drawn(shrinkage, None), mixed)]
        return np.concatenate([fitted[:1], *signed, fitted[1:]], dtype=np.float32)

    def _drawn(self, shrinkage: float, dataset: str | None) -> np.ndarray:
        """Draw a direction for each control run, from a dataset's covariance or else uniformly."""
        if (key := (shrinkage, dataset)) not in self._random:
            like = self._width if dataset is None else self._sets[dataset].rows
            self._random[key] = random_directions(rng_for(*self._seed, "banks", *key), self._n_banks, like)
        return self._random[key]


def _covariance(centred_rows: np.ndarray) -> np.ndarray:
    rows = centred_rows.astype(np.float32)
    return rows.T @ rows / np.float32(len(rows))
