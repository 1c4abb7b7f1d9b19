"""Digests of a call to a notebook's function: its source, its arguments, and whatever else it names."""

import dataclasses
import inspect
import json
import re
import sys
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pandas as pd
from joblib.hashing import NumpyHasher
from pydantic import BaseModel

from repeng_nb import observing
from repeng_nb.storage import digest
from repeng_nb.study.folder import Study, StudyView
from repeng_nb.study.source_code import names_in, text_of

_REACH_ANYTHING = {"eval", "exec", "globals", "get_ipython", "__import__"}
# What reads a folder's listing, the environment, the clock or a file in a way that cannot be recorded.
_READ_UNSEEN = {
    *("glob", "rglob", "iglob", "iterdir", "listdir", "scandir", "walk", "exists", "is_file", "isfile"),
    *("environ", "getenv", "now", "today", "urlopen"),
}
_MODULES_UNSEEN = {
    "pyarrow",
    "polars",
    "duckdb",
    "sqlite3",
    "h5py",
    "safetensors",
    "requests",
    "httpx",
    "subprocess",
}


class Fingerprint(NumpyHasher):
    """joblib's hasher, taught that a notebook's function is its source and the values that it names.

    The user's own modules count as part of the notebook. `digest` is None if some value cannot be hashed.
    """

    def __init__(self, step: Callable[..., Any], arguments: dict[str, Any], study: Study) -> None:
        super().__init__()
        self.notebook, self.study = {step.__module__, "__main__"}, study
        self.named = dict(arguments)  # the arguments, then each variable that a function names
        self.texts: set[str] = set()
        self.memos: list[Any] = []  # functions under `functools.cache`
        self.tables: list[pd.DataFrame] = []
        self._is_whole = True
        found = self.hash([step, arguments])
        self.digest: str | None = found if self._is_whole else None

    @property
    def parameters(self) -> dict[str, Any]:
        """The plain values that the notebook gives the function, by name."""
        values = dict(self._own_values)
        for view in (value for value in self._own_values.values() if isinstance(value, StudyView)):
            values |= vars(view)
        return {name: value for name, value in values.items() if _is_plain(value)}

    @property
    def cells(self) -> str:
        """A digest of all else that the cells give the function, which no machine or package version changes."""
        others = {name: _portable(value) for name, value in self._own_values.items() if not _is_plain(value)}
        return digest(sorted(self.texts), others)

    def save(self, value: Any) -> None:
        try:
            super().save(value)
        except Exception:  # whatever a value's own pickling raises; the other values must still be met
            self._is_whole = False

    def reducer_override(self, value: Any) -> Any:
        """Tell pickle what to hash for a value. Nothing is unpickled, so a list of its parts can stand for it."""
        parts = self._parts(value)
        return NotImplemented if parts is None else (list, (), None, iter(parts))

    def _parts(self, value: Any) -> list[Any] | None:
        if type(value) is dict:  # joblib ignores a dictionary's order, which a table's rows may follow
            return ["dict", *value.items()]
        if type(value) is frozenset:
            return ["frozenset", set(value)]
        if isinstance(value, Study):  # what is read from it is observed
            return ["study", None if value == self.study else str(value.path)]
        if isinstance(value, ModuleType):
            members = vars(value) if observing.file_of_users(value) else {}
            return [
                value.__name__,
                {name: member for name, member in members.items() if not name.startswith("__")},
            ]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, property | cached_property | staticmethod | classmethod):
            return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
        if isinstance(value, pd.DataFrame):
            self.tables.append(value)
        elif hasattr(type(value), "cache_clear") and self._is_own(value.__module__):
            self.memos.append(value)
            return [value.__wrapped__]
        elif isinstance(value, FunctionType | type):
            if self._is_own(value.__module__) or not _is_importable(value):
                return self._class(value) if isinstance(value, type) else self._function(value)
        elif hasattr(type(value), "content_for_hashing"):
            return [type(value), value.content_for_hashing()]
        return None

    def _is_own(self, module: Any) -> bool:
        return module in self.notebook or bool(observing.file_of_users(sys.modules.get(module)))

    def _class(self, kind: type) -> list[Any] | None:
        if kind.__module__ == "builtins":
            return None
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        members.pop("__annotate_func__", None)  # Python 3.14's, whose closure cannot be hashed
        return [kind.__name__, kind.__bases__, members]

    def _function(self, function: FunctionType) -> list[Any]:
        code, text = function.__code__, text_of(function.__code__)
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: cell.cell_contents for name, cell in cells}
        if self._is_own(module := function.__globals__.get("__name__")):
            names = names_in(code)
            self._is_whole &= not (names & _REACH_ANYTHING or _reads_unseen(function))
            used = {
                name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
            } | used
        if module in self.notebook:
            self.named = used | self.named
            self.texts |= {text} if text else set()
        # The compiled code too, since a file can be edited under a function that was loaded from it.
        return [text, code, function.__defaults__, function.__kwdefaults__, used]

    @cached_property
    def _own_values(self) -> dict[str, Any]:
        """The values in `named`, less those imported from this package, such as the list of nulls."""
        ours = [vars(module) for name, module in list(sys.modules.items()) if name.startswith("repeng_nb")]
        return {
            name: value
            for name, value in self.named.items()
            if not (name.isupper() and any(name in names and names[name] is value for names in ours))
        }


def _reads_unseen(function: FunctionType) -> bool:
    """Say whether a function names anything in `_READ_UNSEEN`, or from a library in `_MODULES_UNSEEN`."""
    words = set(re.findall(r"\w+", " ".join(_every_name(function.__code__))))
    named = [function.__globals__[word] for word in words & function.__globals__.keys()]
    homes = [
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        for value in named
    ]
    libraries = words | {str(home).partition(".")[0] for home in homes}
    return bool(words & _READ_UNSEEN or libraries & _MODULES_UNSEEN)


def _every_name(code: CodeType) -> list[str]:
    """List every name in the code and in its inner functions, including attributes and imports."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _every_name(each))]


def _is_importable(value: FunctionType | type) -> bool:
    try:
        return attrgetter(value.__qualname__)(sys.modules[value.__module__]) is value
    except (AttributeError, KeyError):
        return False


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)


def _portable(value: Any) -> Any:
    """Convert a value to JSON types. Functions are left out, since the notebook's own are among the texts."""
    if _is_plain(value):
        return value
    if isinstance(value, Study | StudyView | ModuleType | type) or inspect.isroutine(value):
        return None
    if isinstance(value, pd.DataFrame | pd.Series):
        return digest(value.to_csv(lineterminator="\n"))
    if isinstance(value, BaseModel):
        return _portable(value.model_dump(exclude_defaults=True))
    if dataclasses.is_dataclass(value):
        given = [
            getattr(value, part.name)
            for part in dataclasses.fields(value)
            if part.default is dataclasses.MISSING
        ]
        return list(filter(_is_plain, given))
    if isinstance(value, dict | list | tuple):
        return [_portable(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(_portable(item)) for item in value)
    return re.sub(r" at 0x\w+", "", repr(value))
