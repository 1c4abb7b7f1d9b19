"""The sweep as anyone would first write it: one probe at a time, with scikit-learn, and CCS with torch.

It draws the same random pairs and starts as the package, so that the two can be compared accuracy by accuracy.
"""

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve

from repeng_nb.intervals import seed_for
from repeng_nb.probes import POST_ALGORITHMS, TrainingSet
from repeng_nb.probes.ccs import starting_point
from repeng_nb.probes.training import contrast_pairs


def plain_sweep(study):
    results = []
    for layer in study.layers:
        splits = {
            key: (rows, study.activations(rows, layer))
            for key, rows in study.rows.groupby(["dataset", "split"])
        }
        for trained in study.datasets().index:
            for algorithm in POST_ALGORITHMS:
                rows, X = splits[trained, "train"]
                if algorithm in ("ccs", "pca-g", "lr-g") and rows.group.isna().all():
                    continue
                rng = np.random.default_rng(seed_for(f"{study.seed}/{trained}/{layer}", algorithm) % 2**32)
                direction = fit(algorithm, X.astype(float), rows, rng).astype(np.float32)
                for (name, split), scored in splits.items():
                    if split != "train":
                        for result in evaluate(direction, scored, splits[name, "train"]):
                            results.append((algorithm, trained, layer, name, split, *result))
    columns = [
        "algorithm",
        "train_dataset",
        "layer",
        "eval_dataset",
        "split",
        "protocol",
        "accuracy",
        "auroc",
    ]
    return pd.DataFrame(results, columns=columns)


def less_means(X, by):
    return X - pd.DataFrame(X).groupby(by.fillna("").to_numpy()).transform("mean").to_numpy().reshape(X.shape)


def fit(algorithm, X, rows, rng):
    if algorithm == "dim":
        return X[rows.label].mean(axis=0) - X[~rows.label].mean(axis=0)
    if algorithm == "lda":
        return LinearDiscriminantAnalysis().fit(X, rows.label).coef_[0]
    if algorithm in ("lr", "lr-g"):
        X = X - X.mean(axis=0) if algorithm == "lr" else less_means(X, rows.group)
        return LogisticRegression(tol=1e-6, max_iter=5000).fit(X, rows.label).coef_[0]
    centred = less_means(X, rows.answer_type)
    if algorithm == "ccs":
        direction = fit_ccs(X, rows, rng)
    else:
        contrasts = less_means(centred, rows.group) if algorithm == "pca-g" else centred
        if algorithm == "lat":
            order, half = rng.permutation(len(X)), len(X) // 2
            contrasts = centred[order[:half]] - centred[order[half : 2 * half]]
        direction = PCA(1, svd_solver="arpack", random_state=0).fit(contrasts).components_[0]
    scores = less_means((centred @ direction)[:, None], rows.group)
    return direction if roc_auc_score(rows.label, scores) >= 0.5 else -direction


def fit_ccs(X, rows, rng):
    pairs = contrast_pairs(TrainingSet(X, rows.label, rows.group), rng).ravel()
    paired = np.column_stack([less_means(X[pairs], rows.answer_type.iloc[pairs]), np.ones(len(pairs))])
    fits = []
    while len(fits) < 3 and not any(loss <= 0.2 for loss, _ in fits):
        fits.append(
            descend(torch.tensor(paired), torch.tensor(starting_point(paired, rng), requires_grad=True))
        )
    return min(fits, key=lambda fit: fit[0])[1]


def descend(paired, weights):
    optimiser = torch.optim.LBFGS([weights], max_iter=1000, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        first, second = torch.sigmoid(paired @ weights).reshape(2, -1)
        value = (
            (first + second - 1) ** 2 + torch.minimum(first, second) ** 2
        ).mean() + 0.01 * weights @ weights
        value.backward()
        return value

    optimiser.step(loss)
    return loss().item(), weights.detach().numpy()[:-1]


def evaluate(direction, scored, training):
    rows, X = scored
    scores, labels = X @ direction, rows.label.to_numpy()
    area = roc_auc_score(labels, scores)
    if rows.group.notna().all():
        by_question = pd.Series(scores).groupby(rows.group.to_numpy())
        upright, turned = labels[by_question.idxmax()].mean(), labels[by_question.idxmin()].mean()
        return [
            ("strict", upright, area),
            ("post", max(upright, turned), area if upright >= turned else 1 - area),
        ]
    strict = np.mean((scores > cutoff(training[1] @ direction, training[0].label)) == labels)
    scores = scores if area >= 0.5 else -scores
    return [
        ("strict", strict, area),
        ("post", np.mean((scores > cutoff(scores, labels)) == labels), max(area, 1 - area)),
    ]


def cutoff(scores, labels):
    false_rate, true_rate, cuts = roc_curve(labels, scores, drop_intermediate=False)
    best = np.hypot(false_rate, 1 - true_rate)[1:].argmin() + 1
    return (cuts[best] + np.r_[cuts, -np.inf][best + 1]) / 2
