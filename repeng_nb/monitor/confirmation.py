"""The public sets that are kept to confirm a monitor, and the claims that were registered for them."""

from pathlib import Path

import pandas as pd
import yaml

from repeng_nb import activations
from repeng_nb.datasets import load_dataset, load_questions
from repeng_nb.datasets.open_questions import OPEN_QUESTIONS
from repeng_nb.monitor.built_in import own_answers
from repeng_nb.paths import DATA
from repeng_nb.storage import file_digest

_REGISTRATION = yaml.safe_load((DATA / "registration.yaml").read_bytes())


def registered_claims() -> pd.DataFrame:
    """List the claims of `data/registration.yaml`.

    Returns
    -------
    DataFrame
        A row for each `claim` and `dataset`, with the `measure` and `scorer` that it is about, and the bar that
        those are to be `above` or `below`.
    """
    claims = pd.DataFrame(_REGISTRATION["claims"]).explode("datasets", ignore_index=True)
    return claims.rename(columns={"datasets": "dataset"})


def is_registered(probe: Path, n_rows: int) -> bool:
    """Say whether the claims were registered for this probe's file, and for this many rows.

    Parameters
    ----------
    probe : Path
    n_rows : int

    Returns
    -------
    bool
    """
    return file_digest(probe) in _REGISTRATION["probes"].values() and n_rows == _REGISTRATION["n_rows"]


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
