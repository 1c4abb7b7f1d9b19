"""The folder through which chapters talk to each other."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from repeng_nb.errors import UserError
from repeng_nb.paths import locate
from repeng_nb.storage import digest, write_json, writing
from repeng_nb.study.fingerprint import fingerprint
from repeng_nb.study.tables import Record, read_record, write_table

FORMAT = 1
# The tables that one chapter writes for others.
CHAPTER_OF = {
    "rows": "extract",
    "extraction": "extract",
    "evaluations": "train",
    "doable": "evaluate",
    "generalisation": "evaluate",
    "winners": "tournament",
    "winner_scores": "tournament",
    "chosen_probe": "better",
    "depth_profile": "sizes",
    "best_probe": "monitor",
    "truthfulness_summary": "truthfulqa",
}


class Study:
    """A study's folder, which need not exist yet."""

    identity = None  # a measurement depends on a study only through the tables that it `needs`

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # papermill reads `-p study 2026` as a number.
        self.path = locate(path if isinstance(path, os.PathLike) else str(path))
        if self.path.is_file():
            raise UserError(f"A study is a folder, but {self.path} is a file.")
        self.manifest = self._read_json("study.json")
        if self.manifest.get("format", FORMAT) > FORMAT:
            raise UserError(
                f"{self.path} is a study of format {self.manifest['format']}, and this repeng-nb reads up to "
                f"format {FORMAT}. Upgrade repeng-nb; the study is untouched."
            )

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def published(self) -> bool:
        return "published" in self.manifest

    @property
    def parameters(self) -> dict[str, Any]:
        """The recorded parameters, with this machine's paths where there are any."""
        return self.manifest.get("parameters", {}) | self._read_json("local.json")

    @property
    def seed(self) -> int:
        return self.parameters.get("seed", 0)

    @property
    def layers(self) -> list[int]:
        return self.manifest["layers"]

    def depth(self, layer: Any) -> Any:
        """A layer's place in the model, from 0 to 1."""
        return layer / self.manifest["model"]["n_layers"]

    def datasets(self, role: str = "train") -> pd.DataFrame:
        """The family, origin and domain of each dataset with this role, by name."""
        table = pd.DataFrame.from_dict(self.manifest["datasets"], orient="index").rename_axis("dataset")
        return table[table.role == role]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every row of every dataset, with the `key` of its activations in the cache."""
        return self.table("rows")

    def activations(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        """The cached activations of some of `self.rows`, shaped (rows, hidden)."""
        return self._cache.read(list(rows["key"]), layer)

    @cached_property
    def _cache(self) -> Any:
        from repeng_nb.activations import ActivationCache, ModelIdentity

        model = self.manifest["model"]
        return ActivationCache(ModelIdentity(model["name"], model["revision"], model["dtype"]))

    def table(self, name: str) -> pd.DataFrame:
        """A measured table. One that is missing or out of date is an error that names its chapter."""
        self.require(name)
        return pd.read_parquet(self.table_path(name))

    def table_path(self, name: str) -> Path:
        return self.path / "tables" / f"{name}.parquet"

    def key(self, name: str) -> str | None:
        """The table's key, or None unless it and all that it was made from are up to date."""
        record = read_record(self.table_path(name))
        if record is None or (name == "rows" and record.key != self.manifest.get("key")):
            return None
        current = self.published or all(self.key(need) == key for need, key in record.needs.items())
        return record.key if current else None

    def require(self, *names: str) -> None:
        for name in names:
            if self.key(name) is None:
                state = "is out of date" if self.table_path(name).exists() else "is missing"
                if name not in CHAPTER_OF:
                    raise UserError(f"The table {name!r} {state} in {self.path}. Run its chapter again.")
                chapter = CHAPTER_OF[name]
                raise UserError(
                    f"Run the `{chapter}` chapter first: its table {name!r} {state}. "
                    f"The command is `repeng-nb run {chapter} --study {self.path}`."
                )

    def measurement(self, needs: Iterable[str] = ()) -> Callable[[Callable[..., pd.DataFrame]], pd.DataFrame]:
        """A decorator that replaces a function by the table it returns, stored under the function's name.

        The stored table is reused until the function's source changes, or a value or notebook function that it
        uses, or a table that it `needs`. A function with an argument is given a folder for bulky files.
        """
        return lambda step: self._measure(step, list(needs))

    def files(self, name: str) -> Path:
        """The folder that the measurement `name` was given."""
        self.require(name)
        return self.path / "probes" / name / str(self.key(name))

    def _measure(self, step: Callable[..., pd.DataFrame], needs: list[str]) -> pd.DataFrame:
        name = step.__name__
        parameters, source = fingerprint(step)
        if self.published:
            return self._published_table(name, parameters)
        self.require(*needs)
        inputs = {need: str(self.key(need)) for need in needs}
        record = Record(digest(source, inputs, version("repeng-nb")), inputs, parameters)
        with self.lock(f"table-{name}"):
            if self.key(name) != record.key:
                start = time.perf_counter()
                folder = self.path / "probes" / name / record.key
                table = step(folder) if signature(step).parameters else step()
                write_table(self.table_path(name), table, record)
                for earlier in set(folder.parent.glob("*")) - {folder}:
                    shutil.rmtree(earlier)
                self.record_time(name, time.perf_counter() - start)
            return pd.read_parquet(self.table_path(name))

    def _published_table(self, name: str, parameters: dict[str, Any]) -> pd.DataFrame:
        record = read_record(self.table_path(name))
        if record is None:
            raise self.read_only(f"has no measurement {name!r}")
        for parameter, value in parameters.items():
            recorded = record.parameters.get(parameter, value)
            if digest(recorded) != digest(value):
                raise self.read_only(f"was measured with {parameter} = {recorded!r}, not {value!r}")
        return self.table(name)

    def read_only(self, problem: str) -> UserError:
        return UserError(
            f"This published study is read-only and {problem}. "
            f"To make one of your own: `{self.manifest['published']['command']}`."
        )

    def record_time(self, name: str, seconds: float) -> None:
        with self.lock("manifest"):
            manifest = self._read_json("study.json") or {"format": FORMAT}
            manifest.setdefault("seconds", {})[name] = round(seconds, 2)
            write_json(self.path / "study.json", manifest)

    def lock(self, name: str) -> FileLock:
        """The system frees it when its process ends, however that happens."""
        with writing(self.path):
            (self.path / ".locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".locks" / name)

    def _read_json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise UserError(f"{self.path / name} is not valid JSON: {error}.") from error
