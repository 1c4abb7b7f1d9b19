"""The prompting baselines that continue a row's own text. A study computes them in the pass that extracts the row."""

from collections import defaultdict
from os.path import commonprefix

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.activations import Continuation

QUESTION = "\nTrue or false?"
TRUE_AND_FALSE = ("True", "False")


def answers_of(rows: pd.DataFrame, model: "activations.Model", control_tokens: bool) -> list[Continuation]:
    """Give each row's tokens up to the end of its answer, which starts where it parts from its question's others.

    A lone statement starts at its second token. An answer that is the beginning of the others, as "New York" is of
    "New York City", has no token to score.
    """
    claims = model.encode(rows.claim, control_tokens=control_tokens)
    starts = np.ones(len(rows), int)
    for members in rows.groupby(["dataset", "group"]).indices.values():
        starts[members] = max(len(commonprefix([claims[row] for row in members])), 1)
    return list(map(Continuation, claims, starts.tolist()))


def branches_of(
    rows: pd.DataFrame, sequences: list[list[int]], model: "activations.Model", control_tokens: bool
) -> dict[str, list[Continuation]]:
    """Give, by its key, each evaluated row's answer and its zero-shot prompt, if they begin as its sequence does.

    A conversation's do not, nor does any row's under a chat template.
    """
    places = np.flatnonzero(rows.split != "train")
    rows = rows.iloc[places]
    branches: dict[str, list[Continuation]] = defaultdict(list)
    answers = answers_of(rows, model, control_tokens)
    asked = activations.after_prompts(model, rows.claim + QUESTION, TRUE_AND_FALSE)
    for row, (place, key, answer) in enumerate(zip(places, rows["key"], answers, strict=True)):
        if sequences[place][: len(answer.tokens) - 1] == answer.tokens[:-1]:
            both = [answer, *asked[row :: len(rows)]]
            branches[key] += [each for each in both if each.start < len(each.tokens)]
    return branches
