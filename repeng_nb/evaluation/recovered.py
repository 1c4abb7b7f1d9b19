"""Thresholds and recovered accuracy. Arrays are shaped (draws, probes, datasets), or broadcast to that."""

import numpy as np


def threshold(validation: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The test accuracy of the probe that is best on validation. Both are (draws, the dataset's own probes)."""
    return test[np.arange(len(test)), validation.argmax(axis=1)]


def plain_recovered(accuracy: np.ndarray, thresholds: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The post's: accuracy over threshold, clipped at 1, averaged over the counted datasets."""
    ratio = np.minimum(accuracy / np.maximum(thresholds, 1e-9), 1)
    return divide((ratio * counted).sum(axis=-1), counted.sum(axis=-1))


def corrected_recovered(
    accuracy: np.ndarray, thresholds: np.ndarray, chance: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """Accuracy above chance, as a share of the threshold's: 0 is guessing, 1 is training on the dataset."""
    gained = ((accuracy - chance) * counted).sum(axis=-1)
    return divide(gained, ((thresholds - chance) * counted).sum(axis=-1))


def divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Not defined where there is nothing to recover."""
    return numerator / np.where(denominator > 1e-6, denominator, np.nan)
