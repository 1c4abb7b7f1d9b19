"""Control probes: directions that owe nothing to the labels but their sign."""

import numpy as np

from repeng_nb.probes.base import Probe
from repeng_nb.probes.training import TrainingSet


def random_directions(
    rng: np.random.Generator, n: int, width: int, dtype: type[np.floating] = np.float64
) -> np.ndarray:
    """Draw directions evenly from all directions, shaped (n, width).

    Directions from the activations' covariance would be no control: truth varies much, so they lean towards it.
    """
    return rng.standard_normal((n, width), dtype)


class Random(Probe):
    """Draw a direction evenly from all directions."""

    supervised = False

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _direction(self, data: TrainingSet) -> np.ndarray:
        # A stream of its own, or it would equal a direction that somebody planted with the same seed.
        rng = np.random.default_rng(self.random_state).spawn(1)[0]
        (direction,) = random_directions(rng, 1, len(data.mean))
        return direction / np.linalg.norm(direction)
