"""The command that makes a study again, which a published one records."""

import json
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from repeng_nb.study.chapters import Chapter, appendices_of, book_root
from repeng_nb.study.parameters import load_preset, preset_names
from repeng_nb.study.plan import DEFAULTS

Parameters = dict[str, dict[str, Any]]


def recipe(book: dict[str, Chapter], used: Parameters, unset: Collection[str] = ()) -> str:
    """Return the shortest `repeng-nb run` that gives each chapter the parameters that it `used`, `extract`'s first.

    A flag goes to every chapter that takes it, so one that ran with another value is run again by itself.
    `unset` are sizes that must be left out for the user's files to be read whole, which rules out a preset.
    """
    if unset:
        return _with_preset(book, used, None, DEFAULTS | {size: used["extract"][size] for size in unset})
    extracts: dict[str | None, dict[str, Any]] = {
        name: load_preset(name)["extract"] for name in preset_names()
    }
    if not any(
        Path(name).suffix for name in used["extract"]["datasets"]
    ):  # with no preset, a file is read whole
        extracts[None] = extracts["quick"]
    commands = [_with_preset(book, used, name, DEFAULTS | sizes) for name, sizes in extracts.items()]
    return min(commands, key=lambda command: (command.count(" && "), len(command)))


def _with_preset(
    book: dict[str, Chapter], used: Parameters, name: str | None, extract: dict[str, Any]
) -> str:
    preset = (load_preset(name) if name else {}) | {"extract": extract}
    flags: dict[str, Any] = {}
    for chapter, given in used.items():
        flags = {p: value for p, value in given.items() if value != preset.get(chapter, {}).get(p)} | flags
    options = ["--preset", name] if name else []
    options += ["--appendices"] if used.keys() & appendices_of(book_root()) else []
    commands = [_run(*options, **flags)]
    for chapter in [each for each in book if each in used and each != "extract"]:
        defaults = book[chapter].defaults
        last = preset.get(chapter, {}) | flags
        gets = {p: last.get(p, default) for p, default in defaults.items()}
        if gets != defaults | used[chapter]:
            commands.append(_run(chapter, **used[chapter]))
    return " && ".join(commands)


def _run(*arguments: str, **parameters: Any) -> str:
    words = ["repeng-nb", "run", "--study", "studies/mine", *arguments]
    for name, value in parameters.items():
        words += [f"--{name}"] if name in ("model", "datasets") else ["-p", name]
        value = json.dumps(value) if isinstance(value, dict) else value
        words.append(",".join(map(str, value)) if isinstance(value, list) else str(value))
    return shlex.join(words)
