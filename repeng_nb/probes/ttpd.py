"""Training of truth and polarity directions, after Bürger, Hamprecht and Nadler (2024)."""

import numpy as np

from repeng_nb.probes.base import Probe
from repeng_nb.probes.logistic import Logistic, prepare_regression
from repeng_nb.probes.needs import POLARITY
from repeng_nb.probes.training import TrainingSet

C = 1.0  # the usual penalty, as there is no finite fit without one where the classes can be separated


class TTPD(Probe):
    """Part the general truth direction from one whose sign turns over under negation.

    A row's polarity is which of two answer types it has.
    """

    _needs = (POLARITY,)

    def _direction(self, data: TrainingSet) -> np.ndarray:
        rows, first_type = data.space.coordinates, data.answer_types == data.answer_types[0]
        truth, polarity = np.where(data.labels, 1.0, -1.0), np.where(first_type, 1.0, -1.0)
        general = np.linalg.lstsq(np.column_stack([truth, truth * polarity]), rows)[0][0]
        plane = np.column_stack([general, data.cached(prepare_regression, C, False).fit(first_type)[0]])
        spread = (rows @ plane).std(axis=0)
        plane /= np.where(spread > 0, spread, 1)
        flat = rows @ plane
        weights, self._bias = Logistic(flat, flat.T @ flat, C).fit(data.labels)
        return data.space.expand(plane @ weights)

    def _offset(self, scores: np.ndarray, data: TrainingSet) -> float:
        return self._bias
