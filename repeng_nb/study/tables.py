"""A table on disk: a parquet file that carries the record of what it was made from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from repeng_nb.storage import write_atomically

_RECORD = b"repeng_nb"


@dataclass(frozen=True)
class Record:
    key: str  # changes whenever anything that the table depends on does
    needs: dict[str, str] = field(default_factory=dict)  # the keys of its input tables
    parameters: dict[str, Any] = field(default_factory=dict)


def write_table(path: Path, table: pd.DataFrame, record: Record) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    arrow = arrow.replace_schema_metadata({**arrow.schema.metadata, _RECORD: json.dumps(asdict(record))})
    buffer = pa.BufferOutputStream()
    pq.write_table(arrow, buffer, compression="zstd")
    write_atomically(path, buffer.getvalue())


def read_record(path: Path) -> Record | None:
    """None for a table that is absent or damaged: either has to be measured again."""
    try:
        return Record(**json.loads((pq.read_schema(path).metadata or {})[_RECORD]))
    except (FileNotFoundError, pa.ArrowInvalid, KeyError):
        return None
