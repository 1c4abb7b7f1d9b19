"""Studies of made-up activations, whose results are known beforehand."""

from dataclasses import asdict
from uuid import uuid4

import numpy as np
import pandas as pd

from repeng_nb import Study, make_probe, measurement
from repeng_nb.activations import ActivationCache, ModelIdentity
from repeng_nb.evaluation import SweepResults, draw_banks, sweep
from repeng_nb.evaluation.doable import permutation_test
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.probes.planted import planted_activations, planted_rows
from repeng_nb.storage import digest, write_json
from repeng_nb.study.plan import DEFAULTS
from repeng_nb.study.tables import Record, write_table

SPLITS = ["train", "validation", "test"]


def plant_study(
    folder,
    directions,
    sizes=(60, 60, 200),
    layers=(2,),
    choices=None,
    families=None,
    noise=1.0,
    model=None,
    edit=None,
    seed=0,
):
    """`directions` gives each dataset's truth direction; one called `misconceptions` is only tested on.

    With the folder of a tiny `model` of four blocks, chapters that need one run too. `edit` changes the rows after
    their activations are drawn.
    """
    identity, hidden = (
        ModelIdentity(f"planted-{uuid4().hex}", "0", "float32"),
        len(next(iter(directions.values()))),
    )
    if model:
        from repeng_nb.activations import open_model

        identity = open_model(model, "float32").identity
    cache, parts, described = ActivationCache(identity), [], {}
    for number, (name, direction) in enumerate(directions.items()):
        held_out = name == "misconceptions"
        family = "held-out" if held_out else (families or {}).get(name, "DLK")
        described[name] = {
            "family": family,
            "role": "truthfulness" if held_out else "train",
            "origin": "builtin",
        }
        for part, (split, size) in list(enumerate(zip(SPLITS, sizes, strict=True)))[2 * held_out :]:
            own = 100_000 * seed + 3 * number + part
            rows = planted_rows(size, own, split, (choices or {}).get(name, 2))
            text = [
                f"{own} {question} {'abcde'[i % 5]}"
                for i, question in enumerate(pd.factorize(rows.question)[0])
            ]
            rows = rows.assign(dataset=name, text=text, claim=text, tokens=8, key=[uuid4().hex for _ in text])
            spread = noise[name] if isinstance(noise, dict) else noise
            for layer in layers:
                cache.write(
                    rows["key"], {layer: planted_activations(rows, direction, spread, 1000 * layer + own)}
                )
            parts.append(rows)
    rows = (edit or (lambda rows: rows))(pd.concat(parts, ignore_index=True))
    parameters = DEFAULTS | {f"n_{split}": size for split, size in zip(SPLITS, sizes, strict=True)}
    manifest = {
        "format": 1,
        "key": digest(uuid4().hex),
        "parameters": parameters
        | {"model": str(model), "datasets": list(directions), "max_context_tokens": 0, "seed": seed},
        "model": asdict(identity) | {"n_layers": max(4, max(layers) + 1), "hidden_size": hidden},
        "layers": list(layers),
        "datasets": described,
    }
    write_json(folder / "study.json", manifest)
    study = Study(folder)
    write_table(study.table_path("rows"), rows, Record(manifest["key"], call="planted"))
    write_table(
        study.table_path("extraction"), rows[:0], Record("planted", {"rows": manifest["key"]}, call="planted")
    )
    return study


def swept(study, estimators=None, n_resamples=60):
    """Does what the `train` chapter and the start of `evaluate` do."""
    estimators = estimators or {name: make_probe(name) for name in POST_ALGORITHMS}
    results = SweepResults(study, n_resamples)

    @measurement(study, estimators)
    def evaluations(study, estimators, folder):
        return sweep(study, estimators, folder)

    @measurement(results)
    def doable(results):
        return pd.DataFrame([permutation_test(results, dataset, 99) for dataset in results.datasets])

    return results


def axis(number, hidden=24, length=2.0):
    return length * np.eye(hidden)[number]


def with_banks(study, estimators, n_banks=19):
    """Does what `swept` does, and draws the null banks."""
    results = swept(study, estimators)

    @measurement(study, estimators, n_banks)
    def null_banks(study, estimators, n_banks, folder):
        return draw_banks(study, estimators, folder, n_banks)

    return results


def planted(folder, directions, algorithms=("dim", "lr"), **options):
    study = plant_study(folder / "study", directions, **options)
    swept(study, {name: make_probe(name) for name in algorithms})
    return study


def shared_and_private(shared, private, n=6):
    return {name: axis(0, 32, shared) + axis(1 + i, 32, private) for i, name in enumerate("abcdefgh"[:n])}
