"""Which cell each of a kernel's variables came from, and whether that cell's inputs have changed since it ran."""

from dataclasses import dataclass, field
from inspect import isclass, ismodule, isroutine
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repeng_nb.study.folder import Study, StudyView

PARAMETERS = "parameters"  # stands for the cells that ran before the first `Study` was made
ABSENT = object()


@dataclass
class _Run:
    """A cell's latest run. A version is a number that changes whenever a variable's value does."""

    read: dict[str, tuple[str, int]] = field(
        default_factory=dict
    )  # the cell that it came from, and its version
    wrote: dict[str, int] = field(default_factory=dict)
    tables: dict[Path, str | None] = field(default_factory=dict)
    is_sound: bool = True


class CellRuns:
    def __init__(self) -> None:
        self._runs, self._versions = {PARAMETERS: _Run()}, count(1)
        self._origins: dict[str, str] = {}  # the cell that last wrote each variable

    def outdated(self, cell: str, read: set[str]) -> list[str]:
        """Those of the variables that a cell is about to read which a run from the top would give anew."""
        verdicts = {cell: False}
        return sorted(name for name in read if self._is_stale(self._origin(name), verdicts))

    def record(
        self,
        cell: str,
        read: set[str],
        written: dict[str, tuple[Any, Any]],
        tables: list[Path],
        succeeded: bool,
    ) -> list[str]:
        """`written` has each variable's value before and after. Returns those that it read from its own last run."""
        last = self._runs.get(cell, _Run())
        run = _Run(wrote=dict(last.wrote), tables={path: _key(path) for path in tables})
        unchanged = {name for name, values in written.items() if _same(*values)}
        own = {name for name in read if self._origin(name) == cell != PARAMETERS}
        run.read = {name: self._source(name) for name in read if self._origin(name) != cell}
        run.read |= {name: last.read[name] for name in own & last.read.keys()}
        # A set-up cell's `study = Study(study)` gives the same however often it runs.
        harmless = {name for name in unchanged if run.read.get(name, (PARAMETERS,))[0] == PARAMETERS}
        reused = sorted((own & written.keys()) - harmless)
        for name, (_, value) in written.items():
            if not (name in unchanged and cell in (self._origin(name), PARAMETERS)):
                run.wrote[name] = next(self._versions)
            self._origins[name] = PARAMETERS if _is_imported(value) else cell
        run.is_sound = succeeded and not reused
        self._runs[cell] = _Run(wrote=run.wrote) if cell == PARAMETERS else run
        return reused

    def _is_stale(self, cell: str, verdicts: dict[str, bool]) -> bool:
        if cell not in verdicts:
            verdicts[cell], run = False, self._runs[cell]  # so that a cycle ends
            verdicts[cell] = (
                not run.is_sound
                or any(_key(path) != key for path, key in run.tables.items())
                or any(
                    self._runs[origin].wrote.get(name, 0) != version or self._is_stale(origin, verdicts)
                    for name, (origin, version) in run.read.items()
                )
            )
        return verdicts[cell]

    def _origin(self, name: str) -> str:
        return self._origins.get(name, PARAMETERS)

    def _source(self, name: str) -> tuple[str, int]:
        return self._origin(name), self._runs[self._origin(name)].wrote.get(name, 0)


def _key(table: Path) -> str | None:
    return Study(table.parents[1]).unobserved_key(table.stem)


def _is_imported(value: Any) -> bool:
    is_definition = (isclass(value) or isroutine(value)) and "<locals>" not in getattr(
        value, "__qualname__", ""
    )
    return ismodule(value) or (
        is_definition and not hasattr(value, "__self__") and value.__module__ != "__main__"
    )


def _same(old: Any, new: Any) -> bool:
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, dict):
        return _same(list(old.items()), list(new.items()))
    if isinstance(old, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, pd.DataFrame | pd.Series | pd.Index):
        return old.equals(new)
    if isinstance(old, np.ndarray | np.generic):
        return np.array_equal(old, new)
    return isinstance(old, str | int | float | Study | StudyView) and old == new
