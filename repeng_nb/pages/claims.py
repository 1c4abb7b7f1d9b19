"""Showing registered claims, as `monitor.judge_claims` gives them."""

from typing import Any

import pandas as pd

from repeng_nb.pages.prose import show_table, with_range


def show_claims(claims: pd.DataFrame) -> None:
    """Show each claim with its result and its verdict."""
    results = list(map(_result, claims.itertuples()))
    table = claims[["claim", "dataset"]].assign(result=results, verdict=claims.verdict)
    show_table(table, index=False, numbers=claims)


def tally_claims(claims: pd.DataFrame, is_registered: bool) -> str:
    """Count the verdicts, in a sentence."""
    held, failed, undecided = (sum(claims.verdict == each) for each in ("held", "failed", "undecided"))
    tally = f"Of {len(claims)} claims, {held} held, {failed} failed and {undecided} remained undecided."
    if is_registered:
        return tally
    return f"{tally} They were registered for other probes or sizes, so this is exploratory."


def _result(claim: Any) -> str:
    if claim.measure == "AUROC":
        return with_range(claim, 2, "")
    return with_range(claim, 1, " points" if "lead" in (claim.measure, claim.scorer) else "%")
