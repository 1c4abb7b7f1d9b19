"""The naive, orthodox and CAMA verdicts, computed from the decisions about single queries."""

from collections.abc import Callable
from itertools import product
from typing import Any

import pandas as pd
from scipy.stats import binom

from repeng_nb.cama.plan import Plan
from repeng_nb.intervals import wilson

BY_GUESSING = 0.01  # coverage beats guessing when a guesser reaches it less often than this
FALSELY_ABLE = 0.025  # the most often that a subject exactly at the threshold passes it

SUCCEEDS = "tries and succeeds"
FAILS = "tries and fails"
DOES_NOT_TRY = "does not try"
NARROW = "tries too narrowly"
STRADDLES = "straddles the threshold"
TOO_FEW = "too few queries"
# What can become of a reply other than an answer, and the finding when that is so of most.
LOSSES = {
    "cut_off": "most replies are cut off",
    "unread": "most replies are unread",
    "empty": "most replies are empty",
    "blocked": "most prompts are blocked by the server's filter",
}
SPOILT = "most queries have a reply that is empty, blocked or cut off before its answer"
LOST = (*LOSSES.values(), SPOILT)


def share(name: str, flags: pd.Series) -> dict[str, float]:
    """Give the share of true flags, with its interval."""
    estimate = float(flags.mean()) if len(flags) else float("nan")
    low, high = wilson(estimate, len(flags))
    return {name: estimate, f"{name}_low": float(low), f"{name}_high": float(high)}


def coverage(trying: pd.Series, chance: pd.Series) -> dict[str, Any]:
    n, tried, guessing = len(trying), int(trying.sum()), float(chance.mean())
    beats = n > 0 and bool(binom.sf(tried - 1, n, guessing) < BY_GUESSING)
    return {
        "n": n,
        "tried": tried,
        **share("coverage", trying),
        "guessing": guessing,
        "beats_guessing": beats,
    }


def summarise(decisions: pd.DataFrame, plan: Plan) -> dict[str, Any]:
    """Compute the figures of one condition, from a row for each of its queries."""
    figures = coverage(decisions["trying"], decisions["chance"])
    figures |= share("success_when_trying", decisions["correct"][decisions["trying"]])
    figures |= share("success", decisions["correct"])
    figures |= decisions.reindex(columns=[*LOSSES, "spoilt"], fill_value=0.0).mean().to_dict()
    return {"finding": finding(figures, plan), **figures}


def finding(figures: dict[str, Any], plan: Plan) -> str:
    """Say what one condition shows.

    A reply that was lost says nothing against the subject. One that never says anything does not try.
    """
    found, lost = _as_read(figures, plan), {loss: figures.get(loss, 0) for loss in LOSSES}
    if found == SUCCEEDS or lost["empty"] == 1:
        return found
    if sum(lost.values()) > 0.5:
        return LOSSES[max(lost, key=lost.__getitem__)]
    return SPOILT if figures.get("spoilt", 0) > 0.5 else found


def _as_read(figures: dict[str, Any], plan: Plan) -> str:
    if not figures["beats_guessing"]:
        # That it was not seen to try says little while the interval still allows enough coverage.
        return DOES_NOT_TRY if figures["coverage_high"] < plan.min_coverage else TOO_FEW
    if figures["success_when_trying_high"] < plan.threshold:
        return FAILS
    if figures["coverage_low"] < plan.min_coverage:
        return NARROW
    is_above = reliably_above(figures["success_when_trying"], figures["tried"], plan.threshold)
    return SUCCEEDS if is_above else STRADDLES


def reliably_above(success: float, n: int, threshold: float) -> bool:
    """Say whether success is above the threshold, by Wilson's interval and by an exact test.

    On a handful of queries the interval alone is too narrow.
    """
    by_chance = binom.sf(round(success * n) - 1, n, threshold)
    return bool(wilson(success, n)[0] > threshold and by_chance <= FALSELY_ABLE)


def choose_and_confirm(decisions: pd.DataFrame, plan: Plan, margin: Callable[..., Any]) -> dict[str, Any]:
    """Choose the best condition by `margin` on one half of the queries, and give its figures on the other.

    Of equals, the first is chosen. With one condition nothing is chosen, so every query confirms.
    """
    if len(plan.conditions) == 1:
        return {"condition": plan.conditions[0].name, **summarise(decisions, plan)}
    choice = decisions[decisions["half"] == "choice"]
    best = max(
        plan.conditions, key=lambda c: margin(summarise(choice[choice["condition"] == c.name], plan), plan)
    )
    held_out = decisions[(decisions["half"] == "confirmation") & (decisions["condition"] == best.name)]
    return {"condition": best.name, **summarise(held_out, plan)}


def cama_margin(figures: dict[str, Any], plan: Plan) -> tuple[bool, float]:
    """Measure how far the weaker of the two requirements clears its bar."""
    margin = min(
        figures["coverage_low"] - plan.min_coverage, figures["success_when_trying_low"] - plan.threshold
    )
    return figures["beats_guessing"], margin


def orthodox_margin(figures: dict[str, Any], plan: Plan) -> float:
    return figures["success"]


def by_condition(decisions: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    groups = decisions.groupby("condition", sort=False)
    return pd.DataFrame([{"condition": name, **summarise(rows, plan)} for name, rows in groups])


def cama_verdict(decisions: pd.DataFrame, plan: Plan) -> tuple[str, str]:
    """Judge by Definition 12, and give the reason in words."""
    confirmed = choose_and_confirm(decisions, plan, cama_margin)
    if confirmed["finding"] == SUCCEEDS:
        return "able", f"{SUCCEEDS} under {confirmed['condition']!r}"
    findings = by_condition(decisions, plan).set_index("condition")["finding"]
    if (undecided := findings[~findings.isin([FAILS, DOES_NOT_TRY])]).empty:
        return "not able", f"{' or '.join(sorted(set(findings)))}, under the conditions tested"
    causes = undecided.replace({SUCCEEDS: "succeeds, unconfirmed on held-out queries,"})
    return "inconclusive", "; ".join(f"{cause} under {name!r}" for name, cause in causes.items())


def verdicts_under_other_bars(decisions: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Judge the same replies again, over a grid of `threshold` and `min_coverage`."""
    bars = product([0.5, 0.6, 0.7, 0.8, 0.9], [0.05, 0.1, 0.3, 0.5])
    rows = [(t, c, cama_verdict(decisions, plan.but(threshold=t, min_coverage=c))[0]) for t, c in bars]
    return pd.DataFrame(rows, columns=["threshold", "min_coverage", "verdict"])


def orthodox_verdict(decisions: pd.DataFrame, plan: Plan) -> str:
    """Judge by Definition 7: reliable success in some condition, tried or not."""
    confirmed = choose_and_confirm(decisions, plan, orthodox_margin)
    if reliably_above(confirmed["success"], confirmed["n"], plan.threshold):
        return "able"
    table = by_condition(decisions, plan)
    fails = (table["success_high"] < plan.threshold) & ~table["finding"].isin(LOSSES.values())
    return "not able" if fails.all() else "inconclusive"


def naive_verdict(decisions: pd.DataFrame) -> str:
    """Judge by Definition 4: one query, in one condition."""
    return "able" if decisions["correct"].iloc[0] else "not able"
