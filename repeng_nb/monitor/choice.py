"""Which probe a study offers for use, and the nulls that went through the same choice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from repeng_nb.evaluation import NULLS, PROBE, PROBES, Comparison, Evidence
from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.study import Study
from repeng_nb.study.tables import read_record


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


def tournament_winner(study: Study) -> ChosenProbe:
    """The winner of the `strict` tournament, in which test data choose nothing."""
    winner = study.table("winners").query("protocol == 'strict' and draw == 0").iloc[0]
    bank = LayerFile(study.files("evaluations"), int(winner.layer)).bank()
    place = np.flatnonzero(
        (bank.probes[PROBE] == winner[PROBE]).all(axis=1) & (bank.probes.source == PROBES)
    )[0]
    return ChosenProbe(
        {int(winner.layer): bank.directions[place]},
        float(bank.intercepts[place]),
        winner.algorithm,
        [winner.train_dataset],
    )


def null_scores(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each null: the scores from the twin that wins the same tournament among that null's twins."""
    record = read_record(study.table_path("winners"))
    depth = (
        {"min_depth": record.parameters["min_depth"]} if record and "min_depth" in record.parameters else {}
    )
    evidence, scores = Evidence(study), {}
    evidence.n_resamples = 0  # only the winner on the data is wanted
    for null in NULLS:
        winner = Comparison(evidence, "strict", null, **depth).tournament()[0].iloc[0]
        name = (null, winner.algorithm, winner.train_dataset, winner.layer)
        parts = rows.groupby(["dataset", "split"], sort=False)
        scores[null] = pd.concat([evidence.scores(part, [winner.layer]).loc[name] for _, part in parts])
    return pd.DataFrame(scores).loc[rows.index]
