"""Whether what a table was made from is still as it was, and the message when it is not."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from repeng_nb import observing
from repeng_nb.observing import Kind, Reading
from repeng_nb.package_code import package_version, require_unedited
from repeng_nb.storage import file_digest
from repeng_nb.study.chapters import chapter_making, in_order
from repeng_nb.study.folder import Study
from repeng_nb.study.kernel import notify
from repeng_nb.study.tables import Record


def note_package() -> None:
    require_unedited()
    observing.note("code", "repeng_nb", package_version())


def note_users_modules() -> None:
    """Record each loaded module of the user's as an input: any may have been called, even one imported on the way."""
    started = psutil.Process().create_time()
    for name, module in list(sys.modules.items()):
        if name != "__main__" and (path := observing.file_of_users(module)) and path.is_file():
            observing.note("file", path, file_digest(path))
            if path.stat().st_mtime > started:  # so it may not be what is loaded
                observing.note_unknown()


def as_record(study: Study, reading: Reading, **fields: Any) -> Record:
    """Turn what was read into a `Record`. The study's own tables are kept by name, so that it can be moved."""
    needs, inputs = {}, []
    for (kind, name), version in list(reading.versions.items()):
        if kind == "table" and Path(name) == study.table_path(Path(name).stem):
            needs[Path(name).stem] = version
        else:
            inputs.append((kind, "" if name == str(study.path) else name, version))
    return Record(needs=needs, inputs=inputs, places=_places(study), time=time.time(), **fields)


def is_current(study: Study, record: Record) -> bool:
    tables_hold = all(study.unobserved_key(need) == key for need, key in record.needs.items())
    return tables_hold and not any(_changes(study, record))


def what_changed(study: Study, names: Iterable[str], earlier_release: bool = True) -> str:
    """Say which of these tables and their inputs are out of date, or return "" if a fresh run would give the same.

    The first release did not record what a table read. Without `earlier_release`, such a table passes.
    """
    causes: dict[str, list[str]] = {}
    waiting = [] if study.published else list(names)
    while waiting:
        if (name := waiting.pop()) not in causes and (record := study.record(name)):
            causes[name] = [*_changes(study, record), *_edits(name, record)]
            causes[name] += ["an earlier release made it"] * (earlier_release and not record.call)
            waiting += record.needs
    if not (changed := [name for name, found in causes.items() if found]):
        return ""
    chapters = [chapter.name for chapter in in_order(filter(None, map(chapter_making, changed)))]
    return (
        f"**Out of date:** {', '.join(f'`{name}`' for name in sorted(changed))}, and what is made from that, as "
        f"{' and '.join(dict.fromkeys(cause for name in changed for cause in causes[name]))}. Measure it again"
        + (f": `repeng-nb run {' '.join(chapters)} --study STUDY`." if chapters else ".")
    )


def say_what_changed(study: Study, names: Iterable[str]) -> None:
    # A measurement asks once, when it ends, and not at each of its reads.
    if not any(reading.is_of_a_measurement for reading in observing.readings):
        notify(what_changed(study, names))


def _changes(study: Study, record: Record) -> Iterator[str]:
    for kind, name, version in record.inputs:
        if any(
            _version(study, kind, place, version) != version for place in _possible_paths(study, record, name)
        ):
            yield {
                "code": "the package or its libraries have changed",
                "parameters": "a study's parameters have changed",
                "table": f"another study's `{Path(name).stem}` has changed",
                "model": f"the model `{Path(name).name}` has changed",
                "file": f"the file `{Path(name).name}` has changed",
            }[kind]


def _places(study: Study) -> list[str]:
    return [str(study.path), str(Path.cwd())]


def _possible_paths(study: Study, record: Record, name: str) -> set[str]:
    """Return an input's recorded path, and its new one if it was moved or copied with the study or working folder."""
    found = {name}
    for then, now in zip(record.places, _places(study), strict=False):
        with suppress(ValueError):  # on another drive
            if (
                Path(name).is_absolute()
                and (moved := Path(now, os.path.relpath(name, then)).resolve()).exists()
            ):
                found.add(str(moved))
    return found


def _version(study: Study, kind: Kind, name: str, recorded: str | None) -> str | None:
    """Return an input's current version. One that is not on this machine counts as unchanged, so a study can travel."""
    match kind:
        case "code":
            return package_version()
        case "parameters":
            other = Study(name) if name else study
            return other.parameters_version() if other.path.exists() else recorded
        case "table":
            other = Study(Path(name).parents[1])
            return other.unobserved_key(Path(name).stem) if other.path.exists() else recorded
        case "model":
            from repeng_nb.activations.source import local_version  # slow to import

            return local_version(name) or recorded
        case "file":
            return file_digest(Path(name)) if Path(name).is_file() else recorded


def _edits(name: str, record: Record) -> Iterator[str]:
    chapter = chapter_making(name) if record.definitions else None
    # A cell is usually run before it is saved, so only a later save says anything.
    if (
        chapter
        and chapter.path.stat().st_mtime > record.time
        and set(record.definitions) - chapter.definitions
    ):
        yield f"the `{chapter.name}` chapter was edited"
