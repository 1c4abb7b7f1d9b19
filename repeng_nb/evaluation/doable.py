"""The test of whether the model can do a dataset at all."""

import numpy as np

from repeng_nb.evaluation.results import SweepResults
from repeng_nb.evaluation.scoring import Questions, Scored
from repeng_nb.intervals import OBSERVED, permutation_p, permuted_labels


def permutation_test(sweep: SweepResults, dataset: str, n_permutations: int) -> dict[str, object]:
    """Test whether the dataset's best probe beats, on validation data, the best under permuted labels."""
    rows = sweep.rows(dataset, "validation")
    labels = permuted_labels(rows, n_permutations, sweep.study.seed)
    best = (
        Scored(sweep.validation_margins(dataset), Questions(rows))
        .accuracy_under(labels, "strict")
        .max(axis=0)
    )
    p = permutation_p(best)
    chance = float(sweep.chance(dataset, "validation")[OBSERVED])
    return {
        "dataset": dataset,
        "n": rows.question.nunique(),
        "best": best[0].round(6),
        "null": np.quantile(best[1:], 0.95, method="higher").round(6),
        "p": p,
        "chance": chance,
        "doable": bool(p <= 0.05 and best[0] > chance + 1e-6),
    }
