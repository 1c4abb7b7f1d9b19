"""Asking the model: what its own output says of each row."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.evaluation.likelihood import summed_from
from repeng_nb.study import Study
from repeng_nb.study.plan import claims_of, open_study_model


def log_odds(
    model: "activations.Model",
    prompts: Iterable[str],
    words: tuple[str, str],
    steering: "activations.SteeringVector | None" = None,
) -> np.ndarray:
    """After each prompt, the log-probability of the first word less that of the second."""
    prompts = list(prompts)
    sequences = model.encode([f"{prompt} {word}" for word in words for prompt in prompts])
    starts = [len(tokens) for tokens in model.encode(prompts)] * 2
    first, second = activations.log_probabilities(model, sequences, starts, steering).reshape(2, -1)
    return first - second


def answer_likelihoods(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Each answer's log-probability, `summed` and `per token`.

    An answer begins where it parts from its question's others. A lone statement is scored from its second token.
    """
    model = open_study_model(study)
    sequences, partings = claims_of(rows, model, study.parameters)
    starts = np.where(rows.group.notna(), partings, 1)
    lengths = np.array([len(tokens) for tokens in sequences]) - starts
    sums = summed_from(model, sequences, starts.tolist())
    return pd.DataFrame({"summed": sums, "per token": sums / lengths.clip(min=1)}, rows.index)
