"""Logistic regression with an L2 penalty, for several labellings of the same rows.

It minimises what scikit-learn does, and also by Newton-CG. But activations vary far more along some axes than along
others, and scikit-learn takes no preconditioner, so it passes over the rows several times as often.
"""

import numpy as np
from scipy.linalg.blas import strsv
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from repeng_nb.errors import UserError
from repeng_nb.probes.training import TrainingSet, centred, cholesky, scatter_matrix

TYPICAL_CURVATURE = 0.003  # a guess at a row's p(1 - p), which affects only the speed
LARGEST_CONDITION = 1e8  # of the guessed Hessian; beyond it, single precision finds poor steps
TOLERANCE = 1e-9  # it stops once a step changes the loss by less than this share
MAX_STEPS = 50


class Logistic:
    """Fit logistic regressions on centred `rows`, whose `products` are `rows.T @ rows`.

    Steps are found in single precision, which halves a pass. The gradient, and so the result, is in double.
    """

    def __init__(self, rows: np.ndarray, products: np.ndarray, C: float) -> None:
        if not C > 0:
            raise UserError(f"`C` must be above 0, not {C}.")
        self.rows, self.C = rows, float(C)
        self._is_well_conditioned = 0 < TYPICAL_CURVATURE * np.trace(products) < LARGEST_CONDITION / C
        if self._is_well_conditioned:
            hessian = TYPICAL_CURVATURE * products
            hessian[np.diag_indices_from(hessian)] += 1 / C
            self._factor = cholesky(hessian).astype(np.float32).T
            self._rows_float32 = rows.astype(np.float32)

    def fit(self, labels: np.ndarray) -> tuple[np.ndarray, float]:
        """Find the direction and the intercept for one labelling."""
        if self._is_well_conditioned and (weights := self._minimise(np.where(labels, 1.0, -1.0))) is not None:
            return weights[:-1], float(weights[-1])
        model = LogisticRegression(C=self.C, solver="newton-cg", tol=1e-6, max_iter=200).fit(
            self.rows, labels
        )
        return model.coef_[0], float(model.intercept_[0])

    def _minimise(self, signs: np.ndarray) -> np.ndarray | None:
        """Find the weights, of which the last is the intercept, or give None if they do not settle."""
        penalty = np.append(np.full(self.rows.shape[1], 1 / self.C), 0)
        weights, margins = np.zeros(len(penalty)), np.zeros(len(signs))
        for _ in range(MAX_STEPS):
            errors = expit(-margins)
            gradient = penalty * weights - np.append((signs * errors) @ self.rows, signs @ errors)
            step = self._newton_step(gradient, (errors * (1 - errors)).astype(np.float32))
            change = signs * (self.rows @ step[:-1] + step[-1])
            length = _best_step_length(margins, change, penalty * weights @ step, penalty * step @ step)
            weights += length * step
            margins += length * change
            loss = np.logaddexp(0, -margins).sum() + penalty @ weights**2 / 2
            if -gradient @ step <= TOLERANCE * loss:
                return weights
        return None

    def _newton_step(self, gradient: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """Solve roughly for Newton's step, in coordinates in which the guessed Hessian is the identity."""
        bias_scale = (TYPICAL_CURVATURE * len(curvatures)) ** -0.5

        def whitened(slope: np.ndarray, bias_slope: float) -> np.ndarray:
            return np.append(strsv(self._factor, slope, trans=1), np.float32(bias_scale * bias_slope))

        def times_hessian(vector: np.ndarray) -> np.ndarray:
            direction = strsv(self._factor, vector[:-1])
            pulls = curvatures * (self._rows_float32 @ direction + bias_scale * vector[-1])
            return whitened(pulls @ self._rows_float32 + direction / self.C, pulls.sum())

        hessian = LinearOperator((len(gradient), len(gradient)), times_hessian, dtype=np.float32)
        step, _ = cg(hessian, -whitened(gradient[:-1], gradient[-1]), rtol=0.2, atol=1e-15, maxiter=500)
        return np.append(strsv(self._factor, step[:-1]), bias_scale * step[-1]).astype(float)


def _best_step_length(
    margins: np.ndarray, change: np.ndarray, penalty_slope: float, penalty_bend: float
) -> float:
    """Find how far along a step the loss is least. It needs no pass over the rows, and saves several steps."""

    def slope(length: float) -> float:
        return penalty_slope + length * penalty_bend - expit(-margins - length * change) @ change

    if not slope(0) < 0:
        return 0.0
    too_far = 1.0
    while slope(too_far) < 0:
        too_far *= 2
    return brentq(slope, 0, too_far, rtol=0.01)


def prepare_regression(data: TrainingSet, C: float, grouped: bool) -> Logistic:
    """Prepare a regression on the rows' coordinates, less their question's mean if `grouped`."""
    if not grouped or data.groups is None:
        return Logistic(data.space.coordinates, data.cached(scatter_matrix), C)
    rows = centred(data.space.coordinates, data.groups)
    return Logistic(rows, rows.T @ rows, C)
