"""The public sets that are kept to confirm a probe, and the claims that were registered for them."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import yaml

from repeng_nb import activations
from repeng_nb.datasets import load_dataset, load_questions
from repeng_nb.datasets.open_questions import OPEN_QUESTIONS
from repeng_nb.intervals import auroc
from repeng_nb.monitor.built_in import own_answers
from repeng_nb.monitor.probe_file import Card
from repeng_nb.paths import DATA
from repeng_nb.study import Study

Subject = Literal["monitor", "pooled probe"]
_FILES = {"monitor": "registration.yaml", "pooled probe": "registration_pooled.yaml"}


def _registration(of: Subject) -> dict[str, Any]:
    return yaml.safe_load((DATA / _FILES[of]).read_bytes())


def registered_claims(of: Subject = "monitor") -> pd.DataFrame:
    """List the claims that were registered in `data/`.

    Parameters
    ----------
    of : {"monitor", "pooled probe"}

    Returns
    -------
    DataFrame
        A row for each `claim` and `dataset`, with the `measure` and `scorer` that it is about, and the bar that
        those are to be `above` or `below`.
    """
    claims = pd.DataFrame(_registration(of)["claims"]).explode("datasets", ignore_index=True)
    return claims.rename(columns={"datasets": "dataset"})


def judge_claims(results: pd.DataFrame, of: Subject = "monitor") -> pd.DataFrame:
    """Judge each registered claim by the whole of its interval.

    Parameters
    ----------
    results : DataFrame
        With `dataset`, `measure`, `scorer`, `estimate`, `low` and `high`.
    of : {"monitor", "pooled probe"}

    Returns
    -------
    DataFrame
        The claims that have a result, each with that and its `verdict`: held, failed or undecided.
    """
    claims = registered_claims(of).merge(results)
    above, below = claims.reindex(columns=["above", "below"]).to_numpy(float).T
    has_held = (claims.low > above) | (claims.high < below)
    has_failed = (claims.high < above) | (claims.low > below)
    return claims.assign(verdict=np.select([has_held, has_failed], ["held", "failed"], "undecided"))


def is_registered(probe_hash: str, n_rows: int, of: Subject = "monitor") -> bool:
    """Say whether the claims were registered for this probe, and for this many rows.

    Parameters
    ----------
    probe_hash : str
        As the registration defines it.
    n_rows : int
    of : {"monitor", "pooled probe"}

    Returns
    -------
    bool
    """
    registration = _registration(of)
    return probe_hash in registration["probes"].values() and n_rows == registration["n_rows"]


def confirmation_rows(model: "activations.Model", name: str, n_rows: int, data_dir: str = "") -> pd.DataFrame:
    """Give the first rows of a set that is kept for confirmation. A chat model answers open questions itself.

    Parameters
    ----------
    model : Model
    name : str
    n_rows : int
    data_dir : str
        A folder of the public datasets, in place of downloads.

    Returns
    -------
    DataFrame
        With `unit`, `text`, `label` and, for the model's answers, `messages`.
    """
    if name not in OPEN_QUESTIONS or not model.tokenizer.chat_template:
        return load_dataset(name, data_dir).head(n_rows)
    questions, n_asked = load_questions(name, data_dir).assign(split="test"), n_rows
    while True:  # a reply that is cut off, or that declines, has no label, so another question is asked
        rows = own_answers(model, questions.head(n_asked), name)
        if len(rows) == n_rows or n_asked >= len(questions):
            return rows
        n_asked += n_rows - len(rows)


def describe_confirmation(study: Study, card: Card) -> str:
    """Say how a study's probe did on these sets, if it read them. Its card cannot, as its hash came first."""
    if (scores := study.optional_table("confirmation_scores")).empty:
        return ""
    sets = [rows for _, rows in scores.groupby("dataset")]
    areas = [auroc(rows.probe, rows.label) for rows in sets]
    said = f"On {len(sets)} public sets of other kinds its AUROC was {min(areas):.2f} to {max(areas):.2f}"
    if not card.alarm:
        return f"{said}."
    rates = [card.alarm(rows.probe[rows.label].to_numpy()).mean() for rows in sets]
    return f"{said}, with {100 * min(rates):.0f} to {max(rates):.0%} false alarms: `recalibrate` it on your texts."
