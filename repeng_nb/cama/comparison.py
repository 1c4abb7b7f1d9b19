"""The fair comparison of two subjects (§5.2.3): on the same queries, each under the condition that suits it."""

import pandas as pd

from repeng_nb.cama.report import Report
from repeng_nb.errors import UserError
from repeng_nb.intervals import Z_95

MEASURES = ["tried and right", "coverage", "success"]


def compare(first: Report, second: Report) -> pd.DataFrame:
    """Compare two subjects that took the same test.

    Each gets the condition under which it tries and gets right the most queries of one half, and is scored on
    the other half. With one condition, all the queries count.

    Parameters
    ----------
    first, second : Report

    Returns
    -------
    DataFrame
        A row a `measure`: each subject's share and condition, the number `n` of queries, and the first one's
        lead as an `estimate` from `low` to `high`.
    """
    if first.hash != second.hash:
        raise UserError(
            "The two reports are of different tests. Give both subjects the same task and settings."
        )
    (ours, our_condition), (theirs, their_condition) = _held_out(first), _held_out(second)
    table = pd.DataFrame({"first": ours.mean(), "second": theirs.mean()})
    table = table.join(_paired_difference((ours & ~theirs).sum(), (theirs & ~ours).sum(), len(ours)))
    about = {"first_condition": our_condition, "second_condition": their_condition, "n": len(ours)}
    return table.assign(**about).rename_axis("measure").reset_index()


def describe_comparison(first: Report, second: Report) -> str:
    """Write `compare`'s table as text."""
    table = compare(first, second)
    main = table.iloc[0]
    columns = {
        "": table.measure,
        "A": table["first"].map("{:.0%}".format),
        "B": table["second"].map("{:.0%}".format),
        "A's lead": [
            f"{100 * e:z.0f} points ({100 * a:z.0f} to {100 * b:z.0f})" for e, a, b in _ranges(table)
        ],
    }
    ahead = "A is" if main.low > 0 else "B is" if main.high < 0 else "neither is clearly"
    return (
        f"A is {first.subject}, under {main.first_condition!r}.\n"
        f"B is {second.subject}, under {main.second_condition!r}.\n\n"
        f"{pd.DataFrame(columns).to_string(index=False)}\n\n"
        f"On the same {main.n} queries, which chose no condition, {ahead} ahead in what is tried and right. "
        "Intervals are paired, and 95%."
    )


def _ranges(table: pd.DataFrame) -> list[list[float]]:
    return table[["estimate", "low", "high"]].to_numpy().tolist()


def _held_out(report: Report) -> tuple[pd.DataFrame, str]:
    queries = report.queries.set_index("row")
    flags = [queries.trying & queries.correct, queries.trying, queries.correct]
    scores = pd.DataFrame(
        dict(zip(MEASURES, (flag.to_numpy(bool) for flag in flags), strict=True)), queries.index
    )
    condition, is_choice = queries.condition.to_numpy(), (queries.half == "choice").to_numpy()
    if len(report.plan.conditions) == 1:
        return scores, condition[0]
    by_condition = scores[is_choice].groupby(condition[is_choice], sort=False).mean()
    best = by_condition.sort_values(["tried and right", "success"], ascending=False, kind="stable").index[0]
    return scores[~is_choice & (condition == best)], best


def _paired_difference(only_first: pd.Series, only_second: pd.Series, n: int) -> pd.DataFrame:
    """Give Agresti and Min's interval. Unlike a bootstrap's, it keeps a width where two subjects never differ."""
    a, b = (only_first + 0.5) / (n + 2), (only_second + 0.5) / (n + 2)
    half = Z_95 * ((a + b - (a - b) ** 2) / (n + 2)) ** 0.5
    estimate = (only_first - only_second) / n
    return pd.DataFrame(
        {"estimate": estimate, "low": (a - b - half).clip(-1), "high": (a - b + half).clip(upper=1)}
    )
