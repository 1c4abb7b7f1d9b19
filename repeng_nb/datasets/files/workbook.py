"""Excel's workbooks."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from reprlib import repr as brief
from typing import Any
from zipfile import ZipFile

from repeng_nb.datasets.files.cells import (
    HEADER_WITHIN,
    Converted,
    Header,
    IsHeader,
    Record,
    find_header,
    is_blank,
    refuse_data_above,
)
from repeng_nb.datasets.files.limits import check_size, fault
from repeng_nb.errors import UserError

_ROWS_OF_A_SHEET = 2**20


def read_workbook(path: Path, is_header: IsHeader) -> list[Record]:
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
            headers = {
                s.title: found for s in shown.worksheets if (found := find_header(s.values, is_header))
            }
            if len(headers) > 1:
                raise fault(
                    path, None, f"several sheets hold a table ({', '.join(headers)}). Keep one, or join them."
                )
            if not headers:
                return []
            title, header = headers.popitem()
            records = list(_records(path, header, shown[title], typed[title]))
            refuse_data_above(path, header, records, is_header)
            return records
    except (UserError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise fault(path, None, f"this is not a readable xlsx workbook ({error}).") from error


def _records(path: Path, header: Header, shown_sheet: Any, typed_sheet: Any) -> Iterator[Record]:
    """Yield the rows below the header, with only the columns that have a heading. The rest is margin."""
    places = [place for place, heading in enumerate(header.headings) if heading]
    headings, size, beside = tuple(filter(None, header.headings)), 0, {}
    for number, (shown, typed) in enumerate(zip(shown_sheet.rows, typed_sheet.rows, strict=True), 1):
        if number > _ROWS_OF_A_SHEET:
            raise ValueError(f"a sheet cannot have more than {_ROWS_OF_A_SHEET:,} rows")
        if number <= header.number or not shown:
            continue
        cells = [_cell(shown[place], typed[place]) for place in places if place < len(shown)]
        size += sum(
            len(cell) if isinstance(cell, str) else 1 for cell in cells
        )  # A text is stored only once.
        check_size(path, size=size)
        if len(shown) > places[-1] + 1 and not is_blank(note := shown[places[-1] + 1].value):
            beside[number] = note
        yield number, headings, cells
    if beside:  # It may be a column that lacks its heading.
        first = min(beside)
        cause = f"{brief(beside[first])} is not read, since its column has no heading."
        logging.getLogger(__name__).warning(str(fault(path, first, cause)))


def _cell(shown: Any, typed: Any) -> Any:
    if typed.data_type == "f" and shown.value is None and shown.data_type != "str":
        return Converted("a formula that was never calculated")
    if shown.data_type in ("e", "d"):
        return Converted("an error" if shown.data_type == "e" else "a date or time", held=shown.value)
    if shown.data_type == "n" and shown.value is not None and shown.number_format not in ("General", "@"):
        return Converted("a formatted number", shown.value)
    if isinstance(shown.value, float) and f"{shown.value:.15g}" == f"{shown.value:.12g}":
        return float(f"{shown.value:.15g}")  # Excel stores 0.1 + 0.2 with an error that it never shows.
    # Excel writes a carriage return this way.
    return shown.value.replace("_x000D_", "") if isinstance(shown.value, str) else shown.value
