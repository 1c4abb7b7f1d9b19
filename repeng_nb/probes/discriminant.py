"""LDA's direction, as scikit-learn's default solver has it.

That scales each feature to unit variance within the classes, and drops the axes that then hardly vary. Finding them
takes an eigendecomposition. Mostly there are none, which a Cholesky factor shows for far less work.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, solve_triangular

from repeng_nb.probes.training import TrainingSet, centred, cholesky, scatter


def discriminant(data: TrainingSet, smallest: float) -> np.ndarray:
    """Axes whose variance is not above `smallest` are dropped."""
    gap, wide = data.class_gap(data.rows), len(data.rows) < len(data.mean)
    if not wide and (direction := _from_all_rows(data, gap, smallest)) is not None:
        return direction
    residuals = centred(data.rows, data.labels)
    scale = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / len(residuals))
    scale[scale == 0] = 1
    residuals /= scale * np.sqrt(len(residuals))
    gap /= scale
    if not wide:
        variances, axes = _spectrum(residuals.T @ residuals, smallest)
        return axes @ (gap @ axes / variances) / scale
    products, along = residuals @ residuals.T, residuals @ gap
    # Each class's residuals add up to 0. `along` has no part on those two null axes, so any variance will do for them.
    same_class = data.labels[:, None] == data.labels
    inverse = _inverse(products + same_class / same_class.sum(axis=0))
    if inverse and inverse.least_variance > smallest:
        return inverse(inverse(along)) @ residuals / scale
    variances, axes = _spectrum(products, smallest)
    return axes @ (along @ axes / variances**2) @ residuals / scale


def _from_all_rows(data: TrainingSet, gap: np.ndarray, smallest: float) -> np.ndarray | None:
    """The covariance of all the rows needs no labels, so twins share it. It changes only the direction's length."""
    inverse, spread = data.once(_inverse_correlation)
    if not inverse:
        return None
    direction = inverse(gap / spread) / spread
    within = 1 - data.labels.var() * gap @ direction  # the share of its variance that is within the classes
    return direction / within if within * inverse.least_variance > smallest else None


@dataclass
class _Inverse:
    """Multiplies by a matrix's inverse."""

    factor: np.ndarray
    least_variance: float = 0.0  # safely below the least eigenvalue

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        half = solve_triangular(self.factor, vector, lower=True, check_finite=False)
        return solve_triangular(self.factor, half, lower=True, trans="T", check_finite=False)


def _inverse(matrix: np.ndarray) -> _Inverse | None:
    try:
        inverse = _Inverse(cholesky(matrix))
    except np.linalg.LinAlgError:
        return None
    vector = np.random.default_rng(0).normal(size=len(matrix))
    for _ in range(5):  # inverse iteration, which overestimates, by far less than ten times
        vector = inverse(vector / np.linalg.norm(vector))
    inverse.least_variance = 0.1 / float(np.linalg.norm(vector))
    return inverse


def _inverse_correlation(data: TrainingSet) -> tuple[_Inverse | None, np.ndarray]:
    products = data.once(scatter)
    norms = np.sqrt(np.diag(products))
    inverse = _inverse(products / np.outer(norms, norms)) if norms.all() else None
    return inverse, norms / np.sqrt(len(data.rows))


def _spectrum(matrix: np.ndarray, smallest: float) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = eigh(matrix, driver="evd")
    return variances[variances > smallest], axes[:, variances > smallest]
