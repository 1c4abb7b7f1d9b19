"""A folder of write-once files that together hold named columns of keyed rows.

Nothing is ever rewritten, so processes and hosts share a folder without locks.
"""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from uuid import uuid4

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from repeng_nb.storage import write_atomically

KEY_BYTES = 16
_KEYS = "keys"


class Shards:
    def __init__(self, folder: Path, inherited: Sequence[Path] = ()) -> None:
        self.folder, self._inherited = folder, inherited  # those are only read
        self._lock = Lock()  # of the index, which threads share
        self._sizes: dict[Path, int] = {}
        self._columns: dict[Path, frozenset[str]] = {}
        self._places: dict[str, list[tuple[Path, int]]] = defaultdict(list)

    def write(self, keys: Sequence[str], columns: Mapping[str, np.ndarray]) -> None:
        packed = np.frombuffer(bytes.fromhex("".join(keys)), np.uint8).reshape(len(keys), KEY_BYTES)
        tensors = {name: np.ascontiguousarray(values) for name, values in columns.items()}
        path = self.folder / f"{time.time_ns()}-{uuid4().hex[:8]}.safetensors"
        write_atomically(path, save({_KEYS: packed, **tensors}))

    def missing(self, keys: Sequence[str], columns: Sequence[str]) -> np.ndarray:
        """Return which values are missing, as booleans of shape (keys, columns)."""
        with self._lock:
            self._refresh()
            absent = [[self._find(key, column) is None for column in columns] for key in keys]
        return np.array(absent, dtype=bool).reshape(len(keys), len(columns))

    def read(self, keys: Sequence[str], column: str) -> np.ndarray:
        """Read a column's rows as float32. Raise `KeyError` if one is missing."""
        with self._lock:
            self._refresh()
            places = [self._find(key, column) for key in keys]
        wanted = defaultdict(list)
        for row, (key, place) in enumerate(zip(keys, places, strict=True)):
            if place is None:
                raise KeyError(key)
            wanted[place[0]].append((row, place[1]))
        values = np.empty((0, 0), np.float32)
        for path, pairs in wanted.items():
            rows, stored_rows = np.array(pairs).T
            with safe_open(path, "numpy") as shard:
                stored = shard.get_tensor(column)
            if not len(values):
                values = np.empty((len(keys), *stored.shape[1:]), np.float32)
            values[rows] = stored[stored_rows]
        return values

    def _find(self, key: str, column: str) -> tuple[Path, int] | None:
        """Find the file and row of a value's oldest copy, so that a row computed twice reads the same every time."""
        copies = [place for place in self._places.get(key, ()) if column in self._columns[place[0]]]
        if len(copies) == 1:
            return copies[0]
        return min(copies, key=lambda place: (place[0].name, place[1]), default=None)

    def _refresh(self) -> None:
        files = [path for folder in (self.folder, *self._inherited) for path in folder.glob("*.safetensors")]
        sizes = {path: path.stat().st_size for path in files}
        if not self._sizes.items() <= sizes.items():
            self._sizes, self._columns, self._places = {}, {}, defaultdict(list)
        for path in sizes.keys() - self._sizes.keys():
            self._index(path)
        self._sizes = sizes

    def _index(self, path: Path) -> None:
        try:
            with safe_open(path, "numpy") as shard:
                columns, keys = frozenset(shard.keys()), shard.get_tensor(_KEYS)
        except SafetensorError:
            return  # cut short or damaged: its rows count as missing and are computed again
        self._columns[path] = columns
        for row, key in enumerate(keys):
            self._places[key.tobytes().hex()].append((path, row))


@lru_cache(maxsize=8)
def open_shards(folder: Path, inherited: tuple[Path, ...]) -> Shards:
    """Give the folder's one `Shards`, so that a process indexes each file once."""
    return Shards(folder, inherited)
