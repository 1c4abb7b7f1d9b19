"""The naive, orthodox and CAMA verdicts, computed from the decisions about single queries."""

from collections.abc import Callable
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


def orthodox_verdict(decisions: pd.DataFrame, plan: Plan) -> tuple[str, str]:
    """Judge by Definition 7: reliable success in some condition, tried or not. Give the reason in words."""
    confirmed, bar = choose_and_confirm(decisions, plan, orthodox_margin), f"{100 * plan.threshold:g}%"
    queries = f"{confirmed['n']} {'held-out ' * (len(plan.conditions) > 1)}queries"
    score = f"it gets {with_range(confirmed, 'success')} of {queries} right under {confirmed['condition']!r}"
    if reliably_above(confirmed["success"], confirmed["n"], plan.threshold):
        return "able", f"{score}, which is reliably above {bar}"
    table = by_condition(decisions, plan)
    is_lost = table["finding"].isin(LOSSES.values())
    undecided = table[is_lost | (table["success_high"] >= plan.threshold)]
    if undecided.empty:
        best = table.sort_values("success", kind="stable").iloc[-1]
        return (
            "not able",
            f"at best it gets {with_range(best, 'success')} right, which is reliably below {bar}",
        )
    row = undecided.sort_values("success", kind="stable").iloc[-1]
    doubt = f"its interval over all queries reaches {row['success_high']:.0%}"
    if is_lost[row.name]:
        doubt = row["finding"]
    elif len(plan.conditions) == 1:
        return "inconclusive", f"{score}, which is neither reliably above {bar} nor reliably below"
    return (
        "inconclusive",
        f"{score}, which is not reliably above {bar}; but under {row['condition']!r} {doubt}",
    )


def naive_verdict(decisions: pd.DataFrame) -> tuple[str, str]:
    """Judge by Definition 4: one query, in one condition. We take the first of each."""
    first = decisions.iloc[0]
    verdict, outcome = ("able", "right") if first["correct"] else ("not able", "not right")
    return verdict, f"the first query is {outcome} under {first['condition']!r}"


def with_range(row: Any, figure: str) -> str:
    """Write one of a row's shares with its interval, such as "83% (70 to 91)"."""
    if pd.isna(row[figure]):
        return "not defined"
    return f"{row[figure]:.0%} ({100 * row[f'{figure}_low']:.0f} to {100 * row[f'{figure}_high']:.0f})"
