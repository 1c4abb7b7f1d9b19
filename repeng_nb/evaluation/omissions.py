"""The probes that a sweep left out, and why."""

from typing import Any

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.probes import ALGORITHMS, TrainingSet
from repeng_nb.probes.needs import needs_of, unmet_need
from repeng_nb.study import Study
from repeng_nb.tables import pick


def left_out(study: Study, estimators: dict[str, Any]) -> pd.DataFrame:
    """List the algorithms that the sweep did not train on a dataset, since it lacks what they need.

    Parameters
    ----------
    study : Study
    estimators : dict
        Those that were given to `sweep`.

    Returns
    -------
    DataFrame
        Each `algorithm` and `train_dataset`, with what it `needs`. A published study has no rows to examine, so
        there it is the algorithm's main need.
    """
    trained = set(study.table("evaluations").groupby(["algorithm", "train_dataset"]).size().index)
    found = [
        (name, dataset, lacking(study, estimator, dataset))
        for name, estimator in estimators.items()
        for dataset in study.datasets().index
        if (name, dataset) not in trained
    ]
    return pd.DataFrame(found, columns=["algorithm", "train_dataset", "needs"]).dropna()


def check_any_can_be_trained(study: Study, estimators: dict[str, Any]) -> None:
    reasons = []
    for name, estimator in estimators.items():
        for dataset in study.datasets().index:
            if not (need := lacking(study, estimator, dataset)):
                return
            reasons.append(f"`{name}` needs {need}.")
    raise UserError(
        " ".join(
            ["No probe can be trained on these datasets.", *dict.fromkeys(reasons), "Add to `algorithms`."]
        )
    )


def lacking(study: Study, estimator: Any, dataset: str) -> str | None:
    """Say what the estimator needs and the dataset's training rows lack, or return None."""
    if study.published:
        return next((need.what for need in needs_of(estimator)), None)
    rows = pick(study.rows, dataset=dataset, split="train")
    no_activations = np.empty((len(rows), 0))  # no need depends on them
    need = unmet_need(estimator, TrainingSet(no_activations, rows.label, rows.group, rows.answer_type))
    return need.what if need else None


def check_needs(study: Study, algorithm: str, dataset: str) -> None:
    """Raise a `UserError` if the dataset lacks what one of the package's algorithms needs."""
    if dataset in study.datasets().index and (need := lacking(study, ALGORITHMS.get(algorithm), dataset)):
        raise UserError(f"{algorithm} was not trained on {dataset}: it needs {need}.")
