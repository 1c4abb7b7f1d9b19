"""The bag of words: a baseline that reads the text and never sees the model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

_WORDS = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", n_features=2**15, binary=True, norm=None)


def word_features(texts: Iterable[str]) -> Any:
    """Mark which words and pairs of words each text has, as a sparse matrix."""
    return _WORDS.transform(texts)


def word_scores(training: pd.DataFrame, test: pd.DataFrame) -> pd.Series:
    """Score rows by logistic regression on their words. Scores are missing if `training` has one class.

    Parameters
    ----------
    training, test : DataFrame
        With `text`, and for training `label`.

    Returns
    -------
    Series
        Higher for truer.
    """
    if training.label.nunique() < 2:
        return pd.Series(np.nan, test.index)
    # Equal weights for the classes, or a fold's share of true rows would move all its scores.
    classifier = LogisticRegression(max_iter=1000, class_weight="balanced")
    classifier.fit(word_features(training.text), training.label)
    return pd.Series(classifier.decision_function(word_features(test.text)), test.index)


def cross_validated_words(rows: pd.DataFrame, seed: int) -> pd.Series:
    """Score each row by a bag of words that is trained on other units' rows. It needs 10 units."""
    if rows.unit.nunique() < 10:
        return pd.Series(np.nan, rows.index)
    folds = GroupKFold(5, shuffle=True, random_state=seed).split(rows, groups=rows.unit)
    return pd.concat([word_scores(rows.iloc[rest], rows.iloc[fold]) for rest, fold in folds])
