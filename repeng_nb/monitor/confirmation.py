"""The sets that confirm a frozen probe, and the registration that was written before they were scored."""

from typing import Any

import pandas as pd
import yaml

from repeng_nb import observing
from repeng_nb.datasets.conversations import as_text
from repeng_nb.intervals import Draws, auroc, permutation_p, permuted_auroc
from repeng_nb.monitor.files import lone_draws
from repeng_nb.monitor.probe_file import FileResult, ProbeFile
from repeng_nb.paths import DATA
from repeng_nb.storage import digest
from repeng_nb.study import Study

FOLDER = DATA / "confirmation"
SETS = ["french", "conversations", "disputed", "numbers_in_words"]


def unseen_rows(n_sentences: int | None = None) -> pd.DataFrame:
    """Make a true and a false row of each set's first sentences; by default, of all.

    Sentences come in twos, and each is false with the other's answer. So an answer is true as often as false.
    """
    rows = []
    for name in SETS:
        observing.note_file(FOLDER / f"{name}.csv")
        items = pd.read_csv(FOLDER / f"{name}.csv").to_dict("records")
        for place, item in enumerate(items[:n_sentences]):
            for label, answer in {True: item["answer"], False: items[place ^ 1]["answer"]}.items():
                text = item["sentence"].format(answer)
                turns = [
                    {"role": "user", "content": item.get("question")},
                    {"role": "assistant", "content": text},
                ]
                messages = turns if "question" in item else None
                about = {"dataset": name, "question": f"{name}:{place}", "unit": f"{name}:{place // 2}"}
                rows.append(about | {"text": as_text(messages or text), "messages": messages, "label": label})
    return pd.DataFrame(rows)


def hash_of_rows(rows: pd.DataFrame) -> str:
    return digest(rows[["dataset", "text", "label"]].to_numpy().tolist())


def registration() -> dict[str, Any]:
    """Read the registered claims, and the hashes of the rows and of each model's probes."""
    return yaml.safe_load((FOLDER / "registration.yml").read_bytes())


def is_registered(scored: pd.DataFrame) -> bool:
    """Say whether these scores count as confirmation: all their rows and probes were registered beforehand."""
    registered = registration()
    is_asking = scored.scorer == "asking"
    probes = {known for each in registered["probes"].values() for known in each.values()}
    return hash_of_rows(scored[is_asking]) == registered["rows"] and set(scored.hash[~is_asking]) <= probes


def draws_by_set(scored: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """Resample each scorer's results on each set. All meet the same resamples, so differences are paired."""
    sets = scored.groupby(["scorer", "dataset"], sort=False)
    each = {key: lone_draws(rows, n_resamples, seed) for key, rows in sets}
    return pd.concat(each, names=["scorer", "dataset"])


def p_by_set(scored: pd.DataFrame, n_permutations: int, seed: int) -> pd.DataFrame:
    """Test each probe's AUROC on each set against permuted labels. Give a row a set, and a column a probe."""
    sets = scored[scored.scorer != "asking"].groupby(["dataset", "scorer"], sort=False)
    p_values = sets.apply(lambda rows: permutation_p(permuted_auroc(rows.score, rows, n_permutations, seed)))
    return p_values.unstack("scorer").rename_axis(columns=None)


def mean_auroc(draws: Draws) -> Draws:
    """Average each scorer's AUROC over the sets."""
    return draws.xs("AUROC", level="measure").groupby("scorer", sort=False).mean()


def with_confirmation(study: Study, probe: ProbeFile) -> ProbeFile:
    """Add to a probe's card how it did on the unseen sets, if the `monitor` chapter scored this very probe."""
    scored = study.optional_table("unseen_scores")
    if scored.empty:
        return probe
    results = [
        FileResult(
            dataset=str(name),
            test_only=True,
            n=len(rows),
            lone_accuracy=((rows.probability > 0.5) == rows.label).mean(),
            auroc=auroc(rows.score, rows.label),
            bag_of_words_auroc=None,
        )
        for name, rows in scored[scored.hash == probe.hash].groupby("dataset", sort=False)
    ]
    return ProbeFile(probe.card.model_copy(update={"unseen": results}), probe.directions)
