"""What an algorithm needs of its training rows, without which it would silently be another one, or arbitrary."""

from collections.abc import Callable
from typing import Any, NamedTuple

from repeng_nb.probes.training import TrainingSet


class Need(NamedTuple):
    """Describe something that training rows must have, and test for it."""

    what: str  # ends the sentence "It needs …"
    is_met: Callable[[TrainingSet], bool]


GROUPS = Need(
    "`groups`: questions that have both a true and a false answer", lambda data: data.n_mixed_groups > 0
)
POLARITY = Need(
    "`answer_types`: exactly two, such as affirmed and negated, each with true and false rows",
    lambda data: data.n_types == data.n_mixed_types == 2,
)
# Otherwise the two classes have the same mean once each type's is removed.
MIXED_TYPES = Need(
    "`answer_types` that do not give the label away, or none", lambda data: data.n_mixed_types > 0
)
# Nothing is left of a single difference once it is centred.
TWO_PAIRS = Need("at least four rows", lambda data: len(data.labels) >= 4)
TWO_GROUPS = Need("at least two questions", lambda data: data.n_mixed_groups >= 2)


def needs_of(estimator: Any) -> list[Need]:
    """List what an estimator needs, with groups first if it is grouped."""
    return [GROUPS] * bool(getattr(estimator, "grouped", False)) + list(getattr(estimator, "_needs", ()))


def unmet_need(estimator: Any, data: TrainingSet) -> Need | None:
    """Find the first of an estimator's needs that the rows do not meet, if there is one."""
    return next((need for need in needs_of(estimator) if not need.is_met(data)), None)
