"""Drawing control runs ("banks"), and storing each of their probes' accuracy on each dataset."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import save
from sklearn.base import clone
from tqdm import tqdm

from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.probe_set import NULLS, PROBES, permuted_row_order
from repeng_nb.evaluation.protocols import PROTOCOLS
from repeng_nb.evaluation.results import SweepResults
from repeng_nb.evaluation.scoring import Questions, Scored, credit
from repeng_nb.evaluation.sweep import SCORED_SPLITS, fit_in_parallel
from repeng_nb.intervals import rng_for
from repeng_nb.probes import POST_ALGORITHMS, TrainingSet, random_directions
from repeng_nb.probes.base import way_up
from repeng_nb.storage import write_atomically
from repeng_nb.study import Study

BANKS_AT_ONCE = 20  # bounds the memory that their scores take


def draw_banks(
    study: Study, estimators: dict[str, Any], folder: Path, n_random: int, n_permuted: int
) -> pd.DataFrame:
    """Draw independent control runs. Each has a control probe for every probe of the post's algorithms in the sweep.

    Parameters
    ----------
    study : Study
    estimators : dict
        Those of the sweep.
    folder : Path
        The one that `measurement` gives. Each finished layer is kept there, and is not done again.
    n_random, n_permuted : int
        The banks of each kind of random direction, and those with permuted labels. If either is 0, none is drawn.

    Returns
    -------
    DataFrame
        Each null's `source` and `n_banks`.
    """
    counts = dict(zip(NULLS, [n_random, n_random, n_permuted], strict=True))
    if not (n_random and n_permuted and estimators.keys() & POST_ALGORITHMS):
        counts = {}
    sweep = SweepResults(study)
    remaining = [layer for layer in study.layers if counts and not bank_path(folder, layer).exists()]
    for layer in tqdm(remaining, "Null banks", unit="layer", disable=not remaining):
        twins, is_supervised = _control_directions(sweep, sweep.files[layer], estimators, counts)
        arrays: dict[str, np.ndarray] = {}
        for dataset in [*sweep.datasets, *study.datasets("truthfulness").index]:
            arrays |= _accuracies(study, layer, dataset, twins, is_supervised)
        write_atomically(bank_path(folder, layer), save(arrays))
    return pd.DataFrame(counts.items(), columns=["source", "n_banks"])


def bank_path(folder: Path, layer: int) -> Path:
    """Return the path of a layer's file, which has a (runs, probes) array per `source/dataset/split/sign/cutoff`."""
    return folder / f"layer-{layer}.safetensors"


def _control_directions(
    sweep: SweepResults, file: LayerFile, estimators: dict[str, Any], counts: dict[str, int]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return each null's directions, shaped (runs, probes, hidden), and a mask of the supervised probes."""
    study, directions = sweep.study, file.read("directions")
    probes = file.probes[(file.probes.source == PROBES) & file.probes.algorithm.isin(POST_ALGORITHMS)]

    def draw(name: str, own: pd.DataFrame, data: TrainingSet) -> list[np.ndarray]:
        rows, random = data.rows.astype(np.float32), []
        for null, like in {"random": rows.shape[1], "random-covariance": rows}.items():
            rng = rng_for(study.seed, "banks", null, name, file.layer)
            drawn = random_directions(rng, counts[null] * len(own), like, np.float32)
            drawn *= way_up(rows @ drawn.T, data)[:, None]
            random.append(drawn.reshape(-1, len(own), rows.shape[1]))
        permuted = np.tile(directions[own.index], (counts["permuted"], 1, 1))
        for bank, twins in enumerate(permuted):
            # The real probes share their labels across algorithms and layers, so their errors are correlated.
            shuffled = data.shuffled(rng_for(study.seed, "bank", bank, name))
            for place, estimator in enumerate(map(estimators.__getitem__, own.algorithm)):
                if estimator.supervised:
                    twins[place] = clone(estimator).fit_prepared(shuffled).coef_
        return [*random, permuted]

    def jobs() -> Iterator[tuple[Any, ...]]:
        for name, own in probes.groupby("train_dataset", sort=False):
            rows = sweep.rows(str(name), "train")
            activations = study.activations(rows, file.layer)
            yield name, own, TrainingSet(activations, rows.label, rows.group, rows.answer_type)

    by_null = zip(NULLS, zip(*fit_in_parallel(draw, jobs()), strict=True), strict=False)
    is_supervised = np.array([estimators[name].supervised for name in probes.algorithm], bool)
    return {null: np.concatenate(parts, axis=1) for null, parts in by_null}, is_supervised


def _accuracies(
    study: Study, layer: int, dataset: str, twins: dict[str, np.ndarray], is_supervised: np.ndarray
) -> dict[str, np.ndarray]:
    rows = study.rows[study.rows.dataset == dataset]
    rows = rows[(rows.split != "train") | rows.group.isna()]  # training rows serve only to fit a cut-off
    codes, _ = pd.factorize(rows["key"])  # equal texts must tie exactly
    activations = study.activations(rows.drop_duplicates("key"), layer)
    splits = {split: (at, Questions(rows.iloc[at])) for split, at in rows.groupby("split").indices.items()}
    found: dict[str, list[np.ndarray]] = {}
    for null, directions in twins.items():
        for first in range(0, len(directions), BANKS_AT_ONCE):
            some = directions[first : first + BANKS_AT_ONCE]
            scores = (activations @ some.reshape(-1, some.shape[2]).T)[codes].reshape(
                len(rows), len(some), -1
            )
            for place in range(len(some) if null == "permuted" else 0):
                order = permuted_row_order(
                    rows, rng_for(study.seed, "bank", first + place, dataset, "scored")
                )
                scores[:, place, ~is_supervised] = scores[order, place][:, ~is_supervised]
            for name, accuracy in _accuracy_by_rule(scores.reshape(len(rows), -1), splits):
                found.setdefault(f"{null}/{dataset}/{name}", []).append(accuracy.reshape(len(some), -1))
    return {name: np.concatenate(parts).astype(np.float32) for name, parts in found.items()}


def _accuracy_by_rule(
    by_row: np.ndarray, splits: dict[Any, tuple[Any, Questions]]
) -> Iterator[tuple[str, np.ndarray]]:
    scored = {split: Scored(by_row[at].T, questions) for split, (at, questions) in splits.items()}
    for split in scored.keys() & SCORED_SPLITS:
        scored[split].training = scored.get("train")
        for cutoff in PROTOCOLS[: 1 if scored[split].questions.paired else 2]:
            for sign, ties in scored[split].judge(cutoff)[0].items():
                yield f"{split}/{sign}/{cutoff}", credit(ties).mean(axis=1).round(12)
