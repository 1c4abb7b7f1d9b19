"""LDA on several datasets at once, fast enough to fit at every layer with each dataset left out."""

from collections.abc import Iterable
from functools import reduce
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from repeng_nb.evaluation.probe_set import SOURCES, ProbeSet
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
            For each `shrinkage`, the probe and its random control.
        """
        names = pd.DataFrame({"shrinkage": list(shrinkages)})
        probes = names.merge(pd.DataFrame({"source": SOURCES}), how="cross")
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

    def _directions(
        self, datasets: list[str], covariance: np.ndarray, shrinkage: float, draw: object
    ) -> np.ndarray:
        """Give the probe's direction, then its random control's."""
        gap = reduce(np.add, (self._sets[name].class_gap(self._rows[name]) for name in datasets))
        (random,) = random_directions(rng_for(*self._seed, draw, shrinkage), 1, self._width)
        real = self._space.expand(self._whitened(gap, covariance, shrinkage))
        return np.stack([real, random * np.sign(random @ self._space.expand(gap))])

    def _whitened(self, gap: np.ndarray, covariance: np.ndarray, shrinkage: float) -> np.ndarray:
        """Multiply `gap` by the inverse of the shrunk covariance."""
        if shrinkage == 1:
            return gap
        shrunk = covariance * np.float32(1 - shrinkage)
        shrunk[np.diag_indices_from(shrunk)] += shrinkage * np.trace(covariance) / self._width
        factor = cho_factor(shrunk.T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, gap.astype(np.float32)).astype(float)


def _covariance(centred_rows: np.ndarray) -> np.ndarray:
    rows = centred_rows.astype(np.float32)
    return rows.T @ rows / np.float32(len(rows))
