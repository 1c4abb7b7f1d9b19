"""Control probes: directions that owe nothing to the labels but their sign."""

import numpy as np

from repeng_nb.probes.base import Probe
from repeng_nb.probes.training import TrainingSet


def random_directions(
    rng: np.random.Generator, n: int, like: int | np.ndarray, dtype: type[np.floating] = np.float64
) -> np.ndarray:
    """Draw directions that owe nothing to the labels.

    Parameters
    ----------
    rng : Generator
    n : int
    like : int or ndarray of shape (rows, hidden)
        A width, to draw evenly from all directions; or centred rows, to draw from their covariance.
    dtype : type

    Returns
    -------
    ndarray of shape (n, hidden)
    """
    if not isinstance(like, np.ndarray):
        return rng.standard_normal((n, like), dtype)
    return rng.standard_normal((n, len(like)), dtype) @ like / len(like) ** 0.5


class Random(Probe):
    """Draw a direction evenly from all directions."""

    supervised = False

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _direction(self, data: TrainingSet) -> np.ndarray:
        # A stream of its own, or it would equal a direction that somebody planted with the same seed.
        rng = np.random.default_rng(self.random_state).spawn(1)[0]
        (direction,) = random_directions(rng, 1, self._drawn_like(data))
        return direction / np.linalg.norm(direction)

    def _drawn_like(self, data: TrainingSet) -> int | np.ndarray:
        return len(data.mean)


class CovarianceRandom(Random):
    """Draw a direction from the training rows' covariance, so that it favours what varies."""

    def _drawn_like(self, data: TrainingSet) -> np.ndarray:
        return data.rows
