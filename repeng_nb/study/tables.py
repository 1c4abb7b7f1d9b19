"""A table on disk: a parquet file that carries the record of what it was made from."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from repeng_nb.observing import Kind
from repeng_nb.storage import hash_text, stamp, write_atomically

UNREPEATABLE = "unrepeatable"  # the `call` of a table that must be measured each time
# Two entries, because the earliest tables have only the first.
_RECORD, _OBSERVED = b"repeng_nb", b"repeng_nb.observed"
_FIRST_FIELDS = ["key", "needs", "parameters"]
# The names in the tables of earlier releases, and what they are now.
_OLD_COLUMNS = dict.fromkeys(["search", "chosen_probe"], {"merit": "validation_accuracy"})
_OLD_PARAMETERS = {"evidence": "n_resamples"}


@dataclass(frozen=True)
class Record:
    key: str  # changes whenever the table, or a file stored with it, does
    needs: dict[str, str | None] = field(default_factory=dict)  # the keys of the study's tables that it read
    parameters: dict[str, Any] = field(default_factory=dict)  # the plain values that it used, by name
    call: str = ""  # the digest of its code and values; empty if the first release made it
    inputs: list[tuple[Kind, str, str | None]] = field(default_factory=list)  # all else read, with versions
    cells: list[str] = field(default_factory=list)  # portable digests of cells that are known to make it
    definitions: list[str] = field(default_factory=list)  # a digest of each of its notebook's functions
    content: str = ""  # the digest of the table and its files
    places: list[str] = field(default_factory=list)  # the study's folder and the working folder, at the time
    time: float = 0
    given: dict[str, Any] = field(default_factory=dict)  # the parameters that its chapter was opened with
    not_shown: str = ""  # why the study cannot have this result; the table is then empty


def write_table(path: Path, table: pd.DataFrame, record: Record) -> None:
    observed = asdict(record)
    first = {name: observed.pop(name) for name in _FIRST_FIELDS}
    write_atomically(path, _parquet(table, {_RECORD: json.dumps(first), _OBSERVED: json.dumps(observed)}))


def read_table(path: Path) -> pd.DataFrame:
    with pa.OSFile(str(path)) as file:  # not Python's `open`, which would count it as a user's file
        return pd.read_parquet(file).rename(columns=_OLD_COLUMNS.get(path.stem, {}))


def content_key(table: pd.DataFrame) -> str:
    return hash_text(_parquet(table, {}))


def read_record(path: Path) -> Record | None:
    """Read a table's record. Return None if the table is absent or damaged: either has to be measured again."""
    return _read_record(path, stamp(path))


@lru_cache(maxsize=1024)
def _read_record(path: Path, _stamp: object) -> Record | None:
    try:
        metadata = pq.read_schema(path).metadata or {}
        record = Record(**json.loads(metadata[_RECORD]), **json.loads(metadata.get(_OBSERVED, "{}")))
    except (FileNotFoundError, pa.ArrowInvalid, KeyError):
        return None
    parameters = {_OLD_PARAMETERS.get(name, name): value for name, value in record.parameters.items()}
    return replace(record, parameters=parameters)


def _parquet(table: pd.DataFrame, metadata: dict[bytes, str]) -> bytes:
    arrow, buffer = pa.Table.from_pandas(table), pa.BufferOutputStream()
    pq.write_table(
        arrow.replace_schema_metadata(arrow.schema.metadata | metadata), buffer, compression="zstd"
    )
    return buffer.getvalue().to_pybytes()
