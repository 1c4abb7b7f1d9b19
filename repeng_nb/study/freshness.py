"""Whether what a table was made from is still as it was, and the message when it is not."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from repeng_nb import observing
from repeng_nb.book.chapters import chapter_making, in_order
from repeng_nb.observing import Kind, Reading
from repeng_nb.package_code import code_version, parts_used, require_unedited
from repeng_nb.storage import file_digest
from repeng_nb.study.folder import Study
from repeng_nb.study.live import notify
from repeng_nb.study.tables import Record


def note_package(modules: Iterable[str]) -> None:
    parts = parts_used(modules)
    require_unedited(parts)
    for part in sorted(parts):
        observing.note("code", part, code_version(part))


def note_users_modules() -> None:
    """Any module of the user's own may have been called. One that was edited since Python started may not be
    what is loaded, so it has no version."""
    started = psutil.Process().create_time()
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if name != "__main__" and spec and spec.has_location and observing.is_users(spec.origin):
            path = Path(spec.origin)
            if path.is_file() and path.stat().st_mtime < started:
                observing.note("file", path, file_digest(path))
            elif path.is_file():
                observing.note_unknown()


def as_record(study: Study, reading: Reading, **fields: object) -> Record:
    """The study's own tables are kept by name, so that it can be moved."""
    needs, inputs = {}, []
    for (kind, name), version in list(reading.versions.items()):
        if kind == "table" and Path(name) == study.table_path(Path(name).stem):
            needs[Path(name).stem] = version
        else:
            inputs.append((kind, "" if name == str(study.path) else name, version))
    return Record(needs=needs, inputs=inputs, **fields)  # type: ignore[arg-type]


def is_current(study: Study, record: Record) -> bool:
    tables_hold = all(study.unobserved_key(need) == key for need, key in record.needs.items())
    return tables_hold and not any(_changes(study, record))


def what_changed(study: Study, names: Iterable[str], earlier_release: bool = True) -> str:
    """A message about these tables and all that they were made from; empty if a fresh run would give the same.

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
    if not any(reading.watches_files for reading in observing.readings):
        notify(what_changed(study, names))


def _changes(study: Study, record: Record) -> Iterator[str]:
    for kind, name, version in record.inputs:
        if _version(study, kind, name, version) != version:
            yield {
                "code": "the package or its libraries have changed",
                "parameters": "a study's parameters have changed",
                "table": f"another study's `{Path(name).stem}` has changed",
                "model": f"the model `{Path(name).name}` has changed",
                "file": f"the file `{Path(name).name}` has changed",
            }[kind]


def _version(study: Study, kind: Kind, name: str, recorded: str | None) -> str | None:
    """A model or a file that is not on this machine is taken to be unchanged, so that a study can travel."""
    match kind:
        case "code":
            return code_version(name)
        case "parameters":
            return (Study(name) if name else study).parameters_version()
        case "table":
            return Study(Path(name).parents[1]).unobserved_key(Path(name).stem)
        case "model":
            from repeng_nb.activations.source import version_here  # slow to import

            return version_here(name) or recorded
        case "file":
            return file_digest(Path(name)) if Path(name).is_file() else recorded


def _edits(name: str, record: Record) -> Iterator[str]:
    chapter = chapter_making(name) if record.definitions else None
    if chapter and not set(record.definitions) <= chapter.definitions:
        yield f"the `{chapter.name}` chapter was edited"
