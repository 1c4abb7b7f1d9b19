"""LDA's direction, as scikit-learn's default solver has it.

That scales each feature to unit variance within the classes, and drops the axes that then hardly vary. Finding them
takes an eigendecomposition. Mostly there are none, which a Cholesky factor shows for far less work.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, solve_triangular

from repeng_nb.probes.training import TrainingSet, centred, cholesky, scatter_matrix


def lda_direction(data: TrainingSet, min_variance: float) -> np.ndarray:
    """Find LDA's direction, without the axes whose variance is not above `min_variance`."""
    gap = data.class_gap(data.rows)
    is_wide = len(data.rows) < len(data.mean)
    if not is_wide and (direction := _from_total_covariance(data, gap, min_variance)) is not None:
        return direction
    residuals = centred(data.rows, data.labels)
    scale = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / len(residuals))
    scale[scale == 0] = 1
    residuals /= scale * np.sqrt(len(residuals))
    gap /= scale
    if not is_wide:
        variances, axes = _varying_axes(residuals.T @ residuals, min_variance)
        return axes @ (gap @ axes / variances) / scale
    products, along = residuals @ residuals.T, residuals @ gap
    # Each class's residuals add up to 0. `along` has no part on those two null axes, so any variance will do for them.
    same_class = data.labels[:, None] == data.labels
    inverse = _inverse(products + same_class / same_class.sum(axis=0))
    if inverse and inverse.least_variance > min_variance:
        return inverse(inverse(along)) @ residuals / scale
    variances, axes = _varying_axes(products, min_variance)
    return axes @ (along @ axes / variances**2) @ residuals / scale


def _from_total_covariance(data: TrainingSet, gap: np.ndarray, min_variance: float) -> np.ndarray | None:
    """Find the direction from the covariance of all the rows, or give None if an axis may have to be dropped.

    That covariance needs no labels, so control probes share it. Using it changes only the direction's length.
    """
    inverse, spread = data.cached(_inverse_correlation)
    if not inverse:
        return None
    direction = inverse(gap / spread) / spread
    within = 1 - data.labels.var() * gap @ direction  # the share of its variance that is within the classes
    return direction / within if within * inverse.least_variance > min_variance else None


@dataclass
class _Inverse:
    """Multiply by a matrix's inverse, given its lower Cholesky factor."""

    factor: np.ndarray
    least_variance: float = 0.0  # safely below the least eigenvalue

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        half = solve_triangular(self.factor, vector, lower=True, check_finite=False)
        return solve_triangular(self.factor, half, lower=True, trans="T", check_finite=False)


def _inverse(matrix: np.ndarray) -> _Inverse | None:
    """Invert a symmetric matrix, or give None if it is not positive definite."""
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
    """Give the inverse of the features' correlation matrix, if it has one, and their standard deviations."""
    products = data.cached(scatter_matrix)
    norms = np.sqrt(np.diag(products))
    inverse = _inverse(products / np.outer(norms, norms)) if norms.all() else None
    return inverse, norms / np.sqrt(len(data.rows))


def _varying_axes(matrix: np.ndarray, min_variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Give the eigenvalues above `min_variance`, and their eigenvectors as columns."""
    variances, axes = eigh(matrix, driver="evd")
    return variances[variances > min_variance], axes[:, variances > min_variance]
