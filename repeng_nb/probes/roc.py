"""The ROC curves of many probes at once. Scores are shaped (probes, rows)."""

import numpy as np


def auroc(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The chance that a true row outscores a false one, a tie counting half."""
    true, false = np.sort(scores[:, labels]), np.sort(scores[:, ~labels])
    if not true.size or not false.size:
        return np.full(len(scores), np.nan)
    doubled = [
        (f.searchsorted(t, "left") + f.searchsorted(t, "right")).sum()
        for t, f in zip(true, false, strict=True)
    ]
    return np.array(doubled) / (2 * true.shape[1] * false.shape[1])


def best_cutoff(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The cut-off whose ROC point lies nearest (0, 1), midway between the scores on either side of it."""
    order = np.argsort(-scores, axis=1)
    falling = np.take_along_axis(scores, order, axis=1).astype(float)
    hits = labels[order].cumsum(axis=1)
    false_alarms = np.arange(1, len(labels) + 1) - hits
    distance = np.hypot(1 - hits / max(labels.sum(), 1), false_alarms / max((~labels).sum(), 1))
    below = np.column_stack([falling[:, 1:], np.full(len(scores), -np.inf)])
    distance[falling == below] = np.inf  # no cut-off parts equal scores
    return np.take_along_axis((falling + below) / 2, distance.argmin(axis=1)[:, None], axis=1)[:, 0]
