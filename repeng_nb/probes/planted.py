"""Made-up activations whose truth direction is known, to try a method before trusting it."""

import numpy as np
import pandas as pd


def planted_rows(n_questions: int, seed: int = 0, split: str = "train", choices: int = 2) -> pd.DataFrame:
    """Make questions with one true answer each, in the columns of a real dataset.

    With `choices=1` they are unpaired statements, of which about half are true.
    """
    question = np.repeat(np.arange(n_questions), choices)
    position = np.tile(np.arange(choices), n_questions)
    true_position = np.random.default_rng(seed).integers(max(choices, 2), size=n_questions)
    names = pd.Series([f"{split}-{seed}-{number}" for number in question])
    return pd.DataFrame(
        {
            "label": position == true_position[question],
            "group": names if choices > 1 else None,
            "answer_type": position.astype(str) if choices > 1 else None,
            "split": split,
            "question": names,
            "unit": names,
        }
    )


def planted_activations(
    rows: pd.DataFrame, direction: np.ndarray, noise: np.ndarray | float = 1.0, seed: int = 0
) -> np.ndarray:
    """Make activations shaped (rows, hidden): `direction` for a true row, and its opposite for a false one.

    Gaussian noise is added, whose standard deviation `noise` is one number, or one for each axis.
    """
    jitter = np.random.default_rng([seed, 1]).standard_normal((len(rows), len(direction)), dtype=np.float32)
    return (np.where(rows.label, 1, -1)[:, None] * direction + jitter * noise).astype(np.float32)
