"""The probe that a study offers for use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError, unknown
from repeng_nb.evaluation.pooling import Activations
from repeng_nb.evaluation.row_scores import find_probe
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.study import Study
from repeng_nb.tables import pick


@dataclass(frozen=True)
class ChosenProbe:
    """A linear probe. Its score is the intercept plus each layer's activations times that layer's direction."""

    directions: dict[int, np.ndarray]
    intercept: float
    algorithm: str
    train_datasets: list[str]

    @classmethod
    def from_file(cls, file: ProbeFile) -> Self:
        card = file.card
        directions = dict(zip(card.layers, file.directions, strict=True))
        return cls(directions, card.intercept, card.algorithm, card.train_datasets)

    def score(self, activations: np.ndarray) -> np.ndarray:
        """Score activations of shape (rows, the probe's layers, hidden)."""
        directions = np.stack(list(self.directions.values()))
        return self.intercept + np.einsum("rlh,lh->r", activations, directions, dtype=float)

    def scores(self, study: Activations, rows: pd.DataFrame) -> pd.Series:
        """Score some of the study's rows, from the cache. Equal texts tie exactly."""
        distinct = rows.drop_duplicates("key")
        total = sum(study.activations(distinct, k) @ w.astype(float) for k, w in self.directions.items())
        return rows["key"].map(pd.Series(total + self.intercept, distinct["key"]))


def from_sweep(study: Study, algorithm: str, train_dataset: str | None, layer: int | None) -> ChosenProbe:
    """Choose, among an algorithm's probes that fit, the one with the best mean validation accuracy."""
    table = pick(study.table("evaluations"), split="validation", protocol="strict")
    for column, value in {"algorithm": algorithm, "train_dataset": train_dataset, "layer": layer}.items():
        if value is not None and value not in set(table[column]):
            raise unknown(column, value, map(str, table[column].unique()))
        table = table if value is None else table[table[column] == value]
    pool = study.parameters.get("pool") if train_dataset is None else None
    table = table[table.train_dataset.isin(pool)] if pool and table.train_dataset.isin(pool).any() else table
    means = table.groupby(["train_dataset", "layer"])[["accuracy", "auroc"]].mean()
    dataset, depth = means.sort_values(["accuracy", "auroc"], ascending=False, kind="stable").index[0]
    file, place = find_probe(study, algorithm, dataset, int(depth))
    if not file.read("directions")[place].any():
        raise UserError(
            f"{algorithm} is not linear in the activations, and a probe's file holds a direction. "
            "`Study.scores` gives its score for each row."
        )
    return ChosenProbe(
        {int(depth): file.read("directions")[place]},
        float(file.read("intercepts")[place]),
        algorithm,
        [dataset],
    )
