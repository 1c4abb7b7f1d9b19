"""How the probe does on each of a user's files and sets for testing only, beside a bag of words."""

import pandas as pd

from repeng_nb.evaluation.words import cross_validated_words, word_scores
from repeng_nb.intervals import Draws, auroc_draws, mean_draws
from repeng_nb.study import Study

ALIKE, ITSELF = "bag of words, trained as the probe was", "bag of words, trained on the file"


def own_datasets(study: Study) -> list[str]:
    """List the user's files, and the sets for testing only."""
    described = study.manifest["datasets"].items()
    return [name for name, about in described if about["origin"] == "file" or about["role"] == "test_only"]


def bags_of_words(study: Study, dataset: str, train_datasets: list[str]) -> pd.DataFrame:
    """Score the dataset's test rows with two classifiers. A set with no training rows is cross-validated."""
    rows = study.rows
    training = rows[rows.split == "train"]
    test = rows[(rows.dataset == dataset) & (rows.split == "test")]
    scores = {ALIKE: word_scores(training[training.dataset.isin(train_datasets)], test)}
    if (training.dataset == dataset).any():
        scores[ITSELF] = word_scores(training[training.dataset == dataset], test)
    else:
        scores[ITSELF] = cross_validated_words(test, study.seed)
    return pd.DataFrame(scores, test.index, [ALIKE, ITSELF], dtype=float)


def lone_draws(rows: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """Resample the AUROC of the rows' `score`, and the share that their `probability` judges right."""
    is_right = (rows.probability > 0.5) == rows.label
    area = auroc_draws(rows.score.to_frame("AUROC"), rows, n_resamples, seed)
    accuracy = mean_draws(is_right.to_frame("judged right"), rows.unit, n_resamples, seed)
    return pd.concat([area, accuracy]).rename_axis("measure")
