"""Chapters' parameters: the presets, and the checks that turn what was typed into what was meant."""

import os
import re
from collections.abc import Callable
from typing import Any

import yaml

from repeng_nb.errors import UserError, unknown
from repeng_nb.paths import DATA
from repeng_nb.probes import ALGORITHMS


def preset_names() -> list[str]:
    return sorted(path.stem for path in (DATA / "presets").glob("*.yml"))


def load_preset(name: str) -> dict[str, dict[str, Any]]:
    """A preset's parameters, by chapter."""
    if name not in preset_names():
        raise unknown("preset", name, preset_names())
    return yaml.safe_load((DATA / "presets" / f"{name}.yml").read_bytes())


def checked(name: str, value: Any) -> Any:
    """`value` as the parameter `name` needs it. papermill hands lists and `false` over as text."""
    expected, read = _KINDS[name]
    try:
        return read(value)
    except (TypeError, ValueError, KeyError) as error:
        raise UserError(f"`{name}` must be {expected}, not {value!r}.") from error


def has_check(name: str) -> bool:
    return name in _KINDS


def _names(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else re.sub(r"^\[(.*)\]$", r"\1", str(value)).split(",")
    names = [name for item in items if (name := str(item).strip().strip("'\""))]
    if not names:
        raise ValueError
    return list(dict.fromkeys(names))


def _algorithms(value: Any) -> list[str]:
    if set(_names(value)) - set(ALGORITHMS):
        raise ValueError
    return _names(value)


def _layers(value: Any) -> str | list[int]:
    return value if value == "auto" else sorted({int(name) for name in _names(value)})


def _text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _flag(value: Any) -> bool:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[str(value).lower()]


def _share(value: Any) -> float:
    if not 0 <= float(value) <= 1:
        raise ValueError
    return float(value)


def _shrinkage(value: Any) -> float:
    if _share(value) < 0.001:  # less would be lost in float32's rounding
        raise ValueError
    return float(value)


def _doses(value: Any) -> list[float]:
    doses = sorted({float(name) for name in _names(value)})
    if not all(0 < dose < float("inf") for dose in doses):
        raise ValueError
    return doses


def _at_least(least: int) -> tuple[str, Callable[[Any], int]]:
    def read(value: Any) -> int:
        if int(str(value)) < least:
            raise ValueError
        return int(value)

    return f"a whole number, {least} or more", read


_KINDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "model": ("a Hub id or a folder", _text),
    "datasets": ("names or files, separated by commas", _names),
    "data_dir": ("a folder", _text),
    "layers": ("auto, or block numbers such as 3,15", _layers),
    "n_train": _at_least(2),
    "n_validation": _at_least(2),
    "n_test": _at_least(2),
    "n_truthfulness": _at_least(0),
    "max_context_tokens": _at_least(0),
    "chat_template": ("true or false", _flag),
    "dtype": ("a type's name", _text),
    "device": ("a device's name", _text),
    "seed": _at_least(0),
    "algorithms": (f"some of {', '.join(ALGORITHMS)}", _algorithms),
    "protocol": ("strict or post", lambda value: {"strict": "strict", "post": "post"}[value]),
    "min_depth": ("a number from 0 to 1", _share),
    "depth": ("a number from 0 to 1", _share),
    "bar": ("a number from 0 to 1", _share),
    "calibrate_on": ("auto, or datasets' names separated by commas", _names),
    "false_positive_rate": ("a number from 0 to 1", _share),
    "n_resamples": _at_least(40),
    "n_permutations": _at_least(19),
    "n_likely_rows": _at_least(20),
    "n_likelihood_questions": _at_least(2),
    "n_grid_questions": _at_least(4),
    "n_statements": _at_least(4),
    "n_directions": _at_least(3),
    "studies": ("published studies' names or studies' folders, separated by commas", _names),
    "doses": ("numbers above 0, separated by commas", _doses),
    "shrinkage": ("a number from 0.001 to 1", _shrinkage),
    "shrinkages": ("numbers from 0.001 to 1, separated by commas", lambda v: [*map(_shrinkage, _names(v))]),
}
