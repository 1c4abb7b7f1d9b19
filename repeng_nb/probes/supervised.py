"""The probes that learn from labels."""

import numpy as np
from scipy.linalg import solve

from repeng_nb.errors import UserError
from repeng_nb.probes.base import Probe
from repeng_nb.probes.discriminant import lda_direction
from repeng_nb.probes.logistic import prepare_regression
from repeng_nb.probes.training import TrainingSet, centred

SMALLEST_VARIANCE = 1e-8  # the square of scikit-learn's `tol`: LDA drops directions that vary less


class DIM(Probe):
    """Take the difference in means between true and false rows."""

    def _direction(self, data: TrainingSet) -> np.ndarray:
        return data.class_gap(data.rows)


class LDA(Probe):
    """Multiply the difference in means by the pseudo-inverse of the within-class covariance.

    It is scikit-learn's default solver, which first scales each feature to unit variance and drops the null space.
    """

    def _direction(self, data: TrainingSet) -> np.ndarray:
        return lda_direction(data, SMALLEST_VARIANCE)

    def _offset(self, scores: np.ndarray, data: TrainingSet) -> float:
        return super()._offset(scores, data) + np.log(data.labels.sum() / (~data.labels).sum())


class ShrunkLDA(LDA):
    """Fit LDA with the covariance pulled towards a multiple of the identity.

    At `shrinkage=1` it points as DIM does. With `None`, Ledoit and Wolf's formula sets it from the training rows.
    """

    def __init__(self, shrinkage: float | None = None) -> None:
        self.shrinkage = shrinkage

    def _direction(self, data: TrainingSet) -> np.ndarray:
        if self.shrinkage is not None and not 0 < self.shrinkage <= 1:
            raise UserError(f"`shrinkage` must be above 0 and at most 1, not {self.shrinkage}.")
        residuals = centred(data.space.coordinates, data.labels)
        covariance = residuals.T @ residuals / len(residuals)
        mean_variance = np.trace(covariance) / len(data.mean) or 1.0
        self.shrinkage_ = self.shrinkage or _ledoit_wolf(residuals, covariance, len(data.mean))
        covariance *= 1 - self.shrinkage_
        covariance[np.diag_indices_from(covariance)] += self.shrinkage_ * mean_variance
        return data.space.expand(solve(covariance, data.class_gap(data.space.coordinates), assume_a="pos"))


class LR(Probe):
    """Fit logistic regression with an L2 penalty on unscaled features, to convergence."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _direction(self, data: TrainingSet) -> np.ndarray:
        direction, self._bias = data.cached(prepare_regression, self.C, self.grouped).fit(data.labels)
        return data.space.expand(direction)

    def _offset(self, scores: np.ndarray, data: TrainingSet) -> float:
        return self._bias


class GroupedLR(LR):
    """Fit logistic regression on rows less their question's mean."""

    grouped = True


def _ledoit_wolf(residuals: np.ndarray, covariance: np.ndarray, n_dimensions: int) -> float:
    """Estimate the shrinkage as scikit-learn does, from coordinates of rows that have `n_dimensions` dimensions."""
    size = (covariance**2).sum()
    error = (((residuals**2).sum(axis=1) ** 2).mean() - size) / len(residuals)
    distance = size - np.trace(covariance) ** 2 / n_dimensions
    return float(np.clip(error / distance, 1e-9, 1)) if distance > 0 else 1.0
