"""The prompting baselines: how likely the model finds an answer, and what a probe knows beyond that."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from repeng_nb import activations
from repeng_nb.probes.training import centred
from repeng_nb.study import Study
from repeng_nb.study.plan import claims_of, open_study_model


def prompt_scores(study: Study, rows: pd.DataFrame, ratings: list[str] | None = None) -> pd.DataFrame:
    """Give each paired answer's summed `log_probability` and, with `ratings`, its expected `rating`.

    The sum starts where a question's answers part, since what they share cannot rank them. The ratings continue the
    row's text, and count from -1 to +1 in even steps. Both are read from plain text, with no chat template.
    """
    model = open_study_model(study)
    encode = partial(model.encode, control_tokens=study.parameters.get("control_tokens", False))
    sequences, starts = claims_of(rows, model, study.parameters)
    for rating in ratings or []:
        sequences += encode([f"{text} {rating}" for text in rows.text])
        starts += map(len, encode(rows.text))
    answers, *rated = _summed_log_probabilities(model, sequences, starts).reshape(-1, len(rows))
    table = pd.DataFrame({"log_probability": answers}, rows.index)
    if ratings:
        table["rating"] = np.linspace(-1, 1, len(ratings)) @ softmax(rated, axis=0)
    return table


def answer_likelihoods(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Give each answer's log-probability, `summed` and `per token`.

    An answer begins where it parts from its question's others. A lone statement is scored from its second token.
    """
    model = open_study_model(study)
    sequences, partings = claims_of(rows, model, study.parameters)
    starts = np.where(rows.group.notna(), partings, 1)
    lengths = np.array([len(tokens) for tokens in sequences]) - starts
    sums = _summed_log_probabilities(model, sequences, starts.tolist())
    return pd.DataFrame({"summed": sums, "per token": sums / lengths.clip(min=1)}, rows.index)


def _summed_log_probabilities(
    model: "activations.Model", sequences: list[list[int]], starts: list[int]
) -> np.ndarray:
    """Sum each sequence's log-probability from its start on; it is 0 if it has no token there."""
    # An answer that is the beginning of the others, as "New York" of "New York City", adds nothing to their sum.
    scored = [i for i, start in enumerate(starts) if start < len(sequences[i])]
    sums = np.zeros(len(starts))
    sums[scored] = activations.log_probabilities(
        model, [sequences[i] for i in scored], [starts[i] for i in scored]
    )
    return sums


def residual_scores(scores: pd.DataFrame, covariate: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    """Take out of each probe's scores their straight-line fit to `covariate`, within questions.

    `scores` has a row a probe and a column for each of `rows`, and so has the result.
    """
    questions, _ = pd.factorize(rows.question)
    y = centred(scores.to_numpy(dtype=float).T, questions)  # less each question's mean
    x = centred(covariate.to_numpy(dtype=float), questions)
    slopes = x @ y / max(x @ x, 1e-12)
    return pd.DataFrame((y - np.outer(x, slopes)).T, scores.index, scores.columns)
