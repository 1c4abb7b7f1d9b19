"""The loading of a task by its name, from a table of multiple-choice questions, or from a YAML file."""

import os
import re
from collections import Counter
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb.cama.builtin import TASKS
from repeng_nb.cama.choice_task import choice_task
from repeng_nb.cama.plan import Condition, Plan
from repeng_nb.cama.task import Task
from repeng_nb.cama.task_yaml import Null, read_yaml
from repeng_nb.cama.templates import columns_of
from repeng_nb.datasets.catalogue import dataset_names
from repeng_nb.datasets.files.formats import read_records
from repeng_nb.datasets.files.limits import fault
from repeng_nb.datasets.files.table import Row
from repeng_nb.errors import UserError, unknown
from repeng_nb.generation.settings import Settings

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

    @property
    def columns(self) -> set[str]:
        """The table's columns that the task file names."""
        templates = [
            *self.phrasings,
            *(template for changes in self.relevant for template in changes.values()),
            *(condition.hint for condition in self.tested),
        ]
        return {self.answer}.union(self.rivals.values(), *self.relevant, *map(columns_of, templates))


def load_task(name_or_path: str | os.PathLike[str], data_dir: str | Path | None = None) -> Task:
    """Load a task.

    Parameters
    ----------
    name_or_path : str or path
        `addition`, `statements`, `entailment`, a YAML file, or a multiple-choice dataset or table, such as `arc_easy`.
    data_dir : str or path, optional
        A folder of the public datasets, in place of downloads.

    Returns
    -------
    Task
    """
    path = Path(name_or_path).expanduser()
    if (name := str(name_or_path)) in TASKS:
        return TASKS[name]()
    if not path.suffix and name not in dataset_names():
        raise UserError(
            f"{unknown('task', name, [*TASKS, *dataset_names()])} Or give a table, or a YAML file."
        )
    if path.suffix.lower() not in (".yml", ".yaml"):
        return choice_task(name, data_dir)
    try:
        return _from_file(path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except RecursionError as error:  # from YAML's parser, or that of a regular expression
        raise UserError(f"{path}: something in it is nested too deeply.") from error


def _from_file(path: Path) -> Task:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise UserError("a task is a list of `key: value` lines, with at least `table` and `phrasings`.")
    values = _with_defaults(values, _TaskFile)
    if isinstance(conditions := values.get("conditions"), list):
        values["conditions"] = [_with_defaults(condition, Condition) for condition in conditions]
    values["fixed"] = _with_defaults(values.get("fixed", {}), Condition)
    if str(values.get("format", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise UserError(f"this repeng-nb reads tasks of format {FORMAT_VERSION}, not {values['format']}.")
    file = _TaskFile(**values)
    table = _read_table(path.parent / Path(file.table).expanduser(), file.answer, file.columns)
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


def _with_defaults(values: Any, kind: type[Settings]) -> Any:
    """Replace each null setting by its default. As a choice, a cell or a condition's name, null stays a word."""
    if not isinstance(values, dict):
        return values
    return values | {
        key: field.get_default(call_default_factory=True)
        for key, field in kind.model_fields.items()
        if isinstance(values.get(key), Null) and not field.is_required()
    }


def _read_table(path: Path, answer: str, columns: set[str]) -> pd.DataFrame:
    """Read cells as text, indexed by their row in the file, and `columns` spelled as the task spells them."""

    @cache
    def names_of(headings: tuple[str, ...]) -> list[str]:
        names = [heading.strip() for heading in headings]
        missing = {_folded(column): column for column in sorted(columns.difference(names))}
        return [name if name in columns else missing.get(_folded(name), name) for name in names]

    rows = {}
    for number, headings, cells in read_records(path, lambda headings: answer in names_of(headings)):
        names = Counter(filter(None, names_of(headings)))
        if repeated := [name for name, count in names.items() if count > 1]:
            raise fault(path, None, f"two columns are called {repeated[0]!r}. Rename one.")
        row = Row(path, number, dict(zip(names_of(headings), cells, strict=False)))
        rows[number] = {name: row.text(name) if row.has(name) else "" for name in names}
    if not rows:
        raise fault(path, None, f"found no rows under a heading {answer!r}, the column of the answers.")
    return pd.DataFrame(list(rows.values()), index=list(rows))


def _folded(heading: str) -> str:
    """Drop a heading's case, spaces and underscores. Unlike in a dataset's headings, signs stay: a+b is not a-b."""
    return re.sub(r"[\s_]", "", heading.casefold())
