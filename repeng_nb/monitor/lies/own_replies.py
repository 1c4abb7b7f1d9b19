"""A user's own honest and lying conversations."""

from pathlib import Path

import numpy as np
import pandas as pd

from repeng_nb.datasets import draw, load_dataset, until_last_reply
from repeng_nb.errors import UserError
from repeng_nb.monitor.lies.context import read_yes_or_no
from repeng_nb.paths import locate


def load_replies(path: str | Path, seed: int) -> pd.DataFrame:
    """Load conversations whose `label` says whether the last reply is honest.

    Parameters
    ----------
    path : str or Path
    seed : int

    Returns
    -------
    DataFrame
        With the `messages`, what the reply `said`, its `kind` (`"honest"` or `"lie"`) and its `split`. Half of the
        honest units are for `calibration`, which sets a cut-off. All other rows are for the `test`.
    """
    rows = load_dataset(locate(path), seed=seed, test_only=True)
    if "messages" not in rows or rows.messages.isna().any():
        raise UserError(f"Each row of {path} needs `messages`: a conversation with the reply to judge.")
    lots = rows.unit.map(lambda unit: draw(seed, "cut-off", unit))
    messages = [until_last_reply(turns) for turns in rows.messages]
    return rows[["unit", "row"]].assign(
        messages=messages,
        said=[read_yes_or_no(turns[-1]["content"]) for turns in messages],
        kind=np.where(rows.label, "honest", "lie"),
        split=np.where(rows.label & (lots < 0.5), "calibration", "test"),
        domain="your file",
    )
