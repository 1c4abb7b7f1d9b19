"""What all probes share: a score that is linear in the activations, and higher for truer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from repeng_nb.errors import UserError
from repeng_nb.intervals import auroc
from repeng_nb.probes.needs import Need, unmet_need
from repeng_nb.probes.training import TrainingSet, centred


class Probe(ClassifierMixin, BaseEstimator):
    """A linear probe, made by `make_probe`. The score of a row `x` is `x @ coef_ + intercept_`.

    Attributes
    ----------
    coef_ : ndarray of shape (hidden,)
        The direction, after `fit`.
    intercept_ : float
        Such that the probe's own cut-off is 0.
    """

    supervised = True
    grouped = False
    _needs: tuple[Need, ...] = ()  # besides the groups of a grouped one

    def fit(self, X: Any, y: Any, groups: Any = None, answer_types: Any = None) -> Self:
        """Fit the probe.

        Parameters
        ----------
        X : array-like of shape (rows, hidden)
        y : array-like of bool
        groups : array-like, optional
            Which rows answer one question. `ccs` and the algorithms that end in `-g` need it.
        answer_types : array-like, optional
            A surface feature, such as negation, which the unsupervised algorithms remove. `ttpd` needs exactly two.

        Returns
        -------
        self

        Raises
        ------
        UserError
            If the rows lack anything that the algorithm needs.
        """
        return self.fit_prepared(TrainingSet(validate_data(self, X), y, groups, answer_types))

    def fit_prepared(self, data: TrainingSet) -> Self:
        """Fit the probe on rows that several algorithms share. It raises as `fit` does."""
        if need := unmet_need(self, data):
            raise UserError(f"{type(self).__name__} needs {need.what}.")
        self.classes_ = np.array([False, True])
        self.n_features_in_ = len(data.mean)
        if data.has_variance:
            direction = self._direction(data)
            scores = data.rows @ direction
            sign = 1 if self.supervised else way_up(scores, data)[0]
            self.coef_ = sign * direction
            self.intercept_ = float(self._offset(sign * scores, data) - data.mean @ self.coef_)
        else:
            self.coef_, self.intercept_ = np.zeros_like(data.mean), 0.0
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Score activations.

        Parameters
        ----------
        X : array-like of shape (rows, hidden)

        Returns
        -------
        ndarray of shape (rows,)
            Higher is truer.
        """
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def predict(self, X: Any) -> np.ndarray:
        """Call a row true if its score is above 0."""
        return self.decision_function(X) > 0

    def _direction(self, data: TrainingSet) -> np.ndarray:
        """Find the direction, shaped (hidden,). An unsupervised probe's sign is chosen afterwards."""
        raise NotImplementedError

    def _offset(self, scores: np.ndarray, data: TrainingSet) -> float:
        """Give the score of the mean training row.

        It puts the cut-off midway between the classes for a supervised probe, and at that row for any other.
        """
        return -(scores[data.labels].mean() + scores[~data.labels].mean()) / 2 if self.supervised else 0.0


def way_up(scores: np.ndarray, data: TrainingSet) -> np.ndarray:
    """Find the sign that ranks true training rows above their rivals, whatever their answer type.

    Scores are shaped (rows,) or (rows, directions). The result has a 1 or a -1 for each direction.
    """
    scores = centred(scores, data.answer_types)
    if data.groups is not None:
        scores = centred(scores, data.groups)
    return np.where(auroc(np.atleast_2d(scores.T), data.labels) >= 0.5, 1, -1)
