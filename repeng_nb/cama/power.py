"""How many queries a verdict needs, worked out before the subject runs."""

from functools import cache

import numpy as np
from scipy.stats import binom

from repeng_nb.cama.plan import Plan
from repeng_nb.cama.verdicts import FALSELY_ABLE
from repeng_nb.errors import UserError
from repeng_nb.intervals import wilson

_MOST_CONFIRMING = 100_000


def queries_needed(
    plan: Plan, coverage: float | None = None, success: float | None = None, power: float = 0.8
) -> int:
    """Work out how many queries it takes for an able subject to be called able.

    It is assumed that the right condition is chosen, and that a guesser's coverage is well below `min_coverage`.

    Parameters
    ----------
    plan : Plan
        Such as `task.plan`. With several conditions only half of the queries confirm, so it takes twice as many.
    coverage : float, optional
        The share of queries that the subject tries. By default, halfway from `min_coverage` to 1.
    success : float, optional
        Its success when trying. By default, three quarters of the way from `threshold` to 1.
    power : float
        How often it should be called able.

    Returns
    -------
    int
    """
    usual = _able_subject(plan)
    coverage, success = usual[0] if coverage is None else coverage, usual[1] if success is None else success
    if not (plan.min_coverage < coverage <= 1 and plan.threshold < success <= 1 and 0 < power < 1):
        raise UserError(
            f"An able subject has a coverage above {plan.min_coverage:g} and a success above {plan.threshold:g}, "
            "both at most 1, and `power` lies between 0 and 1."
        )
    confirming = _confirming_needed(plan.threshold, plan.min_coverage, coverage, success, power)
    return confirming * min(len(plan.conditions), 2)


def advice(plan: Plan, n_queries: int) -> str:
    """Say in words what this many queries can show."""
    coverage, success = _able_subject(plan)
    try:
        least, needed = queries_needed(plan, 1, 1), queries_needed(plan)
    except UserError as error:
        return str(error)
    verb = "are too few for any subject to be called able" if n_queries < least else "are asked"
    return (
        f"{n_queries:,} queries {verb}. A flawless subject needs {least:,}. One that tries {coverage:.0%} and "
        f"gets {100 * success:g}% of those right needs {needed:,}, to be called able four times in five."
    )


def _able_subject(plan: Plan) -> tuple[float, float]:
    return (1 + plan.min_coverage) / 2, (3 + plan.threshold) / 4


@cache
def _confirming_needed(
    threshold: float, min_coverage: float, coverage: float, success: float, power: float
) -> int:
    """Count the confirming queries that give this power: exactly up to 100, and to within 2% beyond."""
    n = 1
    while _chance_of_able(n, threshold, min_coverage, coverage, success) < power:
        if (n := n + max(n // 50, 1)) > _MOST_CONFIRMING:
            raise UserError(f"A verdict would take over {_MOST_CONFIRMING:,} queries. Lower the bars.")
    return n


def _chance_of_able(n: int, threshold: float, min_coverage: float, coverage: float, success: float) -> float:
    """Compute the chance that `n` confirming queries give "able", by summing over the number of them tried."""
    tried = np.arange(max(binom.ppf(1e-6, n, coverage), 1), binom.ppf(1 - 1e-6, n, coverage) + 1)
    right = binom.isf(FALSELY_ABLE, tried, threshold) + 1  # the fewest that pass the exact test
    while (short := (right <= tried) & (wilson(np.minimum(right / tried, 1), tried)[0] <= threshold)).any():
        right += short
    is_covered = wilson(tried / n, n)[0] >= min_coverage
    return float((binom.pmf(tried, n, coverage) * is_covered * binom.sf(right - 1, tried, success)).sum())
