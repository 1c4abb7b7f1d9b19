"""A task by its built-in name, or from a YAML file beside a table."""

import os
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from repeng_nb.cama.builtin import TASKS
from repeng_nb.cama.plan import Plan
from repeng_nb.cama.task import Task
from repeng_nb.datasets.files.formats import is_blank, read_records
from repeng_nb.datasets.files.limits import fault
from repeng_nb.datasets.files.table import Row
from repeng_nb.errors import UserError, unknown

FORMAT_VERSION = 1


class _TaskFile(Plan):
    format: int = FORMAT_VERSION
    name: str = ""
    table: str
    phrasings: list[str]
    answer: str = "answer"
    relevant: list[dict[str, str]] = []
    choices: list[str] = []
    read: str | None = None
    rivals: dict[str, str] = {}


class _TextLoader(yaml.BaseLoader):
    """Every value stays text (`no` is not False, nor 010 eight), and no key silently replaces another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise UserError(f"The key {repeated[0]!r} stands twice.")
        return super().construct_mapping(node, deep)


def load_task(name_or_path: str | os.PathLike[str]) -> Task:
    """Load a task.

    Parameters
    ----------
    name_or_path : str or path
        `addition`, `statements`, `entailment`, or a YAML file.

    Returns
    -------
    Task
    """
    path = Path(name_or_path).expanduser()
    if path.suffix.lower() not in (".yml", ".yaml"):
        if name_or_path not in TASKS:
            raise UserError(f"{unknown('task', str(name_or_path), TASKS)} Or give a file that ends in .yml.")
        return TASKS[str(name_or_path)]()
    try:
        return _from_file(path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _from_file(path: Path) -> Task:
    try:
        values = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise UserError(f"cannot read it ({error.strerror}).") from error
    except yaml.YAMLError as error:
        raise UserError(
            f"this is not YAML. Put quotation marks round a text with {{ or : in it.\n{error}"
        ) from error
    if not isinstance(values, dict):
        raise UserError("a task is a list of `key: value` lines, with at least `table` and `phrasings`.")
    if values.get("format", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise UserError(f"this repeng-nb reads tasks of format {FORMAT_VERSION}, not {values['format']}.")
    file = _TaskFile(**values)
    table = _read_table(path.parent / Path(file.table).expanduser(), file.answer)
    if missing := [column for column in file.rivals.values() if column not in table]:
        raise UserError(f"A rival names a missing column. {unknown('column', missing[0], table.columns)}")
    return Task.from_table(
        table,
        file.phrasings,
        file.answer,
        name=file.name or path.stem,
        relevant=file.relevant,
        choices=file.choices,
        read=file.read,
        rivals={name: itemgetter(column) for name, column in file.rivals.items()},
        **{setting: getattr(file, setting) for setting in Plan.model_fields},
    )


def _read_table(path: Path, answer: str) -> pd.DataFrame:
    """Cells as text, indexed by their row in the file."""
    rows = {}
    for number, headings, cells in read_records(path, lambda headings: answer in map(str.strip, headings)):
        if not all(map(is_blank, cells[len(headings) :])):
            raise fault(
                path,
                number,
                "it has more cells than there are headings. Quote a text that holds the separator.",
            )
        names = [heading.strip() for heading in headings]
        if repeated := [name for name in names if name and names.count(name) > 1]:
            raise fault(path, None, f"two columns are called {repeated[0]!r}. Rename one.")
        row = Row(path, number, dict(zip(names, cells, strict=False)))
        rows[number] = {name: row.text(name) if row.has(name) else "" for name in names if name}
    if not rows:
        raise fault(path, None, f"found no rows under a heading {answer!r}, the column of the answers.")
    return pd.DataFrame(list(rows.values()), index=list(rows))
