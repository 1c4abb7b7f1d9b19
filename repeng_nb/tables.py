"""Selecting from a table, and writing one for people, who will open it in a spreadsheet."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, TextIO

import numpy as np
import pandas as pd

OVERALL = ""  # in a column of datasets' names, the row that sums up all of them
NO_LAYER = -1  # in a column of layers, a result that belongs to none

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|['\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def pick(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Select rows by their values. Unlike `query`, it is safe for any dataset's name.

    Parameters
    ----------
    table : DataFrame
    **values
        A value for each of some columns, such as `split="test"`.

    Returns
    -------
    DataFrame
    """
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def with_free_names(cells: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """Put `input_` before each of a user's headings that is taken, in any case of letters."""
    renamed: dict[str, Any] = {}
    for heading, cell in cells.items():
        name = heading
        while name.strip().casefold() in taken or (name != heading and name in cells):
            name = f"input_{name}"
        renamed[name] = cell
    return renamed


def write_csv(table: pd.DataFrame, file: TextIO, header: bool = True) -> None:
    """Write CSV, with a `'` before any text that a spreadsheet would run as a formula, or that starts with `'`.

    To get the texts back, remove one leading `'`. Open a file for it with `newline=""`.
    """
    table = table.apply(_as_texts) if len(table) else table
    # With both characters in the line's end, a text that holds either one is quoted.
    table.rename(columns=_as_text).to_csv(file, index=False, header=header, lineterminator="\r\n")


def _as_texts(column: pd.Series) -> pd.Series:
    if column.dtype == "str":  # each distinct text once
        return column.astype("category").map(_as_text, na_action="ignore")
    if pd.api.types.is_numeric_dtype(column):
        return column
    return pd.Series(map(_as_text, column), column.index, object)  # `map` would make 5.0 of a 5 beside a gap


def _as_text(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):  # which would otherwise be cut short
        return json.dumps(cell.tolist(), ensure_ascii=False)
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
