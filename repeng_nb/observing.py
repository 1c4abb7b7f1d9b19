"""Recording what a piece of work reads while it runs, so that nobody has to declare it."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from repeng_nb.paths import DATA, PACKAGE, cache_root
from repeng_nb.storage import file_digest

Kind = Literal["table", "parameters", "model", "file", "code"]
_OURS = ("study.json", "local.json", "_toc.yml")


@dataclass(eq=False)
class Reading:
    """The version of each input at the time when it was first read."""

    versions: dict[tuple[Kind, str], str | None] = field(default_factory=dict)
    is_complete: bool = True  # false once something was read that has no version
    is_of_a_measurement: bool = True  # and not of a whole chapter
    written: set[Path] = field(default_factory=set)  # its own files and folders, which are no inputs

    def on_new_input(self) -> None:
        pass


# One list for all threads, since a measurement's workers read on its behalf.
readings: list[Reading] = []


def begin(reading: Reading) -> None:
    _listen_for_files()
    readings.append(reading)


@contextmanager
def observed(reading: Reading) -> Iterator[Reading]:
    begin(reading)
    try:
        yield reading
    finally:
        readings.remove(reading)


def note(kind: Kind, name: object, version: str | None) -> None:
    for reading in readings:
        if (kind, str(name)) not in reading.versions:
            reading.versions[kind, str(name)] = version
            reading.on_new_input()


def note_file(path: Path) -> None:
    """Record a user's file as an input. Python's `open` does so by itself, but libraries such as Arrow bypass it."""
    if readings and is_users(path := path.resolve()) and path.is_file():
        for reading in readings:
            if ("file", str(path)) not in reading.versions and reading.written.isdisjoint(
                [path, *path.parents]
            ):
                reading.versions["file", str(path)] = None  # first, since taking its digest opens it again
                with suppress(OSError):  # the caller's own attempt will say why
                    reading.versions["file", str(path)] = file_digest(path)
                reading.on_new_input()


def note_unknown() -> None:
    for reading in readings:
        reading.is_complete = False
        reading.on_new_input()


def is_users(file: str | Path) -> bool:
    """Say whether a file is the user's: not Python's, a library's, the system's, or ours, which have their own keys."""
    name = str(file)
    if name.startswith(_not_the_users()) or "site-packages" in name or "dist-packages" in name:
        return False
    return Path(name).name not in _OURS and not Path(name).is_relative_to(cache_root().resolve())


def file_of_users(module: object) -> Path | None:
    """Return a module's file if the module is the user's own, and otherwise None."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    return Path(spec.origin) if spec and spec.has_location and is_users(spec.origin) else None


@cache
def _not_the_users() -> tuple[str, ...]:
    python = Path(sysconfig.get_path("stdlib"))
    folders = [python, python.resolve(), PACKAGE, DATA / "builtin", DATA / "cama", DATA / "presets"]
    system = ["/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/"]
    settings = [
        str(Path("~").expanduser() / name) for name in (".cache", ".config", ".ipython", "Library/Caches")
    ]
    return (*(f"{folder}{os.sep}" for folder in folders), *system, *settings, str(DATA / "templates.yaml"))


@cache
def _listen_for_files() -> None:
    sys.addaudithook(lambda event, arguments: _on_open(*arguments) if event == "open" and readings else None)


def _on_open(file: Any, mode: str | None, flags: int) -> None:
    if isinstance(file, int) or os.fsdecode(file).endswith((".py", ".pyc", ".ipynb")):
        return
    if flags & (os.O_WRONLY | os.O_RDWR):
        for reading in readings:
            reading.written.add(Path(os.fsdecode(file)).resolve())
    else:
        note_file(Path(os.fsdecode(file)))
