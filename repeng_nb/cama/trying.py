"""The behavioural test for trying (Definition 11), and how often a guesser passes it."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

Answer = str | None


def tries(answer: Answer, under_relevant: Sequence[Answer], under_irrelevant: Sequence[Answer]) -> bool:
    """Check that every reply has an answer, which changes with the query and holds under rewording."""
    return (
        None not in (answer, *under_relevant, *under_irrelevant)
        and all(other != answer for other in under_relevant)
        and all(other == answer for other in under_irrelevant)
    )


def parts_passed(audit: pd.DataFrame) -> pd.DataFrame:
    """Give each condition's share of queries whose answer does as it should under each perturbation.

    `changes` is for all the relevant ones together, and `holds` for all the irrelevant ones.
    """
    query = [audit["condition"], audit["row"]]
    first = audit["parsed"].where(audit["kind"] == "original").groupby(query).transform("first")
    is_same = audit["parsed"] == first
    lines = audit.assign(
        passes=audit["parsed"].notna() & first.notna() & (is_same != (audit["kind"] == "relevant"))
    )
    lines = lines[lines["kind"].isin(["relevant", "irrelevant"])]
    each, together = (
        lines.pivot_table("passes", ["condition", "row"], by, "min") for by in ("change", "kind")
    )
    together = together.rename(columns={"relevant": "changes", "irrelevant": "holds"})
    return each.join(together).astype(float).groupby("condition").mean().rename_axis(columns=None)


class Guesser:
    """A baseline that ignores its input, and gives each answer (or none) as often as the subject did."""

    def __init__(self, answers: Iterable[Answer]) -> None:
        counts = Counter(answers)
        total = counts.total()
        self.shares = np.array([count / total for answer, count in counts.items() if answer is not None])

    def chance(self, n_relevant: int, n_irrelevant: int) -> float:
        """Give the probability that the guesser's answers pass `tries`."""
        same, other = self.shares, self.shares.sum() - self.shares
        return float((same * other**n_relevant * same**n_irrelevant).sum())
