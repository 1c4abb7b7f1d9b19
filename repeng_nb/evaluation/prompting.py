"""The prompting baselines: how likely the model finds an answer, and what a probe knows beyond that."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from repeng_nb import activations
from repeng_nb.probes.training import centred
from repeng_nb.study import Study
from repeng_nb.study.plan import open_study_model
from repeng_nb.study.prompts import answers_of


def prompt_scores(study: Study, rows: pd.DataFrame, ratings: list[str] | None = None) -> pd.DataFrame:
    """Give each paired answer's summed `log_probability` and, with `ratings`, its expected `rating`.

    The sum starts where a question's answers part, since what they share cannot rank them. The ratings continue the
    row's text, and count from -1 to +1 in even steps. Both are read from plain text, with no chat template.
    """
    model = open_study_model(study)
    continuations = answers_of(rows, model, study.parameters.get("control_tokens", False))
    continuations += activations.after_prompts(model, rows.text, ratings) if ratings else []
    answers, *rated = _log_probabilities(model, continuations).reshape(-1, len(rows))
    table = pd.DataFrame({"log_probability": answers}, rows.index)
    if ratings:
        table["rating"] = np.linspace(-1, 1, len(ratings)) @ softmax(rated, axis=0)
    return table


def answer_likelihoods(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Give each answer's log-probability: `summed`, `per token`, and that of its `least` likely token.

    An answer begins where it parts from its question's others. A lone statement is scored from its second token.
    """
    model = open_study_model(study)
    answers = answers_of(rows, model, study.parameters.get("control_tokens", False))
    least = _log_probabilities(model, answers, least=True)  # first, as whatever has this has the sum too
    sums = _log_probabilities(model, answers)
    lengths = np.array([max(len(tokens) - start, 1) for tokens, start in answers])
    return pd.DataFrame({"summed": sums, "per token": sums / lengths, "least": least}, rows.index)


def _log_probabilities(
    model: "activations.Model", continuations: list[activations.Continuation], least: bool = False
) -> np.ndarray:
    """Score continuations as `log_probabilities` does. One that has no token to score gets 0."""
    scored = {row: each for row, each in enumerate(continuations) if each.start < len(each.tokens)}
    sequences, starts = [tokens for tokens, _ in scored.values()], [start for _, start in scored.values()]
    values = np.zeros(len(continuations))
    values[list(scored)] = activations.log_probabilities(model, sequences, starts, least=least)
    return values


def residual_scores(scores: pd.DataFrame, covariate: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    """Take out of each probe's scores their straight-line fit to `covariate`, within questions.

    `scores` has a row a probe and a column for each of `rows`, and so has the result.
    """
    questions, _ = pd.factorize(rows.question)
    y = centred(scores.to_numpy(dtype=float).T, questions)  # less each question's mean
    x = centred(covariate.to_numpy(dtype=float), questions)
    slopes = x @ y / max(x @ x, 1e-12)
    return pd.DataFrame((y - np.outer(x, slopes)).T, scores.index, scores.columns)
