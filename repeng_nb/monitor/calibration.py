"""The calibration of scores into probabilities, and the recalibration of a probe on a user's rows."""

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from repeng_nb.errors import UserError
from repeng_nb.intervals import auroc
from repeng_nb.monitor.alarms import FALSE_ALARMS, rows_needed, too_few, with_alarm
from repeng_nb.monitor.probe_file import BUILT_IN, Calibration, Card, FileResult

_FOLDS = 5


def platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Fit Platt's sigmoid, as a slope and an offset. It is flat if true rows score no higher, and NaN for one class."""
    if labels.all() or not labels.any():
        return np.nan, np.nan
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


def fit_calibration(scores: np.ndarray, labels: np.ndarray, datasets: list[str]) -> Calibration:
    """Fit Platt's sigmoid, and note the rows that it was fitted on."""
    slope, offset = platt(scores, labels)
    return Calibration(slope=slope, offset=offset, datasets=datasets, n=len(scores), share_true=labels.mean())


def recalibrated(
    card: Card, scores: np.ndarray, labels: np.ndarray, name: str, false_alarms: float | None = None
) -> Card:
    """Set a card's cut-off on the true rows and, given enough of both classes, fit its probabilities afresh."""
    labels = checked_labels(card, labels, len(scores), name, false_alarms)
    if _can_fit(labels):
        card = _with_probabilities(card, scores, labels, name)
    is_new = not _was_trained_on(card, name)
    rows = pd.DataFrame(
        {"score": scores, "label": labels, "calibrates": is_new, "split": "", "dataset": name}
    )
    return with_alarm(card, rows, FALSE_ALARMS if false_alarms is None else false_alarms)


def checked_labels(
    card: Card, labels: np.ndarray, n: int, name: str, false_alarms: float | None
) -> np.ndarray:
    """Refuse labels from which nothing can be set, or not the rate that was asked for. No scores are needed."""
    if labels.shape != (n,) or not np.isin(labels, [0, 1]).all():
        raise UserError(f"Give a label, True or False, for each of the {n} texts.")
    labels = labels.astype(bool)
    reason = why_no_cutoff(card, name, labels.sum(), false_alarms or FALSE_ALARMS)
    if reason and false_alarms:
        raise UserError(reason)
    if reason and not _can_fit(labels):
        raise UserError(
            f"{reason} Fitting the probabilities takes at least {_FOLDS} true and {_FOLDS} false rows, "
            f"and there are {labels.sum()} and {(~labels).sum()}."
        )
    return labels


def why_no_cutoff(card: Card, name: str, n_true: int, rate: float = FALSE_ALARMS) -> str:
    """Say why these rows cannot set a cut-off, or nothing if they can."""
    if _was_trained_on(card, name):
        return (
            f"The probe was trained on {name}, where true rows score too well to set a cut-off. "
            "Give other rows, under another name."
        )
    return too_few(n_true, rate) if n_true < rows_needed(rate) else ""


def _was_trained_on(card: Card, name: str) -> bool:
    """Say whether a file has a training set's name. The built-in `statements` are nobody's file."""
    return name in card.train_datasets and card.prompt.trained_on != [BUILT_IN]


def _can_fit(labels: np.ndarray) -> bool:
    return min(labels.sum(), (~labels).sum()) >= _FOLDS


def _with_probabilities(card: Card, scores: np.ndarray, labels: np.ndarray, name: str) -> Card:
    """Calibrate a card afresh. Its other figures were measured with the earlier calibration, so they go."""
    calibration = fit_calibration(scores, labels, [name])
    area = auroc(scores, labels)
    if not calibration.slope:
        raise UserError(
            f"Your true rows score no higher than your false ones (AUROC {area:.2f}), which no calibration mends. "
            "Check the labels, or train a probe on such rows."
        )
    accuracy = ((_cross_validated(scores, labels) > 0.5) == labels).mean()
    result = FileResult(
        dataset=name,
        test_only=False,
        n=len(scores),
        lone_accuracy=accuracy,
        auroc=area,
        bag_of_words_auroc=None,
    )
    return card.model_copy(update={"calibration": calibration, "test": [], "files": [result], "unseen": []})


def _cross_validated(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each row's probability, by a calibration that is fitted on other rows."""
    probabilities = np.empty(len(scores))
    for rest, fold in StratifiedKFold(_FOLDS).split(scores, labels):
        probabilities[fold] = fit_calibration(scores[rest], labels[rest], [])(scores[fold])
    return probabilities
