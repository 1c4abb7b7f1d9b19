"""The probe that a study offers for use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.study import Study


@dataclass(frozen=True)
class ChosenProbe:
    """A score is the intercept plus each layer's activations times that layer's direction."""

    directions: dict[int, np.ndarray]
    intercept: float
    algorithm: str
    train_datasets: list[str]

    @classmethod
    def of(cls, file: ProbeFile) -> Self:
        card = file.card
        directions = dict(zip(card.layers, file.directions, strict=True))
        return cls(directions, card.intercept, card.algorithm, card.train_datasets)

    def scores(self, study: Study, rows: pd.DataFrame) -> pd.Series:
        """For some of the study's rows, from the cache. Equal texts tie exactly."""
        distinct = rows.drop_duplicates("key")
        total = sum(study.activations(distinct, k) @ w.astype(float) for k, w in self.directions.items())
        return rows["key"].map(pd.Series(total + self.intercept, distinct["key"]))


def chosen(study: Study, source: str = "probes") -> ChosenProbe:
    """What the `better` chapter's search chose on validation data, among the real probes or a null's twins."""
    table = study.table("chosen_probe")
    parts = table[table.source == source]
    return ChosenProbe(
        dict(zip(parts.part_layer.tolist(), parts.direction, strict=True)),
        float(parts.intercept.sum()),
        f"pooled LDA with shrinkage {parts.shrinkage.iloc[0]:g}",
        list(parts.train_datasets.iloc[0]),
    )
