"""One probe of the sweep, and its score for every row."""

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError, unknown
from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.omissions import check_needs
from repeng_nb.evaluation.probe_set import PROBES
from repeng_nb.study import Study
from repeng_nb.tables import pick


def find_probe(study: Study, algorithm: str, train_dataset: str, layer: int) -> tuple[LayerFile, int]:
    """Find a probe of the sweep, and return its layer's file and its position there."""
    if study.published:
        raise study.read_only("holds neither the sweep's probes nor the rows")
    if layer not in study.layers:
        raise unknown("layer", layer, map(str, study.layers))
    file = LayerFile(study.files("evaluations"), layer)
    probes = pick(file.probes, source=PROBES)
    if (found := pick(probes, algorithm=algorithm, train_dataset=train_dataset)).empty:
        check_needs(study, algorithm, train_dataset)
        for column, value in {"algorithm": algorithm, "train_dataset": train_dataset}.items():
            if value not in set(probes[column]):
                raise unknown(column, value, probes[column].unique())
        raise UserError(f"{algorithm} was not trained on {train_dataset}: the `train` chapter says why.")
    return file, int(found.index[0])


def row_scores(study: Study, algorithm: str, train_dataset: str, layer: int) -> pd.DataFrame:
    (file, place), rows = find_probe(study, algorithm, train_dataset, layer), study.rows
    scores = pd.Series(np.nan, rows.index)
    for (dataset, split), part in rows.groupby(["dataset", "split"], sort=False):
        if place in file.nonlinear:
            scores[part.index] = file.read(f"{dataset}/{split}/nonlinear")[file.nonlinear.index(place)]
        else:
            direction, intercept = (
                file.read(name)[place].astype(float) for name in ("directions", "intercepts")
            )
            scores[part.index] = study.activations(part, layer) @ direction + intercept
    return rows[["dataset", "split", "text", "label"]].assign(score=scores)
