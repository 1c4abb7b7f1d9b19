"""Two studies, such as of two checkpoints or two positions, compared on the questions that they share."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.evaluation.comparison import MID_TO_LATE, late_layers
from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.scoring import credit
from repeng_nb.evaluation.transfer import where_trained
from repeng_nb.intervals import resampled, weights, with_nulls
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import Study, checked
from repeng_nb.study.plan import DEFAULTS
from repeng_nb.tables import OVERALL, pick


def compare_studies(
    first: Study, second: Study, min_depth: float = MID_TO_LATE, n_resamples: int = 200
) -> pd.DataFrame:
    """Compare two studies' probes on the test questions that they share, under `strict`.

    Only the post's algorithms and the training sets that both have are counted.

    Parameters
    ----------
    first, second : Study
        Your own, after their `train` chapters.
    min_depth : float
        Where the layers that are averaged begin.
    n_resamples : int

    Returns
    -------
    DataFrame
        As `with_nulls` gives it: mean accuracy for each `eval_dataset`, its `n` shared questions, where the probes
        were `trained`, and `study`, which is "first", "second" or the paired "second − first".

    Raises
    ------
    UserError
        If they cannot be compared. The message names the cause.
    """
    studies, n_resamples = {"first": first, "second": second}, checked("n_resamples", n_resamples)
    for study in studies.values():
        if study.published:
            raise study.read_only("holds no per-question outcomes, which a paired comparison needs")
        study.require("evaluations")
    require_comparable(first, second)
    files = {name: _files(study, min_depth) for name, study in studies.items()}
    probes = {
        name: pd.concat([file.probes for file in each], ignore_index=True) for name, each in files.items()
    }
    kinds = pd.merge(*(table[["algorithm", "train_dataset"]].drop_duplicates() for table in probes.values()))
    kinds = pd.MultiIndex.from_frame(kinds[kinds.algorithm.isin(POST_ALGORITHMS)])
    if kinds.empty:
        raise _not_comparable(
            first, second, "no algorithm of the post's was trained on the same dataset in both"
        )
    draws, sizes = {}, {}
    for dataset in _shared_datasets(first, second):
        questions = {name: _test_questions(study, dataset) for name, study in studies.items()}
        shared = questions["first"].index.intersection(questions["second"].index, sort=False)
        counts, sizes[dataset] = (
            weights(questions["first"].unit[shared].to_numpy(), n_resamples, first.seed),
            len(shared),
        )
        for name in studies:
            ties = np.concatenate([file.ties(dataset, "test", "strict", "strict") for file in files[name]])
            accuracy = resampled(credit(ties[:, questions[name].index.get_indexer(shared)]), counts)
            draws[dataset, name] = _means(accuracy, probes[name].assign(eval_dataset=dataset), kinds)
        draws[dataset, "second − first"] = draws[dataset, "second"] - draws[dataset, "first"]
    each = pd.concat(draws, names=["eval_dataset", "study"])
    overall = pd.concat(
        {OVERALL: each.groupby(["study", "trained", "source"], sort=False).mean()}, names=["eval_dataset"]
    )
    table = with_nulls(pd.concat([each, overall]))
    return table.assign(n=table.eval_dataset.map(sizes | {OVERALL: sum(sizes.values())}))


def require_comparable(*studies: Study) -> None:
    """Raise unless the studies can be compared. A published one has no rows, so only its seed and origins count."""
    for first, second in combinations(studies, 2):
        if first.seed != second.seed:
            raise _not_comparable(
                first, second, f"their seeds, {first.seed} and {second.seed}, split the questions differently"
            )
        if not (shared := _shared_datasets(first, second)):
            raise _not_comparable(first, second, "they have no dataset in common")
        for dataset in shared:
            if problem := _mismatch(first, second, dataset):
                raise _not_comparable(first, second, f"their datasets called {dataset!r} {problem}")


def differences(*studies: Study) -> dict[str, list[Any]]:
    """Return the parameters that differ between the studies, with each study's value."""
    parameters = [
        DEFAULTS | study.manifest["parameters"] | {"dtype": study.manifest["model"]["dtype"]}
        for study in studies
    ]
    values = {name: [each.get(name) for each in parameters] for name in parameters[0] if name != "device"}
    return {name: each for name, each in values.items() if any(value != each[0] for value in each)}


def _mismatch(first: Study, second: Study, dataset: str) -> str:
    about = [study.manifest["datasets"][dataset] for study in (first, second)]
    if about[0]["origin"] != about[1]["origin"]:
        return "come from different places"
    if about[0]["role"] != about[1]["role"]:
        return "are for testing only in one of them"
    if first.published or second.published:
        return ""
    ours, theirs = (_test_questions(study, dataset).labels for study in (first, second))
    shared = ours.index.intersection(theirs.index)
    if shared.empty:
        return "share no test question"
    return "" if ours[shared].equals(theirs[shared]) else "give a question different labels"


def _shared_datasets(first: Study, second: Study) -> list[str]:
    return [name for name in first.manifest["datasets"] if name in second.manifest["datasets"]]


def _test_questions(study: Study, dataset: str) -> pd.DataFrame:
    """Return each test question's `unit` and true answer (`labels`), in the order of the sweep's outcomes."""
    rows = pick(study.rows, dataset=dataset, split="test")
    true = rows.claim.str.rpartition("\n")[2].where(
        rows.label, ""
    )  # without the passage, which a tokenizer cuts
    return rows.assign(labels=true).groupby("question", sort=False).agg({"unit": "first", "labels": "max"})


def _files(study: Study, min_depth: float) -> list[LayerFile]:
    return [LayerFile(study.files("evaluations"), layer) for layer in late_layers(study, min_depth)]


def _means(accuracy: np.ndarray, probes: pd.DataFrame, kinds: pd.MultiIndex) -> pd.DataFrame:
    kept = pd.MultiIndex.from_frame(probes[kinds.names]).isin(kinds)
    by = [where_trained(probes[kept]), pd.Index(probes.source[kept])]
    return pd.DataFrame(accuracy[kept]).groupby(by, sort=False).mean()


def _not_comparable(first: Study, second: Study, cause: str) -> UserError:
    return UserError(f"The studies {first.path.name} and {second.path.name} cannot be compared: {cause}.")
