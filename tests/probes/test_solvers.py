"""The fast solvers against scikit-learn's exact ones, on rows that are as badly conditioned as activations."""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from repeng_nb import UserError, make_probe
from repeng_nb.probes import TrainingSet, discriminant, logistic
from repeng_nb.probes.planted import planted_activations, planted_rows
from repeng_nb.probes.training import centred

WIDTH = 40
TALL, WIDE = 100, 12


def sample(questions, edit=None, choices=3):
    """Spreads from 100 to 0.1, along axes that are not the features'."""
    rng = np.random.default_rng(0)
    rows, spread = planted_rows(questions, choices=choices), np.geomspace(100, 0.1, WIDTH)
    X = (
        planted_activations(rows, 0.1 * spread, spread) @ np.linalg.qr(rng.normal(size=(WIDTH, WIDTH)))[0]
        + 50
    )
    if edit:
        edit(X, rows.label.to_numpy(), rng)
    return TrainingSet(X, rows.label, rows.group)


def repeated_rows(X, labels, rng):
    X[:9] = X[9:18]


def repeated_feature(X, labels, rng):
    X[:, 0] = X[:, 1]


def nearly_repeated_feature(X, labels, rng):
    X[:, 0] = X[:, 1] + 1e-4 * rng.normal(size=len(X))


def nearly_repeated_row(X, labels, rng):
    first, second = np.flatnonzero(labels)[:2]
    X[first] = X[second] + 1e-4 * rng.normal(size=WIDTH)


def constant_feature(X, labels, rng):
    X[:, 0] = 3


def features_that_differ_by_the_label(X, labels, rng):
    X[:, 0] = X[:, 1] + 20 * labels + 1e-4 * rng.normal(size=len(X))


EDITS = [
    None,
    repeated_rows,
    repeated_feature,
    nearly_repeated_feature,
    nearly_repeated_row,
    constant_feature,
    features_that_differ_by_the_label,
]


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def with_twin(data):
    return [data, data.shuffled(np.random.default_rng(0))]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("questions", [TALL, 14, WIDE])
def test_lda_and_its_twin_drop_the_axes_that_scikit_learn_drops(questions, edit):
    for data in with_twin(sample(questions, edit)):
        expected = LinearDiscriminantAnalysis().fit(data.rows, data.labels).coef_[0]
        found = make_probe("lda").fit_prepared(data).coef_
        assert distance(found / np.linalg.norm(found), expected / np.linalg.norm(expected)) < 1e-5


@pytest.mark.parametrize("questions", [TALL, WIDE])
def test_lda_needs_no_eigendecomposition_when_it_drops_nothing(questions):
    with patch.object(discriminant, "eigh", side_effect=AssertionError):
        found = make_probe("lda").fit_prepared(sample(questions)).coef_
    with patch.object(discriminant, "_inverse", return_value=None):
        assert distance(found, make_probe("lda").fit_prepared(sample(questions)).coef_) < 1e-7


@pytest.mark.parametrize("edit", [None, repeated_rows, repeated_feature, constant_feature])
@pytest.mark.parametrize("questions", [TALL, WIDE])
@pytest.mark.parametrize("algorithm", ["lr", "lr-g"])
def test_logistic_regression_and_its_twin_reach_the_minimum_unaided(algorithm, questions, edit):
    for data in with_twin(sample(questions, edit)):
        rows = centred(data.rows, data.groups) if algorithm == "lr-g" else data.rows
        for C in (1e-4, 1, 1e3):
            exact = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13).fit(rows, data.labels)
            with patch.object(logistic, "LogisticRegression", side_effect=AssertionError):
                probe = make_probe(algorithm, C=C).fit_prepared(data)
            assert distance(probe.coef_, exact.coef_[0]) < 1e-3
            assert probe.intercept_ + data.mean @ probe.coef_ == pytest.approx(exact.intercept_[0], rel=1e-3)


@pytest.mark.filterwarnings("ignore:Setting penalty=None")
@pytest.mark.parametrize(("C", "steps"), [(1e12, 50), (np.inf, 50), (1, 1)])
def test_logistic_regression_is_still_right_where_the_fast_solver_is_not(C, steps):
    data = sample(TALL, repeated_feature)
    with patch.object(logistic, "MAX_STEPS", steps):
        found = make_probe("lr", C=C).fit_prepared(data).coef_
    expected = LogisticRegression(C=C, solver="newton-cg", tol=1e-9).fit(data.rows, data.labels).coef_[0]
    assert distance(found, expected) < 1e-3


def test_a_fit_does_not_depend_on_those_before_it():
    used = sample(TALL)
    for algorithm in ["lda", "lr", "lr-g"]:
        make_probe(algorithm).fit_prepared(with_twin(used)[1])
        first, second = (make_probe(algorithm).fit_prepared(data).coef_ for data in (used, sample(TALL)))
        np.testing.assert_array_equal(first, second)


def test_a_penalty_that_is_not_positive_is_named():
    with pytest.raises(UserError, match="`C` must be above 0"):
        make_probe("lr", C=0).fit_prepared(sample(WIDE))
