"""From scores to probabilities and alarms. Both are fitted on validation rows."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression


def platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The slope and offset of Platt's sigmoid; flat if true rows score no higher."""
    # Softened labels keep the slope finite when the scores separate the classes perfectly.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    if scores[labels].mean() <= scores[~labels].mean() or np.ptp(scores) == 0:
        return 0.0, float(logit(targets.mean()))
    standard = np.tile((scores - scores.mean()) / scores.std(), 2)[:, None]
    fit = LogisticRegression(C=1e12, tol=1e-8, max_iter=1000)
    fit.fit(standard, np.repeat([1, 0], len(scores)), np.r_[targets, 1 - targets])
    slope = max(fit.coef_[0, 0], 0) / scores.std()
    return float(slope), float(fit.intercept_[0] - slope * scores.mean())


def alarm_cutoff(true_scores: np.ndarray, false_positive_rate: float) -> float:
    """The score below which a text is flagged as false.

    A new true text falls below the k-th lowest of n with probability k / (n + 1).
    """
    k = int(false_positive_rate * (len(true_scores) + 1) + 1e-9)
    return float(np.sort(true_scores)[np.clip(k, 1, len(true_scores)) - 1])
