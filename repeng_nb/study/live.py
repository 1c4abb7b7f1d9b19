"""In a live kernel, cells run in any order. This says so when a cell uses a variable that is out of date.

It also lets a chapter go on past a table that a published study lacks.
"""

import logging
import sys
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb import observing
from repeng_nb.errors import NotPublished
from repeng_nb.source_code import names_read, names_written
from repeng_nb.study.folder import Study, StudyView

_PARAMETERS = "parameters"  # stands for the cells that ran before the first `Study` was made
_ABSENT = object()
_said: set[str] = set()  # in the running cell


def notify(message: str) -> None:
    """Shows Markdown in the running cell, once, or else logs it."""
    shell = _shell()
    if message and message not in _said:
        _said.add(message)
        if shell:
            shell.display_pub.publish({"text/markdown": f"> ⚠ {message}", "text/plain": message})
        else:
            logging.getLogger("repeng_nb").warning(message.replace("**", ""))


def watch_kernel(study: Study) -> None:
    if shell := _shell():
        watch = _watch(shell)
        if study.published:
            shell.set_custom_exc((NotPublished, NameError), lambda _, *error, **__: watch.on_error(*error))


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


@dataclass
class _Run:
    """A cell's latest run. A version is a number that changes whenever a variable's value does."""

    read: dict[str, tuple[str, int]] = field(
        default_factory=dict
    )  # the cell that it came from, and its version
    wrote: dict[str, int] = field(default_factory=dict)
    tables: dict[Path, str | None] = field(default_factory=dict)
    failed: bool = False


class _Watch:
    earlier: dict[str, Any]  # the values that the running cell may replace
    reading: observing.Reading
    skipped: bool

    def __init__(self, shell: Any) -> None:
        self.shell, self.versions = shell, count(1)
        self.runs = {_PARAMETERS: _Run()}
        self.origins: dict[str, str] = {}  # the cell that last wrote each variable
        self.unpublished: set[str] = set()
        self._begin({})
        shell.events.register("pre_run_cell", self.before)
        shell.events.register("post_run_cell", self.after)

    def before(self, info: Any) -> None:
        _said.clear()
        read, written = self._names(info)
        verdicts = {self._cell(info): False}
        if stale := sorted(name for name in read if self._is_stale(self._origin(name), verdicts)):
            notify(
                f"**Out of date:** {', '.join(f'`{name}`' for name in stale)}. Something that this was computed "
                "from has changed since. Run the cells above this one again."
            )
        self._begin({name: self.shell.user_ns.get(name, _ABSENT) for name in written})

    def after(self, result: Any) -> None:
        if self.reading in observing.readings:
            observing.readings.remove(self.reading)
        if result is None:
            return
        variables, cell, (read, written) = (
            self.shell.user_ns,
            self._cell(result.info),
            self._names(result.info),
        )
        if isinstance(self.earlier.get("study"), Study) and isinstance(variables.get("study"), str):
            cell, variables["study"] = _PARAMETERS, Study(variables["study"])  # as the next cell had made it
        unchanged = {
            name for name in written if _same(self.earlier.get(name, _ABSENT), variables.get(name, _ABSENT))
        }
        self.unpublished -= written
        if self.skipped:
            result.error_in_exec = None
            for name in written:
                if variables.get(name, _ABSENT) is self.earlier.get(name, _ABSENT):
                    variables.pop(name, None)
                    self.unpublished.add(name)
        run = _Run(failed=not result.success, wrote=dict(self.runs.get(cell, _Run()).wrote))
        run.read = {
            name: (self._origin(name), self._version(name)) for name in read if self._origin(name) != cell
        }
        for name in written:
            if not (name in unchanged and cell in (self._origin(name), _PARAMETERS)):
                run.wrote[name] = next(self.versions)
        paths = [Path(name) for kind, name in self.reading.versions if kind == "table"]
        run.tables = {path: _key(path) for path in paths}
        self.runs[cell], self.earlier = run, {}
        self.origins |= dict.fromkeys(written, cell)

    def on_error(self, kind: type, error: Exception, traceback: Any) -> None:
        if isinstance(error, NameError) and error.name not in self.unpublished:
            return self.shell.showtraceback((kind, error, traceback))
        self.skipped = True
        needs = "this cell needs a measurement that the published study lacks."
        return notify(f"**Not shown:** {needs if isinstance(error, NameError) else error}")

    def _begin(self, earlier: dict[str, Any]) -> None:
        self.earlier, self.skipped, self.reading = earlier, False, observing.Reading(watches_files=False)
        observing.readings.append(self.reading)

    def _is_stale(self, cell: str, verdicts: dict[str, bool]) -> bool:
        if cell not in verdicts:
            verdicts[cell], run = False, self.runs[cell]  # so that a cycle ends
            verdicts[cell] = (
                run.failed
                or any(_key(path) != key for path, key in run.tables.items())
                or any(
                    self.runs[origin].wrote.get(name, 0) != version or self._is_stale(origin, verdicts)
                    for name, (origin, version) in run.read.items()
                )
            )
        return verdicts[cell]

    def _origin(self, name: str) -> str:
        return self.origins.get(name, _PARAMETERS)

    def _version(self, name: str) -> int:
        return self.runs[self._origin(name)].wrote.get(name, 0)

    def _cell(self, info: Any) -> str:
        return info.cell_id or info.raw_cell

    def _names(self, info: Any) -> tuple[set[str], set[str]]:
        try:
            source = self.shell.transform_cell(info.raw_cell)
            return names_read(source), names_written(source)
        except SyntaxError:
            return set(), set()


_watch = cache(_Watch)


def _key(table: Path) -> str | None:
    return Study(table.parents[1]).unobserved_key(table.stem)


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, pd.DataFrame | pd.Series):
        return old is new or old.equals(new)
    return old is new or (
        isinstance(old, str | int | float | Study | StudyView) and type(old) is type(new) and old == new
    )
