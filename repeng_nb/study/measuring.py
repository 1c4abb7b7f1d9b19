"""Measurements: steps whose tables are stored, and reused only while all that they read is unchanged."""

import json
import random
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from inspect import signature
from pathlib import Path
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
import pandas as pd

from repeng_nb import observing
from repeng_nb.errors import NotShown, UserError
from repeng_nb.package_code import require_unedited
from repeng_nb.storage import digest, file_digest, hash_text, write_json
from repeng_nb.study import freshness
from repeng_nb.study.chapters import chapter_making
from repeng_nb.study.fingerprint import Fingerprint
from repeng_nb.study.folder import Study, StudyView, handed_out
from repeng_nb.study.kernel import notify
from repeng_nb.study.tables import UNREPEATABLE, Record, content_key, write_table

Step = Callable[..., pd.DataFrame]
# By study. Each table records them, so that a chapter that ran in JupyterLab can be run again alike.
opened_with: dict[Study, dict[str, Any]] = {}


def measurement(study: Study | StudyView, *arguments: Any) -> Callable[[Step], pd.DataFrame]:
    """Call a function with these arguments, and replace it by the table that it returns.

    The table is stored in the study under the function's name, with its index. It is reused until the function,
    its arguments, or anything that it read has changed. A function with a further parameter `folder` is given a
    folder for bulky files, which `Study.files` finds again. One that raises `NotShown` leaves its reason in
    place of a table.

    Parameters
    ----------
    study : Study or SweepResults
        The function's first argument, and where the table is stored.
    *arguments
        Its other arguments.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @measurement(study, protocol)
    ... def by_layer(study, protocol):
    ...     table = study.table("evaluations").query("protocol == @protocol")
    ...     return table.groupby("layer", as_index=False).accuracy.mean()
    """
    if not isinstance(study, Study | StudyView):
        raise UserError(
            "A measurement's first argument is its study: write `@measurement(study)`. "
            "After running the parameters cell, run the cell below it too, which opens the study."
        )

    def decorate(step: Step) -> pd.DataFrame:
        names = [name for name in signature(step).parameters if name != "folder"]
        if len(names) != 1 + len(arguments):
            raise UserError(
                f"`{step.__name__}` takes {len(names)} arguments, and `@measurement` gives it {1 + len(arguments)}."
            )
        home = study if isinstance(study, Study) else study.study
        return measure(home, step, dict(zip(names, [study, *arguments], strict=True)))

    return decorate


def measure(study: Study, step: Step, arguments: dict[str, Any]) -> pd.DataFrame:
    name, call = step.__name__, Fingerprint(step, arguments, study)
    if name == "rows":
        raise UserError("`rows` is the study's own table. Give the measurement another name.")
    if study.published:
        _check_published(study, name, call)
    else:
        require_unedited()
        with study.lock(f"table-{name}"):
            record = study.record(name)
            if not (record and _is_reusable(study, record, call)):
                _run(study, step, arguments, call)
    return study.table(name)


def _is_reusable(study: Study, record: Record, call: Fingerprint) -> bool:
    return record.call == call.digest and freshness.is_current(study, record)


@dataclass(eq=False)
class _Resumable(observing.Reading):
    """A reading that is saved as it grows, so that a later attempt can tell whether the step's files still hold."""

    save: Callable[[], None] = lambda: None

    def on_new_input(self) -> None:
        self.save()


def _run(study: Study, step: Step, arguments: dict[str, Any], call: Fingerprint) -> None:
    name, start, reading, dice = step.__name__, time.perf_counter(), _Resumable(), _random_state()
    unfilled = [parameter for parameter in signature(step).parameters if parameter not in arguments]
    folder = _folder(study, name, call, reading) if unfilled else None
    for memo in call.memos:  # or it could answer from inputs that have changed, and hide what it read
        memo.cache_clear()
    with observing.observed(reading):
        freshness.note_package()
        freshness.note_users_modules()
        _note_tables(call)
        try:
            table, not_shown = step(**arguments, **{unfilled[0]: folder} if folder else {}), ""
        except NotShown as error:
            # Stored too, so that no earlier table stands in and later chapters can say why.
            table, not_shown = pd.DataFrame(), str(error)
            reading.is_complete = False  # its cause may lie with the machine
        freshness.note_users_modules()  # it may have imported more
    if not isinstance(table, pd.DataFrame):
        raise UserError(f"The measurement `{name}` must return a DataFrame, not a {type(table).__name__}.")
    table = _without_leftover_index(table)
    # A step that changes a value, such as by fitting an estimator, must run each time to have that effect.
    is_pure = dice == _random_state() and call.digest == Fingerprint(step, arguments, study).digest
    content = digest(content_key(table), _files_in(folder), *filter(None, [not_shown]))
    record = freshness.as_record(
        study,
        reading,
        key=_keep_folder(study, name, folder, content) if folder else content,
        parameters=call.parameters,
        call=call.digest if call.digest and is_pure and reading.is_complete else UNREPEATABLE,
        cells=[call.cells],
        definitions=sorted(map(hash_text, call.texts)),
        content=content,
        given=opened_with.get(study, {}),
        not_shown=not_shown,
    )
    if name in record.needs:
        raise UserError(f"The measurement `{name}` reads its own table, so a fresh run would differ.")
    if folder:
        write_json(_note_path(study, name), asdict(record))
    write_table(study.table_path(name), table, record)
    for earlier in (study.path / "probes" / name).glob("*"):
        if earlier.name != record.key:
            shutil.rmtree(earlier)
    study.record_time(name, time.perf_counter() - start)


def _without_leftover_index(table: pd.DataFrame) -> pd.DataFrame:
    """Drop an unnamed index of repeated row numbers, which `pd.concat` leaves behind and which labels nothing."""
    index = table.index
    is_leftover = index.names == [None] and index.dtype.kind == "i" and index.has_duplicates
    return table.reset_index(drop=True) if is_leftover else table


def _random_state() -> str:
    return joblib.hash([random.getstate(), np.random.get_state()])


def _note_tables(call: Fingerprint) -> None:
    for (home, name, key, _), table in list(handed_out.items()):
        if any(table is used for used in call.tables) and home.unobserved_key(name) == key:
            home.key(name)


def _files_in(folder: Path | None) -> dict[str, str]:
    files = [path for path in folder.rglob("*") if path.is_file()] if folder else []
    return {str(path.relative_to(str(folder))): file_digest(path) for path in files}


def _keep_folder(study: Study, name: str, folder: Path, content: str) -> str:
    """Return the folder's final name, the table's key. An equal result keeps the earlier key, so dependents stay."""
    earlier = study.record(name)
    if not earlier or earlier.content != content or earlier.key == folder.name:
        return folder.name
    shutil.rmtree(folder.with_name(earlier.key), ignore_errors=True)
    if folder.exists():
        folder.rename(folder.with_name(earlier.key))
    return earlier.key


def _note_path(study: Study, name: str) -> Path:
    return study.path / ".resume" / name


def _folder(study: Study, name: str, call: Fingerprint, reading: _Resumable) -> Path:
    """Return the folder of an earlier attempt with the same code and inputs, or else a new one."""
    note = _note_path(study, name)
    earlier = Record(**json.loads(note.read_bytes())) if note.exists() else None
    if not (earlier and _is_reusable(study, earlier, call)):
        earlier = Record(uuid4().hex[:16])
    folder = study.path / "probes" / name / earlier.key
    reading.versions = {("table", str(study.table_path(need))): key for need, key in earlier.needs.items()}
    reading.versions |= {(kind, place or str(study.path)): version for kind, place, version in earlier.inputs}
    reading.written |= {folder, note}

    def save() -> None:
        known = call.digest if reading.is_complete else None
        write_json(note, asdict(freshness.as_record(study, reading, key=folder.name, call=known)))

    reading.save = save
    return folder


def _check_published(study: Study, name: str, call: Fingerprint) -> None:
    """Check a call against a published table. Only the cells are compared, so no change to the package voids it."""
    study.require(name)
    record, chapter = study.record(name), chapter_making(name)
    assert record
    recorded = record.parameters
    others = {
        key: value
        for key, value in call.parameters.items()
        if digest(recorded.get(key, value)) != digest(value)
    }
    for key, value in others.items():
        if not chapter or key in chapter.defaults:
            error = study.read_only(f"was measured with {key} = {recorded[key]!r}, not {value!r}")
            raise UserError(f"{error} To read this one, set `{key}` to {recorded[key]!r}.")
    if others:
        raise study.read_only(f"measured `{name}` with other settings than this notebook's")
    if call.cells not in record.cells:
        maker = "other code or values than this notebook's" if record.cells else "code that it did not record"
        notify(f"**`{name}` is shown as it was published.** {study.read_only(f'measured it with {maker}')}")
