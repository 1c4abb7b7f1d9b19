"""CSV and TSV files."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from repeng_nb.datasets.files.cells import (
    HEADER_WITHIN,
    Header,
    IsHeader,
    Record,
    find_header,
    is_blank,
    lines_of,
    refuse_data_above,
)
from repeng_nb.datasets.files.limits import MAX_CHARACTERS, fault


def read_delimited(path: Path, is_header: IsHeader) -> Iterator[Record]:
    headers = {}
    for delimiter in "\t,;|":
        with suppress(csv.Error):
            if header := find_header(_grid(path, delimiter, strict=False), is_header):
                headers[delimiter] = header
    if not headers:
        return
    # A lone heading with no separator after it fits them all: the tab then wins, and leaves commas alone.
    delimiter, header = max(headers.items(), key=lambda item: (len(item[1].headings), item[1].width))
    if header.width == 1 and path.suffix.lower() == ".csv":
        _check_line_ends(path, islice(lines_of(path), header.number, None))
    records = _records(path, delimiter, header)
    first = list(islice(records, HEADER_WITHIN))
    refuse_data_above(path, header, first, is_header)
    yield from chain(first, records)


def _grid(path: Path, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines_of(path), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(path: Path, delimiter: str, header: Header) -> Iterator[Record]:
    number = 0
    try:
        for number, cells in enumerate(_grid(path, delimiter, strict=True), 1):
            if number > header.number and not all(map(is_blank, cells)):
                yield number, header.headings, _under_headings(path, number, cells, header)
    except csv.Error as error:
        cause = (
            f"a quotation mark is out of place, or a cell has over {MAX_CHARACTERS:,} characters ({error}). "
            'A cell that starts with " must end with one, and each " inside it must be doubled.'
        )
        raise fault(path, number + 1, cause) from error


def _check_line_ends(path: Path, lines: Iterable[str]) -> None:
    if {line.rstrip()[-1] for line in lines if line.strip()} == {","}:
        raise fault(
            path,
            None,
            "every row but the header ends in a comma, which may be a separator or the text's end. "
            "Remove the commas, or put the texts in quotation marks.",
        )


def _under_headings(path: Path, number: int, cells: list[str], header: Header) -> list[str]:
    """Return a row's cells without any margin note. One after no empty cell is refused: it may continue a text."""
    cells, margin = cells[: len(header.headings)], cells[len(header.headings) :]
    fits = len(cells) + len(margin) <= header.width
    if not all(map(is_blank, margin[:1] if fits else margin)):
        raise fault(
            path,
            number,
            "it has more cells than there are headings. Put a text that holds the separator in quotation "
            "marks, and give a column of notes a heading.",
        )
    # A spreadsheet that took each line for one cell pads them all with a separator of its own.
    if (padding := header.headings[-1].rstrip()[-1]) in ",;" and len(cells) == len(header.headings) > 1:
        cells[-1] = cells[-1].rstrip().rstrip(padding)
    return cells
