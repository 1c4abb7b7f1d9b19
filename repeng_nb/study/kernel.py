"""The running kernel, if there is one: messages in its cells, and a watch over the order in which they run."""

import logging
import sys
from functools import cache
from pathlib import Path
from typing import Any

from repeng_nb import observing
from repeng_nb.errors import NotShown, UserError
from repeng_nb.lab import bring_into_view
from repeng_nb.source_code import names_reached, names_read, names_written, without_magics
from repeng_nb.study.cell_runs import ABSENT, PARAMETERS, CellRuns
from repeng_nb.study.folder import Study

_said: set[str] = set()  # in the running cell


def notify(message: str) -> None:
    """Shows Markdown in the running cell, once, or else logs it."""
    if message and message not in _said:
        _said.add(message)
        if shell := _shell():
            shell.display_pub.publish({"text/markdown": f"> ⚠ {message}", "text/plain": message})
        else:
            logging.getLogger("repeng_nb").warning(message.replace("**", ""))


def watch_kernel() -> None:
    """From the first `Study` on, a cell that uses an outdated variable says so."""
    if shell := _shell():
        watch = _watch(shell)
        shell.set_custom_exc((UserError, NameError), lambda _, *error, **__: watch.on_error(*error))


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


class _Watch:
    earlier: dict[str, Any]  # the values that the running cell may replace
    reading: observing.Reading

    def __init__(self, shell: Any) -> None:
        self.shell, self.variables, self.runs = shell, shell.user_ns, CellRuns()
        self.not_shown: set[str] = set()  # variables that this study could not give
        self.early_cells = [self._names(source)[1] for source in self.variables.get("_ih", [])[:-1]]
        self.running: Any = None
        self._begin({})
        shell.events.register("pre_run_cell", self.before)
        shell.events.register("post_run_cell", self.after)

    def before(self, info: Any) -> None:
        if self.reading in observing.readings:  # a magic is running a cell inside this one
            return
        _said.clear()
        read, written = self._names(info.raw_cell)
        if stale := self.runs.outdated(_identity(info), read):
            notify(
                f"**Out of date:** {_listed(stale)}. Something that this was computed from has changed since. "
                "Run the cells above this one again."
            )
        self.running = info
        self._begin({name: self.variables.get(name, ABSENT) for name in written})

    def after(self, result: Any) -> None:
        is_inner = result is not None and self.running is not None and result.info is not self.running
        if is_inner or self.reading not in observing.readings:
            return
        observing.readings.remove(self.reading)
        if result is not None:
            self._record(result)
        self.earlier = {}

    def on_error(self, kind: type, error: Exception, traceback: Any) -> None:
        if not isinstance(error, NotShown) and getattr(error, "name", None) not in self.not_shown:
            bring_into_view()
            return self.shell.showtraceback((kind, error, traceback))
        self.skipped = True
        needs = "this cell needs a measurement that this study lacks."
        return notify(f"**Not shown:** {needs if isinstance(error, NameError) else error}")

    def _begin(self, earlier: dict[str, Any]) -> None:
        self.earlier, self.skipped, self.reading = earlier, False, observing.Reading(watches_files=False)
        observing.readings.append(self.reading)

    def _record(self, result: Any) -> None:
        cell, (read, written) = _identity(result.info), self._names(result.info.raw_cell)
        if self._reopened_study() or (written and written in self.early_cells):
            cell = PARAMETERS
        self.not_shown -= written
        if self.skipped:
            self._pass_over(result, written)
        values = {
            name: (self.earlier.get(name, ABSENT), self.variables.get(name, ABSENT)) for name in written
        }
        tables = [Path(name) for kind, name in self.reading.versions if kind == "table"]
        if reused := self.runs.record(cell, read, values, tables, result.success):
            notify(
                f"**Out of date:** this cell read its own earlier {_listed(reused)}. Run the cells above it again."
            )

    def _reopened_study(self) -> bool:
        """The parameters cell makes `study` a path again, which the cell after it had opened."""
        if isinstance(self.earlier.get("study"), Study) and isinstance(self.variables.get("study"), str):
            self.variables["study"] = Study(self.variables["study"])
            return True
        return False

    def _pass_over(self, result: Any, written: set[str]) -> None:
        """The chapter goes on, and no later cell takes an older value for one that this cell did not make."""
        result.error_in_exec = None
        for name in written:
            if self.variables.get(name, ABSENT) is self.earlier.get(name, ABSENT):
                self.variables.pop(name, None)
                self.not_shown.add(name)

    def _names(self, cell: str) -> tuple[set[str], set[str]]:
        try:
            source = without_magics(cell)
            return names_reached(names_read(source), self.variables), names_written(source)
        except SyntaxError:
            return set(), set()


_watch = cache(_Watch)


def _identity(info: Any) -> str:
    return info.cell_id or info.raw_cell


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
