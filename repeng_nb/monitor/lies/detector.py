"""A probe for lies, trained by the default recipe. A higher score is more honest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from repeng_nb.monitor.choice import ChosenProbe
from repeng_nb.monitor.lies.chat_model import BEFORE, ChatModel
from repeng_nb.monitor.recipe import fit_probe, stacked


@dataclass(frozen=True)
class Detector:
    """A probe, and where it reads: `"before"` the reply, at its `"last"` token, or its tokens' `"mean"`."""

    probe: ChosenProbe
    position: str

    @classmethod
    def train(cls, model: ChatModel, rows: pd.DataFrame, position: str, layers: Sequence[int]) -> Self:
        """Train on rows from `ChatModel.read`, which have a `label` and a `dataset`."""
        return cls(fit_probe(stacked(model, rows.assign(key=rows[position]), layers), rows, layers), position)

    def scores(self, model: ChatModel, rows: pd.DataFrame) -> pd.Series:
        """Score rows from `ChatModel.read`.

        Before the reply, a probe reads whether the true answer is yes, and its score is how far the reply agrees.
        It then gives no scores unless every reply is a yes or a no.
        """
        scores = self.probe.scores(model, rows.assign(key=rows[self.position]))
        if self.position != BEFORE:
            return scores
        return scores * (rows.said if rows.said.all() else np.nan)
