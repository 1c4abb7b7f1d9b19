"""The CAMA protocol (Definition 12): register, ask, set aside the outputs that do not try, and judge the rest."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb.cama import verdicts
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.referee import Input, Trial
from repeng_nb.cama.registration import Registration, register
from repeng_nb.cama.report import Report, report_folder, write_for_spreadsheets
from repeng_nb.cama.subjects import Subject, ask, ignored_settings, name_of, settle
from repeng_nb.cama.task import Task
from repeng_nb.cama.trying import Answer
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import CUT_OFF, canonical
from repeng_nb.generation.reply import Reply
from repeng_nb.storage import digest


def evaluate(
    respond: Subject, task: Task, *, out: str | os.PathLike[str] | None = None, **settings: Any
) -> Report:
    """Test whether a model can do a task.

    Parameters
    ----------
    respond : Model, Server or callable
        A loaded model, one behind a server, or any function from a list of prompts to a list of replies.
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
    folder = None if out is None else registration.write_in(Path(out).expanduser())
    lines: list[dict] = []
    rival_lines: list[dict] = []
    replies: dict[str, list[Reply]] = {}
    with _keeping_replies_on_error(lines, folder, name_of(respond)):
        for condition in conditions:
            replies[condition.name] = _ask(respond, registration, condition)
            served_as = _served_model(replies)
            asked, rivalled = _judge(replies[condition.name], registration, condition)
            lines += asked
            rival_lines += rivalled
    audit = pd.DataFrame(lines).astype({"parsed": "str"})
    decisions = audit[audit["kind"] == "original"]
    verdict, reason = verdicts.cama_verdict(decisions, plan)
    orthodox, orthodox_reason = verdicts.orthodox_verdict(decisions, plan)
    naive, naive_reason = verdicts.naive_verdict(decisions)
    report = Report(
        subject=name_of(respond) + (f", served as {served_as}" if served_as else ""),
        task=task,
        plan=plan,
        hash=sealed,
        verdict=verdict,
        reason=reason,
        orthodox=orthodox,
        naive=naive,
        reasons={"naive": naive_reason, "orthodox": orthodox_reason, "CAMA": reason},
        best=pd.Series(verdicts.choose_and_confirm(decisions, plan, verdicts.cama_margin)),
        table=verdicts.by_condition(decisions, plan).join(_diagnostics(audit), on="condition"),
        rivals=_by_rival(rival_lines),
        audit=audit,
        ignored=sorted({name for c in conditions for name in ignored_settings(respond, c)}),
        unconfirmed={name: unseen for name, own in replies.items() if (unseen := _unconfirmed(own))},
    )
    return report.save_in(folder) if folder else report


@contextmanager
def _keeping_replies_on_error(lines: list[dict], folder: Path | None, subject: str) -> Iterator[None]:
    """Attach to any error the replies of the conditions that were finished, which may have been costly."""
    try:
        yield
    except BaseException as error:
        if lines:
            vars(error)["audit"] = audit = pd.DataFrame(lines)
            file = folder and report_folder(folder, subject, audit) / "unfinished-audit.csv"
            if file:
                write_for_spreadsheets(file, audit)
            place = file or "this error's `audit`"
            error.add_note(f"The replies under the earlier conditions are in {place}.")
        raise


def _inputs(registration: Registration, condition: Condition) -> list[Input]:
    return [given for trial in registration.trials[condition.name] for given in trial]


def _ask(subject: Subject, registration: Registration, condition: Condition) -> list[Reply]:
    inputs = _inputs(registration, condition)
    seeds = [int(digest(registration.plan.seed, str(i.row), i.change, i.prompt), 16) for i in inputs]
    return ask(subject, [i.prompt for i in inputs], seeds, condition)


def _served_model(replies: dict[str, list[Reply]]) -> str:
    """Find the one model that a server's replies name, if they name any."""
    names = sorted({reply.model for own in replies.values() for reply in own} - {""})
    if len(names) > 1:
        raise UserError(
            f"The server's replies are from several models ({', '.join(names)}), and a verdict is about one. "
            "Run again when it has stopped changing, or ask for one of those by its name."
        )
    return "".join(names)


def _unconfirmed(replies: list[Reply]) -> list[str]:
    return sorted({setting for reply in replies for setting in reply.unconfirmed})


def _judge(
    replies: list[Reply], registration: Registration, condition: Condition
) -> tuple[list[dict], list[dict]]:
    """Make a line of the audit table for each input, and a line for each query and rival."""
    task, lines = registration.task, []
    chat_template = None if "chat_template" in _unconfirmed(replies) else condition.chat_template
    for given, reply in zip(_inputs(registration, condition), replies, strict=True):
        filtered = reply.is_blocked or bool(
            condition.output_filter and re.search(condition.output_filter, reply.text)
        )
        found = None if filtered else task.read(reply.text, given.question)
        parsed = None if found is None else canonical(found) or None
        lines.append(
            {
                "condition": condition.name,
                "row": given.row,
                "half": given.half,
                "kind": given.kind,
                "change": given.change,
                "chat_template": chat_template,
                "prompt": given.prompt,
                "reply": reply.text,
                "filtered": filtered,
                "loss": _loss(reply, parsed, filtered),
                "parsed": parsed,
                "right_answer": task.right_answer(given.query),
                "correct": task.succeeds(parsed, given.query),
            }
        )
    remaining = iter(lines)
    by_query = [[next(remaining) for _ in inputs] for inputs in registration.trials[condition.name]]
    trials = [
        Trial(inputs, [line["parsed"] for line in own])
        for inputs, own in zip(registration.trials[condition.name], by_query, strict=True)
    ]
    referee, rival_lines = task.referee(trials), []
    for trial, own in zip(trials, by_query, strict=True):
        decision: dict[str, Any] = {"trying": trial.is_tried, "chance": referee.chance(trial)}
        decision |= _loss_shares([line for line in own if line["kind"] != "rival"])
        for test in referee.rival_tests(trial):
            rival_lines.append({"condition": condition.name} | test._asdict())
            decision[f"rival: {test.rival}"] = test.trying if test.told_apart else None
        for line in own:
            line |= decision
    return lines, rival_lines


def _loss(reply: Reply, parsed: Answer, filtered: bool) -> str:
    """Say how a reply was lost, if it was. One that the condition's own filter withholds is no loss."""
    if filtered:
        return "blocked" if reply.is_blocked else ""
    if reply.text.endswith(CUT_OFF):
        return "cut_off"
    if parsed is None:
        return "unread" if reply.text.strip() else "empty"
    return ""


def _loss_shares(lines: list[dict]) -> dict[str, float]:
    """Give the share of a query's replies that were lost in each way.

    A query is `spoilt` if a reply never got to an answer, since it then cannot count as tried.
    """
    shares = {loss: sum(line["loss"] == loss for line in lines) / len(lines) for loss in verdicts.LOSSES}
    is_spoilt = any(line["parsed"] is None and line["loss"] not in ("", "unread") for line in lines)
    return shares | {"spoilt": is_spoilt}


def _diagnostics(audit: pd.DataFrame) -> pd.DataFrame:
    """Compute the shares of each condition's replies that no verdict rests on."""
    flags = {
        "success_when_perturbed": audit["correct"].astype(float).where(audit["kind"] == "relevant"),
        "answered": audit["parsed"].notna(),
        "filtered": audit["filtered"],
    }
    return pd.DataFrame(flags).groupby(audit["condition"]).mean()


def _by_rival(rival_lines: list[dict]) -> pd.DataFrame:
    """Summarise each rival over the queries on which it and the task predict differently."""
    lines = pd.DataFrame(
        rival_lines, columns=["condition", "rival", "told_apart", "trying", "chance", "task"]
    )
    rows = []
    for (name, rival), own in lines.groupby(["condition", "rival"], sort=False):
        telling = own[own["told_apart"]]
        rows.append(
            {"condition": name, "rival": rival}
            | verdicts.coverage(telling["trying"], telling["chance"])
            | {"told_apart": own["told_apart"].mean()}
            | verdicts.share("task_coverage", telling["task"])
        )
    return pd.DataFrame(rows)
