"""The default probe. It has one recipe, the same for every model, and no search chooses any part of it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from repeng_nb.evaluation import layer_at
from repeng_nb.evaluation.pooling import Activations
from repeng_nb.evaluation.sweep import fit_in_parallel
from repeng_nb.monitor.choice import ChosenProbe
from repeng_nb.study import Study

DEPTHS = (0.5, 0.8)
PENALTY = 0.3  # on half the squared weights, beside the mean loss; so it does not fade as rows are added


def recipe_layers(study: Study) -> list[int]:
    """List the study's layers from 50 to 80% of the model's depth or, if it has none there, the nearest one."""
    shallowest, deepest = DEPTHS
    inside = [layer for layer in study.layers if shallowest <= study.depth(layer) <= deepest]
    return inside or [layer_at(study, (shallowest + deepest) / 2)]


def fit_layer(activations: np.ndarray, rows: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Fit a logistic regression on standardised activations, and give its direction and intercept."""
    weights = 1 / rows.groupby(["dataset", "label"]).label.transform("size").to_numpy(np.float32)
    weights /= weights.sum()  # each dataset's true rows weigh as much as its false ones, and as any other's
    mean = weights @ activations
    centred = activations - mean
    spread = np.sqrt(weights @ centred**2)
    spread[spread <= 1e-5 * np.abs(mean)] = np.inf  # a feature that varies only by rounding is left out
    fitted = LogisticRegression(C=1 / PENALTY, max_iter=1000).fit(centred / spread, rows.label, weights)
    direction = fitted.coef_[0] / spread
    return direction, float(fitted.intercept_[0] - mean.astype(float) @ direction)


def fit_probe(activations: np.ndarray, rows: pd.DataFrame, layers: Sequence[int]) -> ChosenProbe:
    """Train a probe by the default recipe: a logistic regression at each layer, with the scores averaged.

    Parameters
    ----------
    activations : ndarray of shape (rows, layers, hidden)
    rows : DataFrame
        With `label` and `dataset`.
    layers : list of int

    Returns
    -------
    ChosenProbe
    """
    fits = fit_in_parallel(fit_layer, ((each, rows) for each in activations.swapaxes(0, 1)))
    directions, intercepts = zip(*fits, strict=True)
    averaged = {layer: direction / len(layers) for layer, direction in zip(layers, directions, strict=True)}
    return ChosenProbe(
        averaged, float(np.mean(intercepts)), "pooled logistic regression", list(rows.dataset.unique())
    )


def stacked(source: Activations, rows: pd.DataFrame, layers: Sequence[int]) -> np.ndarray:
    """Read the rows' activations from the cache, shaped (rows, layers, hidden)."""
    return np.stack([source.activations(rows, layer) for layer in layers], axis=1)


class Trainer:
    """Trains probes by the default recipe on a study's training rows, which it reads once.

    Parameters
    ----------
    study : Study

    Attributes
    ----------
    layers : list of int
    pool : DataFrame
        The training rows of the datasets in the study's `pool`; by default, of all.
    """

    def __init__(self, study: Study) -> None:
        rows, names = study.rows, study.datasets().index
        self._rows = rows[(rows.split == "train") & rows.dataset.isin(names)]
        self.pool = self._rows[self._rows.dataset.isin(study.parameters.get("pool") or names)]
        self.layers = recipe_layers(study)
        self._activations = stacked(study, self._rows, self.layers)

    def fit(self, rows: pd.DataFrame) -> ChosenProbe:
        """Train a probe.

        Parameters
        ----------
        rows : DataFrame
            Some of the study's training rows, with their index. One may stand there several times.

        Returns
        -------
        ChosenProbe
        """
        places = pd.Series(range(len(self._rows)), self._rows.index)[rows.index]
        return fit_probe(self._activations[places], rows, self.layers)

    def without(self, datasets: Sequence[str]) -> pd.DataFrame:
        """Give the pool's rows, less those of these datasets.

        Parameters
        ----------
        datasets : list of str

        Returns
        -------
        DataFrame
        """
        return self.pool[~self.pool.dataset.isin(datasets)]


def default_probe(study: Study) -> ChosenProbe:
    """Train the study's pooled probe, which needs no chapter but `extract`.

    Parameters
    ----------
    study : Study

    Returns
    -------
    ChosenProbe
    """
    trainer = Trainer(study)
    return trainer.fit(trainer.pool)
