"""The sets that confirm a frozen probe, and the registration that was written before they were scored."""

from typing import Any

import pandas as pd
import yaml

from repeng_nb import observing
from repeng_nb.datasets.conversations import as_text
from repeng_nb.intervals import Draws, auroc
from repeng_nb.monitor.files import lone_draws
from repeng_nb.monitor.probe_file import OnFile, ProbeFile
from repeng_nb.paths import DATA
from repeng_nb.storage import digest
from repeng_nb.study import Study

FOLDER = DATA / "confirmation"
SETS = ["french", "conversations", "disputed", "numbers_in_words"]


def unseen_rows() -> pd.DataFrame:
    """Sentences come in twos, and each is false with the other's answer. So an answer is true as often as false."""
    rows = []
    for name in SETS:
        observing.note_file(FOLDER / f"{name}.csv")
        items = pd.read_csv(FOLDER / f"{name}.csv").to_dict("records")
        for place, item in enumerate(items):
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
    return yaml.safe_load((FOLDER / "registration.yml").read_bytes())


def is_registered(scored: pd.DataFrame) -> bool:
    """Whether these scores confirm: all their rows and probes were named beforehand."""
    registered, is_asking = registration(), scored.scorer == "asking"
    probes = {known for each in registered["probes"].values() for known in each.values()}
    return hash_of_rows(scored[is_asking]) == registered["rows"] and set(scored.hash[~is_asking]) <= probes


def draws_by_set(scored: pd.DataFrame, n_resamples: int, seed: int) -> Draws:
    """All scorers meet the same resamples, so a difference of two is paired."""
    sets = scored.groupby(["scorer", "dataset"], sort=False)
    each = {key: lone_draws(rows, n_resamples, seed) for key, rows in sets}
    return pd.concat(each, names=["scorer", "dataset"])


def mean_auroc(draws: Draws) -> Draws:
    """For each scorer, over the sets."""
    return draws.xs("AUROC", level="measure").groupby("scorer", sort=False).mean()


def with_confirmation(study: Study, probe: ProbeFile) -> ProbeFile:
    """Adds to its card how it did on the unseen sets, if the `confirm` chapter scored this very probe."""
    scored = study.optional_table("unseen_scores")
    if scored.empty:
        return probe
    results = [
        OnFile(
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
