"""What each of a study's datasets is for: the parameters `test_only`, `pool` and `families`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb import datasets
from repeng_nb.datasets.conversations import inputs_of
from repeng_nb.datasets.files.splitting import ENTITY, overlaps
from repeng_nb.errors import UserError, unknown
from repeng_nb.paths import locate


def resolve_role_names(parameters: dict[str, Any]) -> dict[str, Any]:
    """Turn files in `test_only`, `pool` and `families` into names, and add to `datasets` any that only they name."""
    listed = list(parameters["datasets"])
    names = [datasets.describe(entry).name for entry in datasets.expand(listed)]

    def name_of(entry: str) -> str:
        if entry not in names and Path(entry).suffix and locate(entry).is_file():
            listed.extend({str(locate(entry))} - set(listed))
            return Path(entry).stem
        if entry not in names and Path(entry).stem not in names:
            raise unknown("dataset of this study", entry, names)
        return entry if entry in names else Path(entry).stem

    test_only, pool = ([*dict.fromkeys(map(name_of, parameters[role]))] for role in ("test_only", "pool"))
    families = {name_of(entry): family for entry, family in parameters["families"].items()}
    named = {"datasets": listed, "test_only": test_only, "pool": pool, "families": families}
    for entry in datasets.expand(listed):
        if (info := describe(entry, named)).name in pool and info.role != "train":
            raise UserError(f"{info.name} is only ever scored, so it cannot be in `pool`.")
    return named


def describe(entry: str, parameters: dict[str, Any]) -> datasets.DatasetInfo:
    info = datasets.describe(entry)
    if info.role == "train" and info.name in parameters.get("test_only", []):
        info = replace(info, role="test_only")
    return replace(info, family=parameters.get("families", {}).get(info.name, info.family))


def without_leaks(rows: pd.DataFrame, test_only: list[str]) -> pd.DataFrame:
    """Drop the training and validation questions that share a text or an entity with a set for testing only."""
    held_out = rows[rows.dataset.isin(test_only)]
    shared = rows.unit.isin(held_out.unit)
    if test_only:
        shared |= pd.Series(overlaps(inputs_of(rows), inputs_of(held_out)), rows.index)
    dropped = rows.question.isin(rows.question[shared & (rows.split != "test")])
    for (dataset, split), part in rows.groupby(["dataset", "split"], sort=False):
        if (count := dropped[part.index].sum()) and part.label[~dropped].nunique() < 2:
            raise UserError(
                f"Nearly all of {dataset}'s {split} rows share a text or an entity with {', '.join(test_only)}, "
                "which no probe may be trained on or chosen by."
            )
        if count:
            print(
                f"Left out {count} of {dataset}'s {split} rows, as a set for testing only has them.",
                file=sys.stderr,
            )
    rows = rows[~dropped].reset_index(drop=True)
    entities = rows[rows.unit.str.startswith(ENTITY)].drop_duplicates(["unit", "split"])
    if len(clash := entities[entities.duplicated("unit", keep=False)].sort_values("unit", kind="stable")):
        first, second = (f"{row.dataset}, row {row.row} ({row.split})" for row in clash.head(2).itertuples())
        raise UserError(
            f"One entity is in two splits: {first}, and {second}. Mend or leave out the split column."
        )
    return rows
