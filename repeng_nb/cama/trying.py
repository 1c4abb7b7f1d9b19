"""The behavioural test for trying (Definition 11), and how often a guesser passes it."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

Answer = str | None


def tries(answer: Answer, under_relevant: Sequence[Answer], under_irrelevant: Sequence[Answer]) -> bool:
    """Every reply has an answer, which changes when the query does and holds when only the wording does."""
    return (
        None not in (answer, *under_relevant, *under_irrelevant)
        and all(other != answer for other in under_relevant)
        and all(other == answer for other in under_irrelevant)
    )


class Guesser:
    """Ignores its input, and gives each answer (or none) as often as the subject did."""

    def __init__(self, answers: Iterable[Answer]) -> None:
        counts = Counter(answers)
        total = counts.total()
        self.shares = np.array([count / total for answer, count in counts.items() if answer is not None])

    def chance(self, n_relevant: int, n_irrelevant: int) -> float:
        """The probability that `tries` holds of its answers."""
        same, other = self.shares, self.shares.sum() - self.shares
        return float((same * other**n_relevant * same**n_irrelevant).sum())
