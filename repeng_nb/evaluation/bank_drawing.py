"""Drawing control runs ("banks") of random directions, and storing each direction's accuracy on each dataset."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import save
from tqdm import tqdm

from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.probe_set import PROBES, RANDOM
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


def draw_banks(study: Study, estimators: dict[str, Any], folder: Path, n_random: int) -> pd.DataFrame:
    """Draw independent control runs. Each has a random direction for every probe of the post's algorithms.

    Parameters
    ----------
    study : Study
    estimators : dict
        Those of the sweep.
    folder : Path
        The one that `measurement` gives. Each finished layer is kept there, and is not done again.
    n_random : int
        How many runs.

    Returns
    -------
    DataFrame
        Their `source` and `n_banks`; empty if none was drawn.
    """
    if not (n_random and estimators.keys() & POST_ALGORITHMS):
        return pd.DataFrame(columns=["source", "n_banks"])
    sweep = SweepResults(study)
    datasets = [*sweep.datasets, *study.datasets("truthfulness").index]
    remaining = [layer for layer in study.layers if not bank_path(folder, layer).exists()]
    for layer in tqdm(remaining, "Control runs", unit="layer", disable=not remaining):
        directions = _control_directions(sweep, sweep.files[layer], n_random)
        jobs = (
            (rows, study.activations(rows.drop_duplicates("key"), layer), directions)
            for rows in _scored_rows(study, datasets)
        )
        arrays = {
            name: values for found in fit_in_parallel(_accuracies, jobs) for name, values in found.items()
        }
        write_atomically(bank_path(folder, layer), save(arrays))
    return pd.DataFrame({"source": [RANDOM], "n_banks": n_random})


def bank_path(folder: Path, layer: int) -> Path:
    """Return the path of a layer's file, which has a (runs, probes) array per `source/dataset/split/sign/cutoff`."""
    return folder / f"layer-{layer}.safetensors"


def _control_directions(sweep: SweepResults, file: LayerFile, n_banks: int) -> np.ndarray:
    """Draw directions, shaped (runs, probes, hidden). Each takes its sign from its probe's training rows."""
    probes = file.probes[(file.probes.source == PROBES) & file.probes.algorithm.isin(POST_ALGORITHMS)]
    parts = []
    for name, own in probes.groupby("train_dataset", sort=False):
        rows = sweep.rows(str(name), "train")
        data = TrainingSet(
            sweep.study.activations(rows, file.layer), rows.label, rows.group, rows.answer_type
        )
        rng = rng_for(sweep.study.seed, "banks", RANDOM, name, file.layer)
        drawn = random_directions(rng, n_banks * len(own), len(data.mean), np.float32)
        drawn *= way_up(data.rows.astype(np.float32) @ drawn.T, data)[:, None]
        parts.append(drawn.reshape(n_banks, len(own), -1))
    return np.concatenate(parts, axis=1)


def _scored_rows(study: Study, datasets: list[str]) -> Iterator[pd.DataFrame]:
    for dataset in datasets:
        rows = study.rows[study.rows.dataset == dataset]
        yield rows[(rows.split != "train") | rows.group.isna()]  # training rows serve only to fit a cut-off


def _accuracies(
    rows: pd.DataFrame, of_distinct_rows: np.ndarray, directions: np.ndarray
) -> dict[str, np.ndarray]:
    codes, _ = pd.factorize(rows["key"])  # equal texts must tie exactly
    splits = {split: (at, Questions(rows.iloc[at])) for split, at in rows.groupby("split").indices.items()}
    found: dict[str, list[np.ndarray]] = {}
    for first in range(0, len(directions), BANKS_AT_ONCE):
        some = directions[first : first + BANKS_AT_ONCE]
        scores = (of_distinct_rows @ some.reshape(-1, some.shape[2]).T)[codes]
        for name, accuracy in _accuracy_by_rule(scores, splits):
            found.setdefault(f"{RANDOM}/{rows.dataset.iloc[0]}/{name}", []).append(
                accuracy.reshape(len(some), -1)
            )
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
