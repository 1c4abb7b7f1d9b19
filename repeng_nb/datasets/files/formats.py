"""A reader for each file format. Each yields the rows as a spreadsheet numbers them, with their headings."""

import csv
import io
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from repeng_nb.datasets.files.limits import MAX_CHARACTERS, MAX_ROWS, check_size, fault
from repeng_nb.errors import UserError

Record = tuple[int, tuple[str, ...], Sequence[Any]]
IsHeader = Callable[[tuple[str, ...]], bool]
HEADER_WITHIN = 100


@dataclass(frozen=True)
class Converted:
    """A spreadsheet's cell whose value is not what its author typed or sees."""

    kind: str
    value: Any = None


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def _lines(path: Path) -> io.StringIO:
    try:
        return io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=None)
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise fault(
            path, row, 'this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error


def _headings(cells: Sequence[Any]) -> tuple[str, ...]:
    headings = ["" if is_blank(cell) else str(cell) for cell in cells]
    while headings and not headings[-1]:
        headings.pop()
    return tuple(headings)


def _header(grid: Iterable[Sequence[Any]], is_header: IsHeader) -> tuple[int, tuple[str, ...]] | None:
    """The header's row and headings. What stands above it is a title."""
    rows = enumerate(map(_headings, islice(grid, HEADER_WITHIN)), 1)
    return next(((number, headings) for number, headings in rows if is_header(headings)), None)


def _delimited(path: Path, is_header: IsHeader) -> Iterator[Record]:
    lines = _lines(path)

    def grid(delimiter: str, strict: bool) -> Iterator[list[str]]:
        lines.seek(0)
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    headers = {}
    for delimiter in "\t,;|":
        with suppress(csv.Error):
            if header := _header(grid(delimiter, strict=False), is_header):
                headers[delimiter] = header
    if not headers:
        return
    # A lone heading fits every delimiter: the tab then wins, and leaves the texts' commas alone.
    delimiter = max(headers, key=lambda candidate: len(headers[candidate][1]))
    start, headings = headers[delimiter]
    number = 0
    try:
        for number, cells in enumerate(grid(delimiter, strict=True), 1):
            if number > start:
                yield number, headings, cells
    except csv.Error as error:
        cause = (
            f"a quotation mark is out of place, or a cell has over {MAX_CHARACTERS:,} characters ({error}). "
            'A cell that starts with " must end with one, and each " inside it must be doubled.'
        )
        raise fault(path, number + 1, cause) from error


def _json_lines(path: Path, is_header: IsHeader) -> Iterator[Record]:
    # Numbers stay as typed, and a repeated key is seen. An object comes back as a tuple of pairs.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=tuple, strict=False)
    for number, line in enumerate(_lines(path), 1):
        if is_blank(line):
            continue
        try:
            pairs = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            cause = f"this is not JSON ({getattr(error, 'msg', error)}). Each line must be one whole object."
            raise fault(path, number, cause) from error
        if not isinstance(pairs, tuple):
            raise fault(path, number, 'each line must be one object, like {"text": "…", "label": true}.')
        yield number, tuple(key for key, _ in pairs), [value for _, value in pairs]


def _parquet(path: Path, is_header: IsHeader) -> Iterator[Record]:
    try:
        with path.open("rb") as source, pq.ParquetFile(source) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(path, size=sum(group.total_byte_size for group in groups), rows=file.metadata.num_rows)
            headings, number = tuple(file.schema_arrow.names), 0
            for batch in file.iter_batches(batch_size=256):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, headings, cells
    except pa.ArrowException as error:
        raise fault(path, None, f"this is not a readable parquet file ({error}).") from error


def _workbook(path: Path, is_header: IsHeader) -> Iterator[Record]:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
            # Parsing is slow, so first count in the raw sheets the rows that end on a value.
            for name in archive.namelist():
                check_size(path, rows=archive.read(name).count(b"</c></row>") - HEADER_WITHIN)
        with (
            warnings.catch_warnings(action="ignore"),  # They are about styles.
            closing(load_workbook(path, read_only=True, data_only=True)) as shown,
            closing(load_workbook(path, read_only=True)) as typed,
        ):
            for sheet in (*shown.worksheets, *typed.worksheets):
                sheet.reset_dimensions()  # Some programs declare too few rows.
            headers = {s.title: header for s in shown.worksheets if (header := _header(s.values, is_header))}
            if len(headers) > 1:
                raise fault(
                    path, None, f"several sheets hold a table ({', '.join(headers)}). Keep one, or join them."
                )
            records = [
                (number, headings, list(map(_cell, *rows)))
                for title, (start, headings) in headers.items()
                for number, rows in enumerate(zip(shown[title].rows, typed[title].rows, strict=True), 1)
                if number > start and rows[0]
            ]
    except (UserError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise fault(path, None, f"this is not a readable xlsx workbook ({error}).") from error
    yield from records


def _cell(shown: Any, typed: Any) -> Any:
    if typed.data_type == "f" and shown.value is None and shown.data_type != "str":
        return Converted("a formula that was never calculated")
    if shown.data_type in ("e", "d"):
        return Converted("an error" if shown.data_type == "e" else "a date or time")
    if shown.data_type == "n" and shown.value is not None and shown.number_format not in ("General", "@"):
        return Converted("a formatted number", shown.value)
    # Excel writes a carriage return this way.
    return shown.value.replace("_x000D_", "") if isinstance(shown.value, str) else shown.value


READERS: dict[str, Callable[[Path, IsHeader], Iterator[Record]]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}


def check_file(path: Path) -> None:
    """Whatever can be said without opening it."""
    if path.suffix.lower() not in READERS:
        raise fault(path, None, f"the name of a table must end in one of {', '.join(READERS)}.")
    if not path.is_file():
        raise fault(path, None, "there is no such file.")
    check_size(path, size=path.stat().st_size)


def read_records(path: Path, is_header: IsHeader) -> list[Record]:
    """Without the empty rows."""
    try:
        check_file(path)
        filled = (r for r in READERS[path.suffix.lower()](path, is_header) if not all(map(is_blank, r[2])))
        records = list(islice(filled, MAX_ROWS + 1))
    except OSError as error:
        raise fault(path, None, f"cannot read it ({error.strerror or error}).") from error
    check_size(path, rows=len(records))
    return records
