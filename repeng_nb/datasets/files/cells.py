"""What the formats' readers have in common: cells, and the header above them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple

from repeng_nb.datasets.files.limits import fault

Record = tuple[int, tuple[str, ...], Sequence[Any]]  # a row's number, its headings and its cells
IsHeader = Callable[[tuple[str, ...]], bool]
HEADER_WITHIN = 100
LABELS = dict.fromkeys(["true", "yes", "1", "t", "y"], True) | dict.fromkeys(
    ["false", "no", "0", "f", "n"], False
)
_LABEL = rf"(?i)({'|'.join(LABELS)})([.,]00?)?"
_KINDS_OF_CELL = [
    r"[-+]?[\d.,]+",
    r"[^\W\d]",
    r"(?s)[\[{].*",
    r"(?s).*[.?!]",
]  # a number, letter, list, sentence


@dataclass(frozen=True)
class Converted:
    """A spreadsheet's cell whose value is not what its author typed or sees."""

    kind: str
    value: Any = None  # that can stand for it as a code
    held: Any = None  # a date or an error, which can only be passed on


class Header(NamedTuple):
    number: int
    headings: tuple[str, ...]  # up to the last one that is filled
    width: int  # with the empty cells after it
    above: list[tuple[str, ...]]


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def lines_of(path: Path) -> Iterator[str]:
    """Read a file line by line, so that a long one is never all in memory."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                cause = 'this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
                raise fault(path, number, cause)
            yield line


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


def refuse_data_above(path: Path, header: Header, records: Sequence[Record], is_header: IsHeader) -> None:
    """Refuse a file if a row above the header looks like data, since those rows are skipped as a title."""
    below: dict[str, list[str]] = {}
    for _, headings, cells in records[:HEADER_WITHIN]:
        for heading, cell in zip(headings, cells, strict=False):
            if not is_blank(cell):
                below.setdefault(heading, []).append(str(getattr(cell, "value", cell)).strip())
    for number, texts in enumerate(header.above, 1):
        filled = {
            heading: text.strip() for heading, text in zip(header.headings, texts, strict=False) if text
        }
        stands_apart = () in header.above[number:]
        if is_header(tuple(filled)) and _looks_like_data(filled, below, stands_apart):
            cause = f"{brief(next(iter(filled.values())))} looks like data, but the header is row {header.number}."
            raise fault(path, number, f"{cause} Put the headings in row 1, and delete any title.")


def _looks_like_data(cells: dict[str, str], below: dict[str, list[str]], stands_apart: bool) -> bool:
    """Say whether a row looks like the data below it.

    A column of labels settles it. Otherwise a title is set apart by an empty row, or by a cell of another kind.
    """

    def fits(kind: str) -> list[bool]:
        """Say, for each column whose cells below are all of this kind, whether the row's cell is too."""
        return [
            bool(re.fullmatch(kind, cell))
            for heading, cell in cells.items()
            if heading in below and all(re.fullmatch(kind, other) for other in below[heading])
        ]

    if labels := fits(_LABEL):
        return any(labels)
    return not stands_apart and all(all(fits(kind)) for kind in _KINDS_OF_CELL)
