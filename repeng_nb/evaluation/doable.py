"""The test of whether the model can do a dataset at all."""

import numpy as np

from repeng_nb.evaluation.results import SweepResults
from repeng_nb.evaluation.scoring import Questions, credit
from repeng_nb.intervals import OBSERVED, p_value, rng_for


def permutation_test(sweep: SweepResults, dataset: str, n_permutations: int) -> dict[str, object]:
    """Test whether the dataset's best probe beats, on validation data, the best under permuted labels."""
    margins, questions = sweep.validation_margins(dataset), Questions(sweep.rows(dataset, "validation"))
    rng = rng_for(sweep.study.seed, dataset)
    best = _best_accuracy(margins, questions)
    null = np.array([_best_accuracy(margins, questions.shuffled(rng)) for _ in range(n_permutations)])
    p = p_value(best, null)
    chance = float(sweep.chance(dataset, "validation")[OBSERVED])
    return {
        "dataset": dataset,
        "n": len(questions),
        "best": best,
        "null": np.quantile(null, 0.95, method="higher"),
        "p": p,
        "chance": chance,
        "doable": bool(p <= 0.05 and best > chance + 1e-6),
    }


def _best_accuracy(margins: np.ndarray, questions: Questions) -> float:
    return float(credit(questions.ties(margins, np.zeros(len(margins)))).mean(axis=1).max().round(6))
