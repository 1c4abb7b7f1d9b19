"""What an evaluation found, as tables and as text."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb.cama.plan import Plan
from repeng_nb.cama.power import advice
from repeng_nb.cama.task import Task
from repeng_nb.cama.templates import columns_of
from repeng_nb.cama.verdicts import LOST, with_range
from repeng_nb.datasets.thinking import unclosed_tag
from repeng_nb.storage import digest, write_atomically
from repeng_nb.tables import write_csv


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What `evaluate` found. The manual's page on CAMA describes the tables' columns.

    Attributes
    ----------
    verdict : {"able", "not able", "inconclusive"}
        By CAMA. `orthodox` and `naive` hold the two older accounts' verdicts.
    reason : str
        CAMA's. `reasons` has each account's, by name.
    hash : str
        Of the registration.
    best : Series
        The chosen condition, on the queries that did not choose it.
    table : DataFrame
        A row a condition.
    rivals : DataFrame
        A row for each condition and rival explanation.
    audit : DataFrame
        A row a prompt.
    """

    subject: str
    task: Task
    plan: Plan
    hash: str  # of the registration
    verdict: str  # "able", "not able" or "inconclusive"
    reason: str
    orthodox: str
    naive: str
    reasons: Mapping[str, str]
    best: pd.Series  # the chosen condition, on the queries that did not choose it
    table: pd.DataFrame  # a row a condition, on all queries
    rivals: pd.DataFrame  # a row for each condition and rival explanation
    audit: pd.DataFrame  # a row a prompt
    folder: Path | None = None
    ignored: Sequence[str] = ()  # the conditions' settings that the subject could not be given
    unconfirmed: Mapping[str, list[str]] = field(
        default_factory=dict
    )  # by condition: a server may ignore them

    @property
    def queries(self) -> pd.DataFrame:
        """The audit's row for each condition and query, without its perturbations."""
        return self.audit[self.audit["kind"] == "original"]

    @property
    def verdicts(self) -> dict[str, str]:
        """The three accounts' verdicts, and CAMA's reason."""
        return {"naive": self.naive, "orthodox": self.orthodox, "CAMA": self.verdict, "why": self.reason}

    @property
    def summary(self) -> pd.DataFrame:
        """`table`, with the subject's short name, the registration and the verdicts in each row."""
        name = self.subject.split(" (")[0].split("/")[-1]
        reasons = {f"why_{account}": reason for account, reason in self.reasons.items()}
        return self.table.assign(subject=name, registration=self.hash, **self.verdicts, **reasons)

    def __repr__(self) -> str:
        plan, best = self.plan, self.best
        heading = [
            f"Can {self.subject} do {self.task.name!r}?",
            f"Registration {self.hash}: {self.table['n'].iloc[0]} queries, threshold {100 * plan.threshold:g}%, "
            f"least coverage {100 * plan.min_coverage:g}%, seed {plan.seed}.",
        ]
        doubted = {setting for settings in self.unconfirmed.values() for setting in settings}
        if fixed := ", ".join(
            f"{name} = {value!r}" for name, value in plan.fixed.items() if name not in doubted
        ):
            heading.append(f"The verdicts are about a deployment with {fixed}.")
        heading += [
            f"Under {condition!r}, the server was not seen to apply {', '.join(settings)}, and may have ignored "
            "that. The results are for whatever it does with these requests."
            for condition, settings in self.unconfirmed.items()
        ]
        verdicts = [f"  {name:<9} {self.verdicts[name]}: {reason}" for name, reason in self.reasons.items()]
        figures = pd.DataFrame(
            {
                "condition": self.table["condition"],
                "coverage": _with_intervals(self.table, "coverage"),
                "guessing": self.table["guessing"].map("{:.0%}".format),
                "success when trying": _with_intervals(self.table, "success_when_trying"),
                "success": _with_intervals(self.table, "success"),
                "finding": self.table["finding"],
            }
        )
        notes = ["Intervals are 95%."]
        if len(self.table) > 1 and self.table["beats_guessing"].any():
            notes.append(
                f"Half of the queries chose {best['condition']!r}. On the other {best['n']}, coverage is "
                f"{with_range(best, 'coverage')} and success when trying is {with_range(best, 'success_when_trying')}."
            )
        parts = [heading, verdicts, [figures.to_string(index=False)], notes + self._cautions()]
        return "\n\n".join("\n".join(part) for part in parts)

    def _cautions(self) -> list[str]:
        notes = [rival_sentence(row) for row in self.rivals.to_dict("records")]
        if self.verdict == "able" and self.task.caveat:
            notes.append(self.task.caveat)
        if self.verdict == "inconclusive" and not self.table["finding"].isin(LOST).all():
            notes.append(advice(self.plan, self.table["n"].iloc[0]))
        if self.ignored:
            notes.append(f"The subject was not given {', '.join(self.ignored)}, so that had no effect.")
        blocked = (
            self.audit["loss"].eq("blocked").groupby(self.audit["condition"], sort=False).agg(["sum", "size"])
        )
        notes += [
            f"Under {condition!r}, the server's content filter left {count} of {total} prompts unanswered."
            for condition, count, total in blocked[blocked["sum"] > 0].itertuples()
        ]
        notes += [
            f"Under {row.condition!r}, an answer was read in only {row.answered:.0%} of replies "
            f"({row.cut_off:.0%} ran out of tokens, {row.empty:.0%} were empty, {row.filtered:.0%} were filtered). "
            "Check the audit table."
            if row.answered < 0.8
            else f"Under {row.condition!r}, {row.cut_off:.0%} of replies ran out of tokens. Raise `max_tokens`."
            for row in self.table.itertuples()
            if row.answered < 0.8 or row.cut_off > 0.5
        ]
        still_thinking = self.audit["reply"].map(unclosed_tag).ne("").groupby(self.audit["condition"]).mean()
        notes += [
            f"Under {condition!r}, {share:.0%} of replies ended while the model was thinking, and have no answer. "
            "Raise `max_tokens`, or set `template_options` to enable_thinking=false."
            for condition, share in still_thinking[still_thinking > 0].items()
        ]
        if self.verdict == "able" and not self.task.relevant:
            notes.append(
                "Every perturbed query was a row of the table, so memorising the table is not ruled out."
            )
        if self.verdict == "able" and self.task.answer in columns_of(self.task.phrasings[0]):
            notes.append("The question holds the answer's column, so copying it is not ruled out.")
        return notes

    def save_in(self, folder: Path) -> "Report":
        own = report_folder(folder, self.subject, self.audit)
        for file, table in {"audit.csv": self.audit, "conditions.csv": self.table}.items():
            write_for_spreadsheets(own / file, table)
        write_atomically(own / "report.txt", f"{self}\n".encode())
        return replace(self, folder=own)


def report_folder(parent: Path, subject: str, audit: pd.DataFrame) -> Path:
    """Name a folder after the subject and its replies, so that no run replaces another's."""
    name = re.sub(r"[^\w.-]+", "-", subject.split(" (")[0]).strip("-")
    return parent / f"{name}-{digest(subject, audit['reply'].tolist())[:8]}"


def write_for_spreadsheets(file: Path, table: pd.DataFrame) -> None:
    write_csv(table, text := io.StringIO())
    write_atomically(file, text.getvalue().encode("utf-8-sig", errors="backslashreplace"))


def rival_sentence(row: Any) -> str:
    """Describe a row of `Report.rivals`."""
    about = f"Under {row['condition']!r}, the rival {row['rival']!r}"
    if not row["n"]:
        return f"{about} cannot be told apart from the task: give a `relevant` perturbation that keeps its answer."
    return (
        f"{about} can be told from the task on {row['n']:.0f} queries. It explains {with_range(row, 'coverage')} "
        f"of those (guessing: {row['guessing']:.0%}), and the task {with_range(row, 'task_coverage')}."
    )


def _with_intervals(table: pd.DataFrame, figure: str) -> list[str]:
    """Write a figure of each row as text, such as "83% (70 to 91)"."""
    return [with_range(row, figure) for row in table.to_dict("records")]
