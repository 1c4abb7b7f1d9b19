"""What a notebook's step depends on, found from the names that its code uses."""

import dataclasses
import dis
import inspect
from collections.abc import Callable, Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from repeng_nb.storage import digest


def fingerprint(step: Callable[..., Any]) -> tuple[dict[str, Any], str]:
    """The plain values that `step` uses, by name, and a digest of all else: its source, helpers and tables."""
    reader = _Reader(step.__module__)
    description = reader.describe(step)
    return reader.parameters, digest(description)


class _Reader:
    def __init__(self, notebook: str) -> None:
        self.notebook = notebook
        self.parameters: dict[str, Any] = {}
        self.seen: set[Any] = set()

    def describe(self, value: Any) -> Any:
        """A JSON-like value that changes when `value` does."""
        if _is_plain(value):
            return value
        if isinstance(value, ModuleType):
            return value.__name__
        if inspect.isclass(value) or inspect.isroutine(value) or hasattr(value, "__wrapped__"):
            return self.describe_code(inspect.unwrap(value))
        if hasattr(value, "identity"):
            return self.describe(value.identity)
        if isinstance(value, pd.DataFrame | pd.Series):
            return digest(value.to_csv())
        if isinstance(value, np.ndarray | np.generic | pd.Index):
            return digest(repr(value.tolist()))
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(digest(self.describe(item)) for item in value)
        if isinstance(value, dict):
            return self.describe(list(value.items()))
        if isinstance(value, PurePath):
            return str(value)
        if hasattr(value, "get_params"):
            return self.describe([type(value), value.get_params(deep=False)])
        if dataclasses.is_dataclass(value):
            return self.describe([type(value), [getattr(value, f.name) for f in dataclasses.fields(value)]])
        return [self.describe(type(value)), joblib.hash(value)]

    def describe_code(self, code: Any) -> Any:
        """The notebook's own functions and classes count by their source, imported ones by their name."""
        if inspect.ismethod(code):
            return self.describe([code.__self__, code.__func__])
        if getattr(code, "__module__", None) != self.notebook or code in self.seen:
            return getattr(code, "__qualname__", code.__name__)
        self.seen.add(code)
        if inspect.isclass(code):
            members = {name: getattr(member, "fget", member) for name, member in vars(code).items()}
            written = {n: m for n, m in members.items() if _is_written(m) or not n.startswith("_")}
            return self.describe([code.__bases__, written])
        used = {name: code.__globals__[name] for name in _globals(code.__code__) if name in code.__globals__}
        used |= inspect.getclosurevars(code).nonlocals
        for name, value in used.items():
            if _is_plain(setting := getattr(value, "identity", value)):
                self.parameters[name] = setting
        return [inspect.getsource(code), self.describe([code.__defaults__, code.__kwdefaults__, used])]


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals(inner)


def _is_written(member: Any) -> bool:
    """False for the methods that `dataclass` generates, which have no source."""
    return isinstance(member, FunctionType) and not inspect.unwrap(member).__code__.co_filename.startswith(
        "<string"
    )


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_plain(item) for item in value)
    return value is None or isinstance(value, str | int | float)
