"""Scores for a table of any length, a few rows at a time."""

import io
import json
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd
from tqdm import tqdm

from repeng_nb.activations.progress import without_bars
from repeng_nb.datasets.conversations import Input, as_text
from repeng_nb.datasets.files.logs import input_rows, other_cells, read_input
from repeng_nb.monitor.truth_monitor import TruthMonitor
from repeng_nb.tables import with_free_names, write_csv

ROWS_AT_ONCE = 256
COLUMNS = ["text", "score", "probability", "alarm"]


class _Entry(NamedTuple):
    name: str  # for messages
    given: Input
    others: dict[str, Any]


def scores_as_csv(monitor: TruthMonitor, texts: Sequence[str], table: str | None) -> Iterator[str]:
    """Score the texts and then the table's rows, and give the CSV in parts.

    The table is read twice: at once, to find its columns and any fault, and again as the parts are asked for.
    """
    n_rows = 0
    headings: dict[str, None] = {}
    for chunk in _chunks(texts, table):
        monitor.check([entry.given for entry in chunk], [entry.name for entry in chunk].__getitem__)
        n_rows += len(chunk)
        headings |= {heading: None for entry in chunk for heading in entry.others}
    return _parts(monitor, _chunks(texts, table), list(headings), n_rows)


def _chunks(texts: Sequence[str], table: str | None) -> Iterator[list[_Entry]]:
    if texts:
        yield [_Entry(f"Text {number}", text, {}) for number, text in enumerate(texts, 1)]
    rows = input_rows(table) if table else iter([])
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        yield [_Entry(f"{table}, row {row.number},", read_input(row), other_cells(row)) for row in chunk]


def _parts(
    monitor: TruthMonitor, chunks: Iterator[list[_Entry]], headings: list[str], n_rows: int
) -> Iterator[str]:
    card, interval = monitor.card, 1 if sys.stderr.isatty() else 10
    with tqdm(desc="Scoring", total=n_rows, unit=" rows", delay=2, mininterval=interval) as bar:
        for number, chunk in enumerate(chunks):
            inputs = [entry.given for entry in chunk]
            with without_bars():
                scores = monitor.score(inputs)
            alarms = card.alarm(scores) if card.alarm else None
            ours = [list(map(as_text, inputs)), scores, card.calibration(scores), alarms]
            columns = dict(zip(COLUMNS, ours, strict=True))
            theirs = {
                name: pd.Series([_cell(entry, name) for entry in chunk], dtype=object) for name in headings
            }
            write_csv(
                pd.DataFrame(columns | with_free_names(theirs, COLUMNS)), text := io.StringIO(), not number
            )
            bar.update(len(chunk))
            yield text.getvalue()


def _cell(entry: _Entry, heading: str) -> Any:
    cell = entry.others.get(heading)
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell
