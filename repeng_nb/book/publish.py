"""Published studies: a study's manifest and tables, which render with no model, network or activations."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb.book.executed import last_parameters
from repeng_nb.book.recipe import recipe
from repeng_nb.errors import UserError
from repeng_nb.monitor import FILE_NAME, probe_path
from repeng_nb.paths import cache_root
from repeng_nb.storage import write_atomically, write_json
from repeng_nb.study.chapters import book_root, chapters_of
from repeng_nb.study.folder import Study
from repeng_nb.study.freshness import what_changed
from repeng_nb.study.plan import whole_files
from repeng_nb.study.published import PRIVATE
from repeng_nb.study.tables import Record, write_table


def publish_study(study: Study, root: Path, name: str) -> Path:
    """Write the study's current tables and its best probe to `data/studies/NAME` in the book at `root`.

    Tables published earlier stay, unless something that they were made from has changed.
    """
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(f"A published study's name is letters, digits, dots and dashes, not {name!r}.")
    target, chapters = root / "data" / "studies" / name, _parameters_run_with(study)
    if study.published:
        raise study.read_only("is published already")
    study.require("evaluations")
    stored = [path.stem for path in study.table_path("rows").parent.glob("*.parquet")]
    names = [table for table in stored if table not in PRIVATE and study.key(table)]
    if message := what_changed(study, names, earlier_release=False):
        raise UserError(message.replace("**", "").replace("STUDY", str(study.path)))
    for table in names:
        _check_shareable(study, table, chapters)
    published = Study(target)
    if published.manifest and not published.published:
        raise UserError(f"{target} holds a study that is not a published one. Choose another name.")
    if published.manifest.get("key") == study.manifest["key"]:
        chapters = published.manifest["published"]["chapters"] | chapters
    command = recipe(
        chapters_of(book_root()), {"extract": study.manifest["parameters"], **chapters}, whole_files(study)
    )
    for table in names:
        write_table(
            published.table_path(table), pd.read_parquet(study.table_path(table)), _record(study, table)
        )
    for path in (target / "tables").glob("*.parquet"):
        if not _is_current(published, path.stem, study.manifest["key"]):
            path.unlink()
    if study.has("best_probe"):
        write_atomically(target / FILE_NAME, probe_path(study).read_bytes())
    elif not published.table_path("best_probe").exists():
        (target / FILE_NAME).unlink(missing_ok=True)
    write_json(
        target / "study.json", study.manifest | {"published": {"command": command, "chapters": chapters}}
    )
    return target


def _parameters_run_with(study: Study) -> dict[str, dict[str, Any]]:
    """Find the parameters of each chapter that has run. Those of `extract` are in the manifest already."""
    given = {}
    for name, chapter in chapters_of(book_root()).items():
        if name != "extract" and any(map(study.key, chapter.tables)):
            given[name] = last_parameters(study, chapter)
    return given


def _record(study: Study, name: str) -> Record:
    """Return a table's record without the files and models that it read, which are named by their paths."""
    return replace(study.record(name) or Record(""), inputs=[], definitions=[], places=[], time=0, given={})


def _is_current(published: Study, name: str, rows_key: str) -> bool:
    def holds(need: str, key: str | None) -> bool:
        if need == "rows":
            return key in (rows_key, None)
        return key is None or (_record(published, need).key == key and _is_current(published, need, rows_key))

    record = published.record(name)
    return record is not None and all(holds(need, key) for need, key in record.needs.items())


def _check_shareable(study: Study, name: str, chapters: dict[str, dict[str, Any]]) -> None:
    table = pd.read_parquet(study.table_path(name))
    # A cell may hold a list.
    columns = [table[column].explode() for column in table.select_dtypes(exclude="number")]
    columns += [axis.get_level_values(level) for axis in table.axes for level in range(axis.nlevels)]
    words = [value for column in columns for value in column.unique() if isinstance(value, str)]
    content = "\n".join([*words, str(_record(study, name)), str(chapters)])
    local = [
        study.path,
        cache_root(),
        Path.home(),
        *map(Path, (study.parameters[n] for n in ("model", "data_dir"))),
    ]
    if found := next((p for p in local if len(p.parts) > 1 and p.is_absolute() and str(p) in content), None):
        raise UserError(
            f"The table {name!r} or its parameters hold the path {found}, which is not to be published."
        )
    not_ours = [
        dataset for dataset, about in study.manifest["datasets"].items() if about["origin"] != "builtin"
    ]
    if study.rows.text[study.rows.dataset.isin(not_ours)].isin(words).any():
        raise UserError(f"The table {name!r} holds a dataset's text, which is not to be published.")
