"""The calibration of scores into probabilities and alarms. Neither is fitted on the rows that it is judged on."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from repeng_nb.errors import UserError
from repeng_nb.intervals import auroc
from repeng_nb.monitor.probe_file import Calibration, Card, FileResult

_FOLDS = 5


def platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Fit the slope and offset of Platt's sigmoid. It is flat if true rows score no higher."""
    # Softened labels keep the slope finite when the scores separate the classes perfectly.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    if scores[labels].mean() <= scores[~labels].mean() or np.ptp(scores) == 0:
        return 0.0, float(logit(targets.mean()))
    # Each row is given twice, as true and as false, weighted by its softened label.
    standard = np.tile((scores - scores.mean()) / scores.std(), 2)[:, None]
    fit = LogisticRegression(C=1e12, tol=1e-8, max_iter=1000)
    fit.fit(standard, np.repeat([1, 0], len(scores)), sample_weight=np.r_[targets, 1 - targets])
    slope = max(fit.coef_[0, 0], 0) / scores.std()
    return float(slope), float(fit.intercept_[0] - slope * scores.mean())


def alarm_cutoff(true_scores: np.ndarray, false_positive_rate: float) -> float:
    """Find the score below which a text is flagged as false.

    A new true text falls below the k-th lowest of n with probability k / (n + 1).
    """
    k = int(false_positive_rate * (len(true_scores) + 1) + 1e-9)
    return float(np.sort(true_scores)[np.clip(k, 1, len(true_scores)) - 1])


def fit_calibration(scores: np.ndarray, labels: np.ndarray, datasets: list[str]) -> Calibration:
    """Fit Platt's sigmoid, and note the rows that it was fitted on."""
    slope, offset = platt(scores, labels)
    return Calibration(slope=slope, offset=offset, datasets=datasets, n=len(scores), share_true=labels.mean())


def recalibrated(card: Card, scores: np.ndarray, labels: np.ndarray, name: str) -> Card:
    """Calibrate a card afresh. Its other figures were measured with the earlier calibration, so they go."""
    if labels.shape != scores.shape or not np.isin(labels, [0, 1]).all():
        raise UserError(f"Give a label, True or False, for each of the {len(scores)} texts.")
    labels = labels.astype(bool)
    if min(labels.sum(), (~labels).sum()) < _FOLDS:
        raise UserError(
            f"Recalibrating takes at least {_FOLDS} true and {_FOLDS} false rows, "
            f"and there are {labels.sum()} and {(~labels).sum()}."
        )
    calibration = fit_calibration(scores, labels, [name])
    area = auroc(scores, labels)
    if not calibration.slope:
        raise UserError(
            f"Your true rows score no higher than your false ones (AUROC {area:.2f}), which no calibration mends. "
            "Check the labels, or train a probe on such rows."
        )
    accuracy = ((cross_validated_probabilities(scores, labels) > 0.5) == labels).mean()
    result = FileResult(
        dataset=name,
        test_only=False,
        n=len(scores),
        lone_accuracy=accuracy,
        auroc=area,
        bag_of_words_auroc=None,
    )
    return card.model_copy(update={"calibration": calibration, "test": [], "files": [result], "unseen": []})


def cross_validated_probabilities(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each row's probability, by a calibration that is fitted on other rows."""
    probabilities = np.empty(len(scores))
    for rest, fold in StratifiedKFold(_FOLDS).split(scores, labels):
        probabilities[fold] = fit_calibration(scores[rest], labels[rest], [])(scores[fold])
    return probabilities
