"""The file formats. Each one's reader gives the rows as a spreadsheet numbers them, with their headings."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from repeng_nb.datasets.files.cells import IsHeader, Record, is_blank, lines_of
from repeng_nb.datasets.files.delimited import read_delimited
from repeng_nb.datasets.files.limits import check_size, fault
from repeng_nb.datasets.files.parquet import read_parquet
from repeng_nb.datasets.files.printed import Number
from repeng_nb.datasets.files.workbook import read_workbook


class _Object(dict[str, Any]):
    """A JSON object that keeps its key-value pairs, so that a repeated key is seen."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _json_lines(path: Path, is_header: IsHeader) -> Iterator[Record]:
    decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, object_pairs_hook=_Object, strict=False)
    for number, line in enumerate(lines_of(path), 1):
        if is_blank(line):
            continue
        try:
            found = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            cause = f"this is not JSON ({getattr(error, 'msg', error)}). Each line must be one whole object."
            raise fault(path, number, cause) from error
        if not isinstance(found, _Object):
            raise fault(path, number, 'each line must be one object, like {"text": "…", "label": true}.')
        yield number, tuple(key for key, _ in found.pairs), [value for _, value in found.pairs]


READERS: dict[str, Callable[[Path, IsHeader], Iterable[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": _json_lines,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
}


def check_file(path: Path) -> None:
    """Check what can be checked without opening a file: its suffix, its existence and its size."""
    if path.suffix.lower() not in READERS:
        raise fault(path, None, f"the name of a table must end in one of {', '.join(READERS)}.")
    if not path.is_file():
        raise fault(path, None, "there is no such file.")
    check_size(path, size=path.stat().st_size)


def read_records(path: Path, is_header: IsHeader) -> Iterator[Record]:
    """Read each row's number, headings and cells, skipping empty rows."""
    try:
        check_file(path)
        filled = (r for r in READERS[path.suffix.lower()](path, is_header) if not all(map(is_blank, r[2])))
        for count, record in enumerate(filled, 1):
            check_size(path, rows=count)
            yield record
    except OSError as error:
        raise fault(path, None, f"cannot read it ({error.strerror or error}).") from error
    except MemoryError as error:
        raise fault(path, None, "it does not fit in memory once unpacked. Give a sample of it.") from error
