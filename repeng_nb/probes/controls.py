"""Null probes: directions that owe nothing to the labels but their sign."""

import numpy as np

from repeng_nb.probes.base import Probe
from repeng_nb.probes.training import TrainingSet


class Random(Probe):
    """A direction drawn evenly from all directions."""

    supervised = False

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _direction(self, data: TrainingSet) -> np.ndarray:
        # A stream of its own, or it would equal a direction that somebody planted with the same seed.
        direction = self._draw(np.random.default_rng(self.random_state).spawn(1)[0], data)
        return direction / np.linalg.norm(direction)

    def _draw(self, rng: np.random.Generator, data: TrainingSet) -> np.ndarray:
        return rng.normal(size=len(data.mean))


class CovarianceRandom(Random):
    """A direction drawn from the training rows' covariance, so that it favours what varies."""

    def _draw(self, rng: np.random.Generator, data: TrainingSet) -> np.ndarray:
        return rng.normal(size=len(data.rows)) @ data.rows
