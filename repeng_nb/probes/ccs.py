"""Contrast-consistent search (Burns et al. 2022), with the settings of the post."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from repeng_nb.probes.base import Probe
from repeng_nb.probes.needs import MIXED_TYPES
from repeng_nb.probes.training import TrainingSet, centred, contrast_pairs

MAX_STARTS = 3
GOOD_ENOUGH_LOSS = 0.2  # the loss below which no further start is made


class CCS(Probe):
    """Find the direction along which a pair's two answers get confident probabilities that add up to 1."""

    supervised = False
    grouped = True
    _needs = (MIXED_TYPES,)

    def __init__(self, penalty: float = 0.01, random_state: int | None = 0) -> None:
        self.penalty = penalty
        self.random_state = random_state

    def _direction(self, data: TrainingSet) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        pairs = contrast_pairs(data, rng).ravel()
        rows = centred(data.space.coordinates[pairs], data.answer_types[pairs])
        rows = np.column_stack([rows, np.ones(len(rows))])  # the intercept is penalised like any weight
        fits = []
        for _ in range(MAX_STARTS):
            start = starting_point(rows, rng)
            fits.append(
                minimize(
                    _loss_and_gradient,
                    start,
                    (rows, self.penalty),
                    "L-BFGS-B",
                    jac=True,
                    options={"maxiter": 1000},
                )
            )
            if fits[-1].fun <= GOOD_ENOUGH_LOSS:
                break
        best = min(fits, key=lambda fit: fit.fun)
        self.loss_ = float(best.fun)
        return data.space.expand(best.x[:-1])


def starting_point(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a random mix of the rows, scaled so that no sigmoid starts saturated, however large the activations."""
    start = rng.normal(size=len(rows)) @ rows
    return start / np.sqrt(np.mean((rows @ start) ** 2))


def _loss_and_gradient(weights: np.ndarray, rows: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
    """Give the loss and its gradient. The rows are every pair's first answer, and then every pair's second."""
    p = expit(rows @ weights).reshape(2, -1)
    inconsistency, lower = p.sum(axis=0) - 1, p.min(axis=0)
    loss = np.mean(inconsistency**2 + lower**2) + penalty * weights @ weights
    slope = 2 * (inconsistency + np.where(p == lower, lower, 0)) * p * (1 - p) / len(lower)
    return loss, slope.ravel() @ rows + 2 * penalty * weights
