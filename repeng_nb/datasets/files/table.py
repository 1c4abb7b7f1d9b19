"""A user's table as rows whose cells are found by what they mean."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count, product, takewhile, zip_longest
from pathlib import Path
from reprlib import repr as brief
from string import ascii_lowercase
from typing import Any, TypeVar

import numpy as np

from repeng_nb.datasets.files.cells import Converted, is_blank
from repeng_nb.datasets.files.formats import read_records
from repeng_nb.datasets.files.limits import MAX_CHARACTERS, fault
from repeng_nb.datasets.files.printed import with_numbers
from repeng_nb.errors import UserError

T = TypeVar("T")

# Other headings for a column; they count only where the column's own heading is absent.
SYNONYMS = {
    "text": ["statement", "claim", "sentence"],
    "messages": ["conversation", "conversations"],
    **{column: [] for column in ["tools", "system", "instruction", "input", "output", "history"]},
    "image": ["images"],
    "entity": [],
    "label": ["truth", "is_true"],
    "group": ["group_id"],
    "split": [],
    "answer_type": [],
    "question": [],
    "passage": ["context", "article"],
    "choices": ["options"],
    "answer": ["correct_answer", "answer_key"],
    "answers": ["accepted", "accepted_answers"],
    "grade": [],
}


def _heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


_COLUMN_OF = {
    _heading_key(heading): column for column, others in SYNONYMS.items() for heading in (column, *others)
}


@dataclass(slots=True)
class Row:
    path: Path
    number: int
    cells: dict[str, Any]
    headings: tuple[str, ...] = ()  # all of them, as they were typed
    values: Sequence[Any] = ()

    def besides(self, columns: Collection[str]) -> dict[str, Any]:
        """Give the row's other cells by their own headings, to be passed on. A repeated heading gets a number."""
        used = {place for column in columns for place in _columns(self.headings).get(column, [])}
        others: dict[str, Any] = {}
        for place, (heading, cell) in enumerate(zip_longest(self.headings, self.values)):
            if place not in used:
                others[f"{heading}_{place + 1}" if heading in others else heading] = _plain_value(cell)
        return others

    def fault(self, cause: str) -> UserError:
        return fault(self.path, self.number, cause)

    def has(self, column: str) -> bool:
        return not is_blank(self.cells.get(column))

    def text(self, column: str) -> str:
        if not self.has(column):
            raise self.fault(f"the {column} is empty.")
        return self.as_text(self.cells[column], column)

    def as_text(self, cell: Any, column: str) -> str:
        """Return a cell as it was typed, without the space around it, which would become the last token."""
        if isinstance(cell, Converted):
            raise self.fault(f"the {column} is {cell.kind}. Format the cell as Text and type it again.")
        if isinstance(cell, np.floating):  # with only the digits that its own precision holds
            cell = float(str(cell))
        if not isinstance(cell, str | int | float | Decimal):
            raise self.fault(f"the {column} must be plain text, not {brief(cell)}.")
        text = str(cell).replace("\r\n", "\n").strip()
        if len(text) > MAX_CHARACTERS:
            raise self.fault(f"the {column} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
        if broken := re.search("[\0\ud800-\udfff]", text):
            raise self.fault(f"the {column} holds {broken[0]!r}, which is not a character of any text.")
        return text

    def code(self, column: str) -> str:
        """Read a cell that is never shown to the model, ignoring a number's format: 1.0 becomes "1"."""
        cell = self.cells.get(column)
        text = (
            str(cell.value) if isinstance(cell, Converted) and cell.value is not None else self.text(column)
        )
        return re.sub(r"^(\d+)[.,]00?$", r"\1", text)

    def meaning(self, column: str, spellings: Mapping[str, T]) -> T:
        code = self.code(column)
        if code.casefold() not in spellings:
            raise self.fault(f"unknown {column} {brief(code)}. Write one of: {', '.join(spellings)}.")
        return spellings[code.casefold()]


def _plain_value(cell: Any) -> Any:
    if isinstance(cell, Converted):
        return cell.held if cell.value is None else cell.value
    return with_numbers(cell) if isinstance(cell, list | dict) else cell


def read_rows(path: Path, suffices: Callable[[Collection[str]], bool], needed: str) -> Iterator[Row]:
    """Read a table's rows. `suffices` says whether a set of columns is enough; `needed` tells the user the same."""
    found: set[str] = set()
    for number, headings, cells in read_records(path, lambda headings: suffices(_columns(headings))):
        row = Row(path, number, {}, headings, cells)
        for column, places in _columns(headings).items():
            if len(places) > 1:
                both = " and ".join(repr(headings[place]) for place in places)
                raise fault(path, None, f"the headings {both} both name the {column}. Rename one.")
            row.cells[column] = cells[places[0]] if places[0] < len(cells) else None
        if isinstance(asked := row.cells.get("question"), dict) and {"stem", "choices"} <= asked.keys():
            row.cells |= {
                "question": asked["stem"],
                "choices": asked["choices"],
            }  # as ARC's authors nest them
        found.update(row.cells)
        yield row
    if not suffices(found):
        raise fault(path, None, f"found no rows under the headings that are needed: {needed}.")


def letters() -> Iterator[str]:
    """Yield column names as a spreadsheet gives them: a to z, then aa, ab and so on."""
    return ("".join(name) for length in count(1) for name in product(ascii_lowercase, repeat=length))


@lru_cache(maxsize=64)
def _columns(headings: tuple[str, ...]) -> dict[str, list[int]]:
    """Map each known column to its places among the headings. One choice's column is `choice 1` or `choice a`."""
    names = [_heading_key(heading) for heading in headings]
    # Past J a letter is a choice only while the run is unbroken: a lone N or X is some other column.
    lettered = {*ascii_lowercase[:10], *takewhile(set(names).__contains__, letters())}
    columns: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if column := _COLUMN_OF.get(name):
            if name == _heading_key(column) or _heading_key(column) not in names:
                columns.setdefault(column, []).append(place)
        elif "question" in names and name in lettered:
            columns.setdefault(f"choice {name}", []).append(place)
        elif "question" in names and (choice := re.fullmatch(r"(?:choice|option)([a-z]|\d{1,3})", name)):
            columns.setdefault(f"choice {choice[1]}", []).append(place)
    return columns
