"""Parquet files. They store a repeated value once, so they are measured before they are unpacked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from repeng_nb.datasets.files.cells import IsHeader, Record
from repeng_nb.datasets.files.limits import check_size, fault

_BYTES_A_VALUE = 4
_BYTES_A_BATCH = 5 * 10**8


def read_parquet(path: Path, is_header: IsHeader) -> Iterator[Record]:
    try:
        with path.open("rb") as source, pq.ParquetFile(source) as file:
            stored = sum(file.metadata.row_group(g).total_byte_size for g in range(file.num_row_groups))
            check_size(path, size=stored, rows=file.metadata.num_rows)
            size = 0
            for part in _unpacked_sizes(source, file):
                check_size(path, size=(size := size + part))
            # Texts stored as differences cannot be measured first, but none is larger than all that is stored.
            batch_size = min(256, _BYTES_A_BATCH // max(stored, 1))
            headings, number, size = tuple(file.schema_arrow.names), 0, 0
            for batch in file.iter_batches(batch_size):
                for cells in zip(*map(_cells, batch.columns), strict=True):
                    number += 1
                    size += sum(len(cell) for cell in cells if isinstance(cell, str | bytes))
                    check_size(path, size=size)
                    yield number, headings, cells
    except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
        raise fault(path, None, f"this is not a readable parquet file ({error}).") from error


def _unpacked_sizes(source: BinaryIO, file: pq.ParquetFile) -> Iterator[int]:
    """Yield sizes in bytes for each column chunk: first what its number of values implies, then that of its texts."""
    packed = pq.ParquetFile(source, read_dictionary=[column.path for column in file.schema])
    for group in range(file.num_row_groups):
        for place, column in enumerate(file.schema):
            chunk = file.metadata.row_group(group).column(place)
            yield chunk.num_values * max(column.length, _BYTES_A_VALUE)
            is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
            if column.physical_type == "BYTE_ARRAY" and not is_delta:
                yield from map(_text_size, packed.read_row_group(group, [column.path]).column(0).chunks)


def _text_size(array: pa.Array) -> int:
    """Measure the unpacked bytes of a column that was read with each distinct text stored once."""
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if isinstance(array, pa.StructArray):
        return sum(map(_text_size, array.flatten()))
    return _text_size(array.values) if _is_list(array) else array.nbytes


def _is_list(array: pa.Array) -> bool:
    return isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _cells(array: pa.Array) -> list[Any]:
    """List an array's values, keeping a float32 as one: as Python's float, 0.1 would print with 17 digits."""
    if array.type in (pa.float16(), pa.float32()):
        return list(array.to_numpy(zero_copy_only=False))
    if _is_list(array) and not isinstance(array, pa.MapArray):
        return [_cells(cell.values) if cell.is_valid else None for cell in array]
    if isinstance(array, pa.StructArray):
        names, rows = [field.name for field in array.type], zip(*map(_cells, array.flatten()), strict=True)
        # Parquet gives every item of a column the fields of all, with null for those that it never had.
        return [
            {name: value for name, value in zip(names, values, strict=True) if value is not None}
            if cell.is_valid
            else None
            for cell, values in zip(array, rows, strict=True)
        ]
    return array.to_pylist()
