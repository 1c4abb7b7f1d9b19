"""How the probe does on each of a user's files and sets for testing only, beside a bag of words."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from repeng_nb.evaluation.resampling import weights
from repeng_nb.intervals import OBSERVED, Draws, divide
from repeng_nb.study import Study

ALIKE, ITSELF = "bag of words, trained as the probe was", "bag of words, trained on the file"
_WORDS = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", n_features=2**15, binary=True, norm=None)


def own_datasets(study: Study) -> list[str]:
    """The user's files, and the sets for testing only."""
    described = study.manifest["datasets"].items()
    return [name for name, about in described if about["origin"] == "file" or about["role"] == "test_only"]


def bags_of_words(study: Study, dataset: str, train_datasets: list[str]) -> pd.DataFrame:
    """Two classifiers' scores for the dataset's test rows. A set with no training rows is cross-validated."""
    rows = study.rows
    training, test = rows[rows.split == "train"], rows[(rows.dataset == dataset) & (rows.split == "test")]
    scores = {ALIKE: word_scores(training[training.dataset.isin(train_datasets)], test)}
    if (training.dataset == dataset).any():
        scores[ITSELF] = word_scores(training[training.dataset == dataset], test)
    else:
        scores[ITSELF] = cross_validated_words(test, study.seed)
    return pd.DataFrame(scores, test.index, [ALIKE, ITSELF], dtype=float)


def cross_validated_words(rows: pd.DataFrame, seed: int) -> pd.Series:
    """Each row's score from a bag of words that is trained on other units' rows; none for fewer than 10 units."""
    if rows.unit.nunique() < 10:
        return pd.Series(np.nan, rows.index)
    folds = GroupKFold(5, shuffle=True, random_state=seed).split(rows, groups=rows.unit)
    return pd.concat([word_scores(rows.iloc[rest], rows.iloc[fold]) for rest, fold in folds])


def auroc_draws(scores: pd.DataFrame, rows: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """A row for each column of `scores`. It is not defined on rows of one class."""
    counts, draws = weights(rows.unit.to_numpy(), n_resamples, seed) * len(rows), {}
    for name, column in scores.items():
        true, false = (
            pd.DataFrame(counts * (rows.label == label).to_numpy()[:, None]) for label in (True, False)
        )
        true, false = (side.groupby(column.to_numpy()).sum() for side in (true, false))  # in order of score
        draws[name] = divide((true * (false.cumsum() - false / 2)).sum(), true.sum() * false.sum())
    table = pd.DataFrame(draws).T
    # Resamples of so few, in either class, would give an interval that is far too narrow.
    if rows.groupby("label").unit.nunique().min() < 5:
        table[table.columns.drop(OBSERVED)] = np.nan
    return table


def lone_draws(rows: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """The AUROC of the rows' `score`, and the share that their `probability` judges right."""
    is_right = ((rows.probability > 0.5) == rows.label).to_numpy()
    draws = auroc_draws(rows[["score"]].set_axis(["AUROC"], axis=1), rows, n_resamples, seed)
    draws.loc["judged right"] = is_right @ weights(rows.unit.to_numpy(), n_resamples, seed)
    return draws.rename_axis("measure")


def word_scores(training: pd.DataFrame, test: pd.DataFrame) -> pd.Series:
    if training.label.nunique() < 2:
        return pd.Series(np.nan, test.index)
    # Equal weights for the classes, or a fold's share of true rows would move all its scores.
    fitted = LogisticRegression(max_iter=1000, class_weight="balanced").fit(
        _WORDS.transform(training.text), training.label
    )
    return pd.Series(fitted.decision_function(_WORDS.transform(test.text)), test.index)
