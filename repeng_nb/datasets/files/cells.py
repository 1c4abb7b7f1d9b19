"""What the formats' readers have in common: cells, and the header above them."""

import io
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple

from repeng_nb.datasets.files.limits import fault

Record = tuple[int, tuple[str, ...], Sequence[Any]]  # a row's number, its headings and its cells
IsHeader = Callable[[tuple[str, ...]], bool]
HEADER_WITHIN = 100


@dataclass(frozen=True)
class Converted:
    """A spreadsheet's cell whose value is not what its author typed or sees."""

    kind: str
    value: Any = None


class Header(NamedTuple):
    number: int
    headings: tuple[str, ...]  # up to the last one that is filled
    width: int  # with the empty cells after it
    above: list[tuple[str, ...]]


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def lines_of(path: Path) -> io.StringIO:
    try:
        return io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=None)
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise fault(
            path, row, 'this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error


def find_header(grid: Iterable[Sequence[Any]], is_header: IsHeader) -> Header | None:
    above: list[tuple[str, ...]] = []
    for number, cells in enumerate(islice(grid, HEADER_WITHIN), 1):
        texts = ["" if is_blank(cell) else str(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if is_header(tuple(texts)):
            return Header(number, tuple(texts), len(cells), above)
        above.append(tuple(texts))
    return None


def warn_of_rows_above(path: Path, header: Header, is_header: IsHeader) -> None:
    """A title that fills the needed columns may be data: the table has no header, or it was sorted in."""
    for number, texts in enumerate(header.above, 1):
        filled = tuple(heading if text else "" for heading, text in zip(header.headings, texts, strict=False))
        if is_header(filled):
            cause = (
                f"{brief(next(filter(None, texts)))} is not read, since row {header.number} is taken for the "
                "header and all above it for a title. If it is data, put the headings in row 1."
            )
            return warn(path, number, cause)
    return None


def warn(path: Path, row: int, cause: str) -> None:
    logging.getLogger(__name__).warning(str(fault(path, row, cause)))
