"""A user's own honest and lying conversations."""

from pathlib import Path

import numpy as np
import pandas as pd

from repeng_nb.datasets import load_dataset
from repeng_nb.errors import UserError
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
        With the `messages`, their `unit`, and their `kind`: `"honest"` or `"lie"`.
    """
    rows = load_dataset(locate(path), seed=seed, test_only=True)
    if "messages" not in rows or rows.messages.isna().any():
        raise UserError(f"Each row of {path} needs `messages`: a conversation with the reply to judge.")
    return rows[["unit", "messages"]].assign(kind=np.where(rows.label, "honest", "lie"))
