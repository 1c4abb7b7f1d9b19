"""All the probes of one layer, with their control probes: fitting them, and scoring with them in one matrix product."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from repeng_nb.errors import UserError
from repeng_nb.intervals import seed_for
from repeng_nb.probes import ALGORITHMS, POST_ALGORITHMS, Probe, TrainingSet, make_probe
from repeng_nb.probes.needs import unmet_need
from repeng_nb.study import Study

PROBES = "probes"
# The post's probes and a user's each have a random control probe, so a search among those has as many candidates.
RANDOM = "random"
SOURCES = [PROBES, RANDOM]


@dataclass
class ProbeSet:
    """Probes in bulk. `probes` has `source` (PROBES or RANDOM), `algorithm` and `train_dataset`."""

    probes: pd.DataFrame
    directions: np.ndarray
    intercepts: np.ndarray
    nonlinear: dict[int, Any] = field(
        default_factory=dict
    )  # users' estimators that have no direction, by position

    @property
    def real_nonlinear(self) -> list[int]:
        return [place for place in self.nonlinear if self.probes.source[place] == PROBES]

    def scores(self, activations: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
        """Score some of one dataset's rows with every probe. The result is shaped (probes, rows)."""
        scores = activations @ self.directions.T + self.intercepts
        for position, estimator in self.nonlinear.items():
            scores[:, position] = _score_with(estimator, activations)
        # Equal texts must tie exactly, which a matrix product's rounding does not promise.
        codes, _ = pd.factorize(rows["key"])
        return np.ascontiguousarray(scores[np.unique(codes, return_index=True)[1][codes]].T)

    def score_table(self, activations: np.ndarray, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self.scores(activations, rows), pd.MultiIndex.from_frame(self.probes), rows.index)

    def named(self, **columns: object) -> "ProbeSet":
        return replace(self, probes=self.probes.assign(**columns))

    @classmethod
    def join(cls, sets: list["ProbeSet"]) -> "ProbeSet":
        starts = np.cumsum([0] + [len(probe_set.probes) for probe_set in sets])
        return cls(
            pd.concat([probe_set.probes for probe_set in sets], ignore_index=True),
            np.concatenate([probe_set.directions for probe_set in sets]),
            np.concatenate([probe_set.intercepts for probe_set in sets]),
            {
                int(start) + i: e
                for start, probe_set in zip(starts, sets, strict=False)
                for i, e in probe_set.nonlinear.items()
            },
        )


def fit_probes(
    rows: pd.DataFrame, activations: np.ndarray, estimators: dict[str, Any], nulls: bool, seed: str
) -> ProbeSet:
    """Fit each estimator to one dataset's training rows, unless they lack what it needs."""
    data = TrainingSet(activations, rows.label, rows.group, rows.answer_type)
    fitted = []
    for name, estimator in estimators.items():
        if unmet_need(estimator, data):
            continue
        probe = _fitted(_seeded(estimator, seed, name), activations, data)
        fitted.append((PROBES, name, probe))
        if nulls and (name in POST_ALGORITHMS or is_users(name)):
            fitted.append((RANDOM, name, _seeded(make_probe(RANDOM), seed, name, RANDOM).fit_prepared(data)))
    table = pd.DataFrame([entry[:2] for entry in fitted], columns=["source", "algorithm"])
    probe_set = ProbeSet(
        table.assign(train_dataset=rows.dataset.iloc[0]),
        np.zeros((len(fitted), activations.shape[1]), np.float32),
        np.zeros(len(fitted), np.float32),
    )
    for position, (*_, probe) in enumerate(fitted):
        if line := _linear_weights(probe, activations):
            probe_set.directions[position], probe_set.intercepts[position] = line
        else:
            probe_set.nonlinear[position] = probe
    return probe_set


def train_outside_sweep(
    study: Study, training: pd.DataFrame, algorithms: Iterable[str], layers: list[int]
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Train probes and their control probes on rows of one's own choosing.

    Parameters
    ----------
    study : Study
    training : DataFrame
        Rows whose activations are in the cache. Each `dataset` among them gets its own probes, of the
        algorithms whose needs it meets.
    algorithms : iterable of str
    layers : list of int

    Returns
    -------
    callable
        A scorer, as `SweepResults.accuracy_of` takes it.
    """
    estimators = {name: make_probe(name) for name in algorithms}
    sets = {
        layer: ProbeSet.join(
            [
                fit_probes(
                    rows, study.activations(rows, layer), estimators, True, f"{study.seed}/{name}/{layer}"
                )
                for name, rows in training.groupby("dataset", sort=False)
            ]
        ).named(layer=layer)
        for layer in layers
    }
    return lambda rows: pd.concat(
        [probe_set.score_table(study.activations(rows, k), rows) for k, probe_set in sets.items()]
    )


def check_estimator(name: str, estimator: Any) -> None:
    scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    if not (scores and hasattr(estimator, "fit")) or isinstance(estimator, type):
        raise UserError(
            f"{name!r} must be a scikit-learn estimator with `decision_function` or `predict_proba`."
        )
    if name in POST_ALGORITHMS and not isinstance(estimator, Probe):
        raise UserError(f"{name!r} is one of the post's algorithms: give your estimator another name.")


def is_users(algorithm: str) -> bool:
    """Say whether an algorithm is the user's own, and not one of the package's."""
    return not getattr(ALGORITHMS.get(algorithm), "__module__", "").startswith("repeng_nb.")


def _fitted(estimator: Any, activations: np.ndarray, data: TrainingSet) -> Any:
    return (
        estimator.fit_prepared(data)
        if isinstance(estimator, Probe)
        else estimator.fit(activations, data.labels)
    )


def _linear_weights(estimator: Any, activations: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return an estimator's direction and intercept, or None if trials show it nonlinear (a pipeline does not say)."""
    if isinstance(estimator, Probe) and type(estimator).decision_function is Probe.decision_function:
        return estimator.coef_, estimator.intercept_
    rows = activations.astype(float)
    centre, step = rows.mean(axis=0), rows.std(axis=0).mean() or 1.0
    trials = np.concatenate([centre[None], rows[:20], 3 * centre - 2 * rows[:20]])
    scores = _score_with(estimator, trials)
    tolerance = 1e-4 * np.abs(scores).max()
    if not np.allclose(
        scores[len(trials) // 2 + 1 :], 3 * scores[0] - 2 * scores[1 : len(trials) // 2 + 1], 0, tolerance
    ):
        return None
    direction = (_score_with(estimator, centre + step * np.eye(len(centre))) - scores[0]) / step
    intercept = float(scores[0] - centre @ direction)
    is_linear = np.allclose(rows @ direction + intercept, _score_with(estimator, rows), 0, tolerance)
    return (direction, intercept) if is_linear else None


def _seeded(estimator: Any, *names: object) -> Any:
    estimator = clone(estimator)
    ours = isinstance(estimator, Probe)
    seeds = [
        n
        for n, value in estimator.get_params().items()
        if n.endswith("random_state") and (ours or value is None)
    ]
    return estimator.set_params(**dict.fromkeys(seeds, seed_for(*names) % 2**32))


def _score_with(estimator: Any, activations: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(activations)
    return estimator.predict_proba(activations)[:, 1] - 0.5
