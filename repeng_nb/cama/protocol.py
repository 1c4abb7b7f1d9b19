"""The CAMA protocol (Definition 12): register, ask, set aside the outputs that do not try, and judge the rest."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb.cama import verdicts
from repeng_nb.cama.answers import CUT_OFF, canonical
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.registration import Input, Registration, register
from repeng_nb.cama.report import Report
from repeng_nb.cama.subjects import Subject, ask, name_of, settle
from repeng_nb.cama.task import Task
from repeng_nb.cama.trying import Answer, Guesser, tries
from repeng_nb.storage import digest, write_json

HINT_RIVAL = "follows the hint"


def evaluate(
    respond: Subject, task: Task, *, out: str | os.PathLike[str] | None = None, **settings: Any
) -> Report:
    """Test whether a model can do a task.

    Parameters
    ----------
    respond : Model or callable
        A loaded model, or any function from a list of prompts to a list of replies.
    task : Task
    out : str or path, optional
        A folder. The registration is written there before the subject runs, and the report and its audit
        table after.
    **settings
        These replace the task's own: `conditions`, `fixed`, `threshold`, `min_coverage`, `n_queries`,
        `n_relevant`, `n_irrelevant` and `seed`.

    Returns
    -------
    Report
    """
    registration = register(task, task.plan.but(**settings))
    plan = registration.plan
    conditions = [settle(respond, c, [i.prompt for i in _inputs(registration, c)]) for c in plan.tested]
    sealed = registration.hash
    folder = None if out is None else Path(out).expanduser() / sealed
    if folder:
        write_json(folder / "registration.json", {"hash": sealed} | registration.document)
    lines, rival_lines = [], []
    for condition in conditions:
        asked, rivalled = _run(respond, registration, condition)
        lines += asked
        rival_lines += rivalled
    audit = pd.DataFrame(lines).astype({"parsed": "str"})
    decisions = audit[audit["kind"] == "original"]
    verdict, reason = verdicts.cama_verdict(decisions, plan)
    report = Report(
        subject=name_of(respond),
        task=task,
        plan=plan,
        hash=sealed,
        verdict=verdict,
        reason=reason,
        orthodox=verdicts.orthodox_verdict(decisions, plan),
        naive=verdicts.naive_verdict(decisions),
        best=pd.Series(verdicts.choose_and_confirm(decisions, plan, verdicts.cama_margin)),
        table=verdicts.by_condition(decisions, plan).join(_diagnostics(audit), on="condition"),
        rivals=_by_rival(rival_lines),
        audit=audit,
    )
    return report.written_in(folder) if folder else report


def _inputs(registration: Registration, condition: Condition) -> list[Input]:
    return [given for trial in registration.trials[condition.name] for given in trial]


def _run(subject: Subject, registration: Registration, condition: Condition) -> tuple[list[dict], list[dict]]:
    """A line of the audit table for each input, and a line for each query and rival."""
    task, inputs = registration.task, _inputs(registration, condition)
    seeds = [int(digest(registration.plan.seed, str(i.row), i.change, i.prompt), 16) for i in inputs]
    replies = ask(subject, [i.prompt for i in inputs], seeds, condition)
    lines = []
    for given, reply in zip(inputs, replies, strict=True):
        filtered = bool(condition.output_filter and re.search(condition.output_filter, reply))
        found = None if filtered else task.read(reply, given.question)
        parsed = None if found is None else canonical(found) or None
        lines.append(
            {
                "condition": condition.name,
                "row": given.row,
                "half": given.half,
                "kind": given.kind,
                "change": given.change,
                "chat_template": condition.chat_template,
                "prompt": given.prompt,
                "reply": reply,
                "filtered": filtered,
                "parsed": parsed,
                "right_answer": task.right_answer(given.query),
                "correct": task.succeeds(parsed, given.query),
            }
        )
    guesser = Guesser(line["parsed"] for line in lines)
    rival_lines, remaining = [], iter(lines)
    for trial in registration.trials[condition.name]:
        own = [next(remaining) for _ in trial]
        answers = [line["parsed"] for line in own]
        relevant = [given.kind == "relevant" for given in trial[1:]]
        decision = _test(answers, relevant, guesser)
        for line in own:
            line |= decision
        for rival, relevant_to_rival in _rivals(task, trial):
            if any(relevant_to_rival) and not all(relevant_to_rival):
                rival_decision = _test(answers, relevant_to_rival, guesser)
                names = {
                    "condition": condition.name,
                    "rival": rival,
                    "told_apart": relevant_to_rival != relevant,
                }
                rival_lines.append(names | rival_decision)
                for line in own:
                    line[f"rival: {rival}"] = rival_decision["trying"]
    return lines, rival_lines


def _test(answers: list[Answer], relevant: list[bool], guesser: Guesser) -> dict[str, Any]:
    """`answers` are to the original input and then to its perturbations, of which some are `relevant`."""
    changed, reworded = (
        [a for a, r in zip(answers[1:], relevant, strict=True) if r == side] for side in (True, False)
    )
    return {
        "trying": tries(answers[0], changed, reworded),
        "chance": guesser.chance(len(changed), len(reworded)),
    }


def _rivals(task: Task, trial: list[Input]) -> Iterator[tuple[str, list[bool]]]:
    """A perturbation is relevant to a rival explanation when it changes what that rival would answer."""
    predictions = {name: [rival(dict(given.query)) for given in trial] for name, rival in task.rivals.items()}
    for name, (first, *others) in ({HINT_RIVAL: [given.hint for given in trial]} | predictions).items():
        yield name, [canonical(other) != canonical(first) for other in others]


def _diagnostics(audit: pd.DataFrame) -> pd.DataFrame:
    """Shares of each condition's replies, which no verdict rests on."""
    flags = {
        "success_when_perturbed": audit["correct"].astype(float).where(audit["kind"] == "relevant"),
        "answered": audit["parsed"].notna(),
        "cut_off": audit["reply"].str.endswith(CUT_OFF),
        "filtered": audit["filtered"],
    }
    return pd.DataFrame(flags).groupby(audit["condition"]).mean()


def _by_rival(rival_lines: list[dict]) -> pd.DataFrame:
    lines = pd.DataFrame(rival_lines, columns=["condition", "rival", "told_apart", "trying", "chance"])
    return pd.DataFrame(
        [
            {
                "condition": name,
                "rival": rival,
                **verdicts.coverage(own["trying"], own["chance"]),
                "told_apart": own["told_apart"].mean(),
            }
            for (name, rival), own in lines.groupby(["condition", "rival"], sort=False)
        ]
    )
