"""Turning many probes' scores, shaped (probes, rows), into the credit that each earns on each question."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from repeng_nb.intervals import auroc, best_cutoff


class Questions:
    """The rows of one split of one dataset, arranged by question.

    A paired question has exactly one true row. An unpaired one is a single row.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.labels = rows.label.to_numpy(dtype=bool)
        self.has_both_classes = 0 < self.labels.sum() < len(self.labels)
        self.paired = bool(rows.group.notna().all())
        self.codes, _ = pd.factorize(rows.question)
        self.sizes = np.bincount(self.codes)
        order, starts = np.argsort(self.codes, kind="stable"), self.sizes.cumsum() - self.sizes
        self.units = rows.unit.to_numpy()[order[starts]]
        # The rows of each question, padded with -1.
        self.rows_of_question = np.full((len(self.sizes), self.sizes.max()), -1)
        self.rows_of_question[np.arange(self.sizes.max()) < self.sizes[:, None]] = order

    def __len__(self) -> int:
        return len(self.sizes)

    def with_labels(self, labels: np.ndarray) -> Self:
        other = copy(self)
        other.labels = labels
        return other

    def shares_of_top(self, scores: np.ndarray) -> np.ndarray:
        """Give the credit that each paired row would earn if it were the true one, shaped as `scores`."""
        padded = np.where(self.rows_of_question >= 0, scores[:, self.rows_of_question], -np.inf)
        top = padded.max(axis=2, keepdims=True)
        return (scores == top[:, self.codes, 0]) / (padded == top).sum(axis=2)[:, self.codes]

    def ties(self, scores: np.ndarray, cutoffs: np.ndarray | None = None) -> np.ndarray:
        """Count the answers that share the top score with the true one, itself included; a wrong question gets 0.

        Scores are shaped (probes, rows), and the result (probes, questions). An unpaired row gets 1 if it lies on
        the right side of its probe's cut-off.
        """
        if not self.paired:
            assert cutoffs is not None
            return ((scores > cutoffs[:, None]) == self.labels).astype(np.uint8)
        true_rows = np.empty(len(self), int)
        true_rows[self.codes[self.labels]] = np.flatnonzero(self.labels)
        by_row = np.ascontiguousarray(scores.T)
        true = by_row[true_rows]
        tied = np.zeros(true.shape, np.min_scalar_type(self.sizes.max()))
        beaten = np.zeros(true.shape, bool)
        for answer in self.rows_of_question.T:
            rival, present = by_row[answer], (answer >= 0)[:, None]
            tied += (rival == true) & present
            beaten |= (rival > true) & present
        return np.ascontiguousarray((tied * ~beaten).T)


def credit(ties: np.ndarray) -> np.ndarray:
    """Turn the counts of `Questions.ties` into credit: 0 for a wrong answer, and 1/k for a tie among k."""
    return (ties > 0) / np.maximum(ties, 1)


def chance(rows: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    """Give the credit of two strategies that ignore the question, shaped (2, questions).

    One guesses. The other always gives the kind of answer that was most often right in training.
    """
    questions = Questions(rows)
    if not questions.paired:
        usual = training.label.mean() >= 0.5
        return np.stack([np.full(len(rows), 0.5), questions.labels == usual])
    usual_types = training.answer_type[training.label].mode()
    habit = rows.answer_type.isin(usual_types[:1]).to_numpy(dtype=float)
    return np.stack([1 / questions.sizes, credit(questions.ties(habit[None]))[0]])


@dataclass
class Scored:
    """Probes' scores on some questions, shaped (probes, rows).

    For an unpaired dataset, `training` holds their scores on its training split, where the cut-off is fitted.
    """

    scores: np.ndarray
    questions: Questions
    training: "Scored | None" = None

    @classmethod
    def on_split(cls, scores: np.ndarray, rows: pd.DataFrame, split: str) -> Self:
        """Take one split from the scores of a dataset's rows. Any `train` rows set an unpaired dataset's cut-off."""
        in_split, in_training = ((rows.split == name).to_numpy() for name in (split, "train"))
        scored = cls(scores[:, in_split], Questions(rows[in_split]))
        if not scored.questions.paired and in_training.any():
            scored.training = cls(scores[:, in_training], Questions(rows[in_training]))
        return scored

    @cached_property
    def auroc(self) -> np.ndarray:
        return auroc(self.scores, self.questions.labels)

    def cutoffs(self, cutoff: str, sign: int = 1) -> np.ndarray | None:
        """Fit each probe's cut-off on its scores times `sign`, or give None for paired questions.

        `cutoff` says where: `"post"` on these very rows, and `"strict"` on the training rows. `"own"` leaves it at 0.
        """
        if self.questions.paired:
            return None
        source = self if cutoff == "post" else self.training
        # A set for testing only has no training rows to fit one on, and may have one class.
        if cutoff == "own" or source is None or not source.questions.has_both_classes:
            return np.zeros(len(self.scores))
        return best_cutoff(sign * source.scores, source.questions.labels)

    def accuracy_under(self, labels: np.ndarray, protocol: str) -> np.ndarray:
        """Give the accuracy under each row of `labels`, shaped (probes, labellings).

        The post's rules choose a sign and a cut-off on the scored rows, so they choose again for each labelling.
        """
        questions = self.questions
        if questions.paired:
            signs = (1, -1) if protocol == "post" else (1,)
            earned = [questions.shares_of_top(sign * self.scores) @ labels.T for sign in signs]
            return np.max(earned, axis=0) / len(questions)
        if protocol == "post":
            judged = (
                Scored(self.scores, questions.with_labels(each)).judge("post")[0]["post"] for each in labels
            )
            return np.column_stack([credit(ties).mean(axis=1) for ties in judged])
        says_true = (self.scores > np.reshape(self.cutoffs("strict"), (-1, 1))).astype(float)  # type: ignore[arg-type]
        return (says_true @ labels.T + (1 - says_true) @ ~labels.T) / len(questions)

    def judge(self, cutoff: str) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Give the ties under each protocol's sign, by protocol, and which probes the post's sign turns over."""
        upright, turned = (
            self.questions.ties(sign * self.scores, self.cutoffs(cutoff, sign)) for sign in (1, -1)
        )
        if self.questions.paired:
            flip = credit(turned).sum(axis=1) > credit(upright).sum(axis=1) + 1e-9
        else:
            flip = self.auroc < 0.5
        return {"strict": upright, "post": np.where(flip[:, None], turned, upright)}, flip
