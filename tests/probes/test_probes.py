import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import cross_val_score

from repeng_nb import UserError, make_probe
from repeng_nb.intervals import auroc, best_cutoff
from repeng_nb.probes import ALGORITHMS, POST_ALGORITHMS
from repeng_nb.probes.planted import planted_activations, planted_rows

SHAPES = pytest.mark.parametrize(("questions", "dimensions"), [(150, 20), (30, 200)], ids=["tall", "wide"])


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def sample(questions, dimensions, strength=1.0, choices=2, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=dimensions)
    rows = planted_rows(questions, seed, choices=choices)
    noise = rng.uniform(0.5, 1.5, dimensions)
    X = planted_activations(rows, strength * truth / np.linalg.norm(truth), noise, seed) + 10 * rng.normal(
        size=dimensions
    )
    return rows, X, truth


def less_means(X, by):
    return X - np.array([X[(by == value).to_numpy()].mean(axis=0) for value in by])


@pytest.mark.parametrize("algorithm", [*POST_ALGORITHMS, "lda-shrunk", "lat-g", "ttpd"])
@pytest.mark.parametrize("seed", range(4))
def test_recovers_a_planted_direction_the_right_way_up_despite_a_louder_answer_word(algorithm, seed):
    rows = planted_rows(300, seed)
    truth, word = np.linalg.qr(np.random.default_rng(seed).normal(size=(16, 2)))[0].T * (-1) ** seed
    X = planted_activations(rows, 3 * truth, seed=seed) + 20 * np.outer(rows.answer_type == "0", word) + 5
    probe = make_probe(algorithm).fit(X, rows.label, groups=rows.group, answer_types=rows.answer_type)
    assert cosine(probe.coef_, truth) > 0.9


@pytest.mark.parametrize("algorithm", ["pca", "pca-g", "lat"])
def test_finds_the_answer_word_when_not_told_of_it(algorithm):
    rows = planted_rows(200)
    truth, word = np.eye(8)[:2]
    X = planted_activations(rows, 3 * truth) + 20 * np.outer(rows.answer_type == "0", word)
    assert abs(cosine(make_probe(algorithm).fit(X, rows.label, groups=rows.group).coef_, word)) > 0.95


@SHAPES
@pytest.mark.parametrize("choices", [2, 4])
@pytest.mark.parametrize(
    ("algorithm", "reference"),
    [("lda", LinearDiscriminantAnalysis()), ("lr", LogisticRegression(tol=1e-10, solver="newton-cholesky"))],
)
def test_scores_as_scikit_learn_does(algorithm, reference, choices, questions, dimensions):
    rows, X, _ = sample(questions, dimensions, choices=choices)
    unseen = X + np.random.default_rng(1).normal(size=X.shape)
    expected = clone(reference).fit(X, rows.label).decision_function(unseen)
    scores = make_probe(algorithm).fit(X, rows.label).decision_function(unseen)
    np.testing.assert_allclose(scores, expected, atol=2e-3 * abs(expected).max())


@SHAPES
def test_directions_match_scikit_learn_on_centred_rows(questions, dimensions):
    rows, X, _ = sample(questions, dimensions, choices=3)
    by_type = less_means(X, rows.answer_type)
    residuals = less_means(X, rows.label)
    gap = X[rows.label].mean(axis=0) - X[~rows.label].mean(axis=0)
    expected = {
        "dim": gap,
        "pca": PCA(1, svd_solver="full").fit(by_type).components_[0],
        "pca-g": PCA(1, svd_solver="full").fit(less_means(by_type, rows.group)).components_[0],
        "lr-g": LogisticRegression(tol=1e-10, max_iter=5000)
        .fit(less_means(X, rows.group), rows.label)
        .coef_[0],
        "lda-shrunk": LedoitWolf().fit(residuals).precision_ @ gap,
    }
    for algorithm, direction in expected.items():
        probe = make_probe(algorithm).fit(X, rows.label, rows.group, rows.answer_type)
        assert abs(cosine(probe.coef_, direction)) == pytest.approx(1, abs=1e-5), algorithm
    assert probe.shrinkage_ == pytest.approx(LedoitWolf().fit(residuals).shrinkage_)
    assert cosine(make_probe("lda-shrunk", shrinkage=1).fit(X, rows.label).coef_, gap) == pytest.approx(1)


@SHAPES
def test_ccs_ends_at_a_minimum_of_the_loss_that_torch_differentiates(questions, dimensions):
    rows, X, _ = sample(questions, dimensions, strength=4)
    probe = make_probe("ccs").fit(X, rows.label, rows.group, rows.answer_type)
    pairs = torch.tensor(less_means(X, rows.answer_type)).reshape(questions, 2, -1)

    def descend(sign):
        weights = torch.tensor(np.r_[sign * probe.coef_, 0], requires_grad=True)
        optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

        def loss():
            optimiser.zero_grad()
            p = torch.sigmoid(pairs @ weights[:-1] + weights[-1])
            value = ((p.sum(1) - 1) ** 2).mean() + (p.min(1).values ** 2).mean() + 0.01 * (weights**2).sum()
            value.backward()
            return value

        optimiser.step(loss)
        return loss().item(), np.linalg.norm(sign * weights.detach().numpy()[:-1] - probe.coef_)

    ends = [descend(sign) for sign in (1, -1)]
    least, moved = min(ends, key=lambda end: abs(end[0] - probe.loss_))
    assert least == pytest.approx(probe.loss_, abs=1e-4)
    assert moved < 0.02 * np.linalg.norm(probe.coef_)  # torch finds that loss from other starts too


def test_random_directions_are_unrelated_to_truth_but_signed_on_the_training_rows():
    rows, X, truth = sample(200, 100, strength=3)
    probes = [make_probe("random", random_state=seed).fit(X, rows.label) for seed in range(30)]
    assert max(abs(cosine(probe.coef_, truth)) for probe in probes) < 0.4
    assert min(roc_auc_score(rows.label, probe.decision_function(X)) for probe in probes) >= 0.5
    assert len({probe.coef_[0] for probe in probes}) == 30


def test_works_in_scikit_learns_tools():
    rows, X, _ = sample(100, 10, strength=3)
    assert cross_val_score(make_probe("lr", C=0.5), X, rows.label, scoring="roc_auc").min() > 0.95
    assert cross_val_score(make_probe("dim"), X, rows.label.astype(int)).min() > 0.9


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_rows_that_do_not_vary_give_finite_scores(algorithm):
    rows = planted_rows(6)
    for X in (
        np.ones((12, 20)),
        np.outer(rows.answer_type == "0", np.ones(20)),
        np.outer(rows.label, np.ones(20)),
    ):
        probe = make_probe(algorithm).fit(X, rows.label, rows.group, rows.answer_type)
        assert np.isfinite(probe.decision_function(X)).all()


def test_bad_input_is_named():
    rows, X, _ = sample(10, 4)
    with pytest.raises(UserError, match="Did you mean 'lda'"):
        make_probe("ldaa")
    for labels in (np.ones(20), np.where(rows.label, 1, -1), np.where(rows.label, "True", "False")):
        with pytest.raises(UserError, match="both true and false"):
            make_probe("dim").fit(X, labels)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=30))
def test_roc_agrees_with_scikit_learn_under_ties(pairs):
    scores, labels = (np.array(column) for column in zip(*pairs, (2, True), (3, False), strict=True))
    assert auroc(scores[None], labels)[0] == pytest.approx(roc_auc_score(labels, scores))
    false_rate, true_rate, _ = roc_curve(labels, scores, drop_intermediate=False)
    called = scores > best_cutoff(scores[None], labels)[0]
    distance = np.hypot(called[~labels].mean(), 1 - called[labels].mean())
    assert distance == pytest.approx(np.hypot(false_rate, 1 - true_rate).min())


def test_grouped_lat_ignores_a_topic_that_plain_lat_finds():
    rows = planted_rows(200)
    topic = np.repeat(np.random.default_rng(0).normal(size=200), 2)
    X = planted_activations(rows, np.array([1.0, 0, 0]), 0.2) + np.outer(topic, [0, 5, 0])
    found = [make_probe(name).fit(X, rows.label, rows.group).coef_ for name in ["lat", "lat-g"]]
    assert np.abs(found).argmax(axis=1).tolist() == [1, 0]


def test_ttpd_leaves_out_the_direction_that_negation_turns_over():
    """Nine statements in ten are affirmed, so the difference in means takes up that direction."""
    rows = planted_rows(2000, choices=1)
    affirmed = np.arange(2000) % 10 > 0
    X = planted_activations(rows, np.array([0.5, 0, 0]), 0.2)
    X[:, 1] += 2 * np.where(rows.label == affirmed, 1, -1)
    X[:, 2] += affirmed
    dim, ttpd = (make_probe(name).fit(X, rows.label, answer_types=affirmed) for name in ["dim", "ttpd"])
    assert dim.score(X[~affirmed], rows.label[~affirmed]) < 0.1
    assert ttpd.score(X[~affirmed], rows.label[~affirmed]) > 0.95
