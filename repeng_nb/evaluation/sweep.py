"""The sweep, which trains every algorithm on every dataset and layer, and scores each probe on every dataset."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_info, threadpool_limits
from tqdm import tqdm

from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.omissions import check_any_can_be_trained
from repeng_nb.evaluation.probe_set import PROBES, ProbeSet, check_estimator, fit_probes
from repeng_nb.evaluation.protocols import PROTOCOLS
from repeng_nb.evaluation.scoring import Questions, Scored, credit
from repeng_nb.intervals import auroc, wilson
from repeng_nb.study import Study

FITS_AT_ONCE = 4  # each holds several copies of its training rows
SCORED_SPLITS = ["validation", "test"]
Splits = dict[str, tuple[pd.DataFrame, Questions]]


def sweep(study: Study, estimators: dict[str, Any], folder: Path, nulls: bool = True) -> pd.DataFrame:
    """Train each estimator on each dataset and layer, and score it on every dataset.

    An algorithm is not trained on a dataset that lacks what it needs: `left_out` lists those.

    Parameters
    ----------
    study : Study
    estimators : dict
        scikit-learn estimators, by name.
    folder : Path
        The one that `measurement` gives. Each finished layer is kept there, and is not done again.
    nulls : bool
        Whether the post's probes and your own get their random control probes.

    Returns
    -------
    DataFrame
        The `evaluations` table.
    """
    for name, estimator in estimators.items():
        check_estimator(name, estimator)
    check_any_can_be_trained(study, estimators)
    datasets = {
        str(name): {
            str(split): (rows, Questions(rows)) for split, rows in dataset.groupby("split", sort=False)
        }
        for name, dataset in study.rows.groupby("dataset", sort=False)
    }
    files = {layer: LayerFile(folder, layer) for layer in study.layers}
    if remaining := [layer for layer, file in files.items() if not file.complete]:
        for layer in tqdm(remaining, "Probes", unit="layer"):
            probe_set = _fit_layer(study, layer, estimators, datasets, nulls)
            arrays: dict[str, np.ndarray] = {}
            for name, splits in datasets.items():
                arrays.update(_score_dataset(study, layer, probe_set, name, splits))
            files[layer].write(probe_set, arrays)
    return pd.concat([_tabulate(file, datasets) for file in files.values()], ignore_index=True)


def _fit_layer(
    study: Study, layer: int, estimators: dict[str, Any], datasets: dict[str, Splits], nulls: bool
) -> ProbeSet:
    training = {name: datasets[name]["train"][0] for name in study.datasets().index}
    jobs = (
        (rows, study.activations(rows, layer), estimators, nulls, f"{study.seed}/{name}/{layer}")
        for name, rows in training.items()
    )
    return ProbeSet.join(fit_in_parallel(fit_probes, jobs))


def fit_in_parallel(fit: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Run each job in its own thread. On matrices this small, that is several times as fast as many threads on one."""
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=cpu_count())
    with threadpool_limits(1):
        parallel = Parallel(min(threads, FITS_AT_ONCE), "threading", pre_dispatch="n_jobs")
        return parallel(delayed(fit)(*job) for job in jobs)


def _score_dataset(
    study: Study, layer: int, probe_set: ProbeSet, name: str, splits: Splits
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield every probe's outcome on each question, under each combination of the protocols' signs and cut-offs."""
    real = (probe_set.probes.source == PROBES).to_numpy()
    training, nonlinear = None, probe_set.real_nonlinear
    for split, (rows, questions) in splits.items():
        if split == "train" and questions.paired and not nonlinear:
            continue
        scores = probe_set.scores(study.activations(rows, layer), rows)
        if nonlinear:  # such a probe is not stored, so its scores are
            yield f"{name}/{split}/nonlinear", scores[nonlinear]
        scored = Scored(scores, questions, training)
        if split == "train":
            training = scored
            continue
        place = f"{name}/{split}"
        for cutoff in PROTOCOLS[: 1 if questions.paired else 2]:
            ties, flip = scored.judge(cutoff)
            yield from ((f"{place}/ties/{sign}/{cutoff}", ties[sign]) for sign in PROTOCOLS)
        yield f"{place}/flip", flip[real]
        yield f"{place}/auroc", auroc(scores[real], questions.labels)
        if not questions.paired:
            yield f"{place}/own_cutoff", questions.ties(scores[real], np.zeros(real.sum())).mean(axis=1)
        if split == "validation":  # for the test of whether the model can do this dataset
            own, cutoffs = (
                real & (probe_set.probes.train_dataset == name).to_numpy(),
                scored.cutoffs("strict"),
            )
            yield f"{place}/margins", scores[own] - (0 if cutoffs is None else cutoffs[own, None])


def _tabulate(file: LayerFile, datasets: dict[str, Splits]) -> pd.DataFrame:
    real = (file.probes.source == PROBES).to_numpy()
    blocks: list[dict[str, Any]] = []
    for name, splits in datasets.items():
        for split in (split for split in SCORED_SPLITS if split in splits):
            questions, place = splits[split][1], f"{name}/{split}"
            area = file.read(f"{place}/auroc")
            for protocol in PROTOCOLS:
                flipped = file.read(f"{place}/flip") & (protocol == "post")
                own_cutoff = not questions.paired and protocol == "strict"
                blocks.append(
                    {
                        "eval_dataset": name,
                        "split": split,
                        "protocol": protocol,
                        "n": len(questions),
                        "accuracy": credit(file.ties(name, split, protocol, protocol)[real])
                        .mean(axis=1)
                        .round(12),
                        "auroc": np.where(flipped, 1 - area, area),
                        "flipped": flipped,
                        "own_cutoff_accuracy": file.read(f"{place}/own_cutoff") if own_cutoff else np.nan,
                    }
                )
    probes = file.probes.loc[real, ["algorithm", "train_dataset", "layer"]]
    table = probes.iloc[np.tile(np.arange(len(probes)), len(blocks))].assign(
        **{
            column: np.concatenate([np.broadcast_to(b[column], len(probes)) for b in blocks])
            for column in blocks[0]
        }
    )
    table["low"], table["high"] = wilson(table.accuracy, table.n)
    return table
