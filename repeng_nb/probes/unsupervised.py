"""The probes that take the direction of most variance, and use labels only for its sign."""

import numpy as np
from scipy.sparse.linalg import svds

from repeng_nb.probes.base import Probe
from repeng_nb.probes.needs import MIXED_TYPES, TWO_GROUPS, TWO_PAIRS, Need
from repeng_nb.probes.training import TrainingSet, centred, contrast_pairs


class PCA(Probe):
    """Take the first principal component."""

    supervised = False
    _needs: tuple[Need, ...] = (MIXED_TYPES,)

    def _direction(self, data: TrainingSet) -> np.ndarray:
        # Without the answer types' means removed, the first component is the answer word.
        rows = self._contrasts(centred(data.space.coordinates, data.answer_types), data)
        return data.space.expand(_first_component(rows - rows.mean(axis=0)))

    def _contrasts(self, rows: np.ndarray, data: TrainingSet) -> np.ndarray:
        return rows


class GroupedPCA(PCA):
    """Take the first principal component of rows less their question's mean."""

    grouped = True

    def _contrasts(self, rows: np.ndarray, data: TrainingSet) -> np.ndarray:
        assert data.groups is not None
        return centred(rows, data.groups)


class LAT(PCA):
    """Take the first principal component of differences between random pairs, across questions as in the post."""

    _needs = (MIXED_TYPES, TWO_PAIRS)

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _contrasts(self, rows: np.ndarray, data: TrainingSet) -> np.ndarray:
        order = np.random.default_rng(self.random_state).permutation(len(rows))
        half = len(rows) // 2
        return rows[order[:half]] - rows[order[half : 2 * half]]


class GroupedLAT(LAT):
    """Fit RepE's own LAT, where each difference is between two answers to one question, in a random order."""

    grouped = True
    _needs = (MIXED_TYPES, TWO_GROUPS)

    def _contrasts(self, rows: np.ndarray, data: TrainingSet) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        first, second = rng.permuted(contrast_pairs(data, rng), axis=0)
        return rows[first] - rows[second]


def _first_component(rows: np.ndarray) -> np.ndarray:
    """Find the unit direction along which centred rows vary most."""
    if min(rows.shape) < 3 or not rows.any():  # too small or empty for the iterative solver
        return np.linalg.svd(rows, full_matrices=False).Vh[0]
    return svds(rows, k=1, v0=np.random.default_rng(0).normal(size=min(rows.shape)))[2][0]
