"""The YAML of a task's file, in which every value stays text: `no` is not False, nor 010 eight."""

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from repeng_nb.errors import UserError

MAX_DEPTH = 20
MAX_SIZE = 10**7  # values and their characters


class Null(str):
    """A value written as `null`, `~` or nothing, with no quotation marks."""


class _TextLoader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))
        return Null(text) if not node.style and text in ("", "~", "null", "Null", "NULL") else text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            ((repeated, _),) = Counter(key.value for key, _ in node.value).most_common(1)
            raise UserError(f"The key {repeated!r} stands twice.")
        return mapping


def read_yaml(path: Path) -> Any:
    try:
        values = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise UserError(f"cannot read it ({error.strerror}).") from error
    except yaml.YAMLError as error:
        raise UserError(
            f"this is not YAML. Indent with spaces, and put quotation marks round a text with {{ or : in it.\n{error}"
        ) from error
    _check_extent(values)
    return values


def _check_extent(values: Any) -> None:
    """Refuse YAML that is too large or deep. Aliases can stand for billions of values, so count before listing."""
    level, size = [values or ""], 0
    for _ in range(MAX_DEPTH):
        if (size := size + sum(map(len, level))) > MAX_SIZE:
            raise UserError(f"with its aliases written out, it has over {MAX_SIZE:,} values and characters.")
        level = [
            child
            for value in level
            if not isinstance(value, str)
            for child in (chain(*value.items()) if isinstance(value, dict) else value)
        ]
    if level:
        raise UserError("something in it is nested too deeply.")
