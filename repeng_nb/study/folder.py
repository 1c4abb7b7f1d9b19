"""The folder through which chapters talk to each other."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from filelock import FileLock

from repeng_nb import observing
from repeng_nb.activations import ActivationCache, ModelIdentity
from repeng_nb.errors import NotShown, UserError
from repeng_nb.paths import PUBLISHED, locate, published_folder, published_folders
from repeng_nb.storage import digest, stamp, write_json, writing
from repeng_nb.study.chapters import chapter_making
from repeng_nb.study.tables import Record, read_record, read_table

FORMAT = 1
# So that a measurement which is handed a table is known to need it.
handed_out: WeakValueDictionary[tuple["Study", str, str | None, int], pd.DataFrame] = WeakValueDictionary()


class Study:
    """A study's folder, which need not exist yet.

    Everything is read from the folder when it is asked for, so a `Study` is never behind its files.

    Parameters
    ----------
    path : str or path
        The folder. In JupyterLab a relative path counts from the book's root. `"published:smollm2-360m"` is one of
        the studies that come with the book.

    Raises
    ------
    UserError
        If the study is of a newer format.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from repeng_nb.study.kernel import handle_errors_in_kernel

        if isinstance(path, str) and path.startswith(PUBLISHED):
            path = published_folder(path.removeprefix(PUBLISHED))
        # papermill reads `-p study 2026` as a number.
        self.path = locate(path if isinstance(path, os.PathLike) else str(path))
        if self.path.is_file():
            raise UserError(f"A study is a folder, but {self.path} is a file.")
        if (found := self._read_json("study.json").get("format", FORMAT)) > FORMAT:
            raise UserError(
                f"{self.path} is a study of format {found}, and this repeng-nb reads up to "
                f"format {FORMAT}. Upgrade repeng-nb; the study is untouched."
            )
        handle_errors_in_kernel()

    def __fspath__(self) -> str:
        return str(self.path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Study) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __getstate__(self) -> dict[str, Any]:
        observing.note_unknown()  # what another process reads from it cannot be seen
        return vars(self)

    @property
    def manifest(self) -> dict[str, Any]:
        """The contents of `study.json`."""
        self.key("rows")  # whose key covers the model, the layers, the seed and the datasets
        return self._read_json("study.json")

    @property
    def published(self) -> bool:
        """Whether it is a published study, which has tables but no rows or activations."""
        return "published" in self._read_json("study.json")

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters of `extract`, with this machine's paths where there are any."""
        parameters = self.manifest.get("parameters", {}) | self._read_json("local.json")
        observing.note("parameters", self.path, self.parameters_version())
        return parameters

    @property
    def seed(self) -> int:
        """The seed of its splits, random probes and resamples."""
        return self.manifest.get("parameters", {}).get("seed", 0)

    @property
    def layers(self) -> list[int]:
        """The blocks whose activations were extracted."""
        return self.manifest["layers"]

    def depth(self, layer: Any) -> Any:
        """Give a layer's place in the model.

        Parameters
        ----------
        layer : int or array of int

        Returns
        -------
        float or array of float
            From 0 to 1.
        """
        return layer / self.manifest["model"]["n_layers"]

    def datasets(self, role: str = "train") -> pd.DataFrame:
        """List the study's datasets.

        Parameters
        ----------
        role : {"train", "test_only", "truthfulness"}
            Those that probes are trained on, those for testing only, or those of misconceptions.

        Returns
        -------
        DataFrame
            Each one's `family`, `origin` and `domain`, indexed by its name.
        """
        table = pd.DataFrame.from_dict(self.manifest["datasets"], orient="index").rename_axis("dataset")
        return table[table.role == role]

    @property
    def rows(self) -> pd.DataFrame:
        """Every row of every dataset, with the `key` of its activations in the cache."""
        return self.table("rows")

    def activations(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        """Read activations from the cache.

        Parameters
        ----------
        rows : DataFrame
            Some of `Study.rows`.
        layer : int
            One of `Study.layers`.

        Returns
        -------
        ndarray of shape (rows, hidden)
        """
        return self.cache.read(rows["key"].tolist(), layer)

    @property
    def cache(self) -> ActivationCache:
        return ActivationCache(ModelIdentity.from_record(self.manifest["model"]))

    def table(self, name: str) -> pd.DataFrame:
        """Read a measured table.

        If its code, model or files have changed since it was measured, a message says so.

        Parameters
        ----------
        name : str
            The measurement's name, such as `"evaluations"`.

        Returns
        -------
        DataFrame

        Raises
        ------
        UserError
            If it is missing, or a table that it was made from has changed. The message names the chapter to run.
        NotShown
            If the study cannot have it, as when it lacks the datasets that it is about.
        """
        key, path = self.key(name), self.table_path(name)
        self.require(name)
        table = _read_table(path, stamp(path)).copy(deep=False)
        handed_out[self, name, key, id(table)] = table
        return table

    def optional_table(self, name: str) -> pd.DataFrame:
        """Read a table that a page can do without.

        Parameters
        ----------
        name : str

        Returns
        -------
        DataFrame
            Empty if the study lacks the table, or if a table that it was made from has changed.
        """
        return self.table(name) if self.has(name) else pd.DataFrame()

    def has(self, name: str) -> bool:
        """Say whether `Study.table` would give this table.

        Parameters
        ----------
        name : str

        Returns
        -------
        bool
        """
        return bool(self.key(name)) and not self._why_not_shown(name)

    def scores(self, algorithm: str, train_dataset: str, layer: int) -> pd.DataFrame:
        """Score every row with one probe of the sweep.

        Parameters
        ----------
        algorithm, train_dataset : str
        layer : int

        Returns
        -------
        DataFrame
            `dataset`, `split`, `text`, `label` and `score`, which is higher for truer.
        """
        # Not an import, since `evaluation` is built on this module.
        return resolve_name("repeng_nb.evaluation.row_scores:row_scores")(
            self, algorithm, train_dataset, layer
        )

    def table_path(self, name: str) -> Path:
        return self.path / "tables" / f"{name}.parquet"

    def files(self, name: str) -> Path:
        """Return the folder for bulky files that the measurement `name` was given."""
        self.require(name)
        return self.path / "probes" / name / str(self.key(name))

    def key(self, name: str) -> str | None:
        """Return a table's key, or None unless it and all the tables that it was made from are up to date."""
        key = self.unobserved_key(name)
        observing.note("table", self.table_path(name), key)
        return key

    def unobserved_key(self, name: str, _above: tuple[str, ...] = ()) -> str | None:
        record, manifest = self.record(name), self._read_json("study.json")
        if name == "rows":
            current = "published" in manifest or (record and record.key == manifest.get("key"))
            return manifest.get("key") if current else None
        if record is None or name in _above:
            return None
        needs = {} if "published" in manifest else record.needs
        current = all(self.unobserved_key(need, (*_above, name)) == key for need, key in needs.items())
        return record.key if current else None

    def record(self, name: str) -> Record | None:
        return read_record(self.table_path(name))

    def parameters_version(self) -> str:
        return digest(self._read_json("study.json").get("parameters", {}) | {"device": None})

    def require(self, *names: str) -> None:
        """Check that tables are there and up to date, as `Study.table` does.

        Parameters
        ----------
        *names : str
        """
        from repeng_nb.study.freshness import say_what_changed

        for name in names:
            if self.published and not self.record(name):
                raise self.lacks(f"has no measurement {name!r}")
            if self.unobserved_key(name) is None:
                state = "is out of date" if self.table_path(name).exists() else "is missing"
                if not (chapter := chapter_making(name)):
                    raise UserError(f"The table {name!r} {state} in {self.path}. Run its chapter again.")
                raise UserError(
                    f"Run the `{chapter.name}` chapter first: its table {name!r} {state}. "
                    f"The command is `repeng-nb run {chapter.name} --study {self.path}`.{self._or_published()}"
                )
        say_what_changed(self, names)
        for reason in filter(None, map(self._why_not_shown, names)):
            raise NotShown(reason)

    def read_only(self, problem: str) -> UserError:
        return UserError(
            f"This published study is read-only and {problem}. "
            f"To make one of your own: `{self.manifest['published']['command']}`."
        )

    def lacks(self, problem: str) -> NotShown:
        """Make the `read_only` error for something that was not published, as a `NotShown` that a chapter survives."""
        return NotShown(str(self.read_only(problem)))

    def record_time(self, name: str, seconds: float) -> None:
        with self.lock("manifest"):
            manifest = self._read_json("study.json") or {"format": FORMAT}
            manifest.setdefault("seconds", {})[name] = round(seconds, 2)
            write_json(self.path / "study.json", manifest)

    def lock(self, name: str) -> FileLock:
        """Return the study's file lock of this name. The system frees it when its process ends, for any reason."""
        with writing(self.path):
            (self.path / ".locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".locks" / name)

    def _why_not_shown(self, name: str) -> str:
        return record.not_shown if (record := self.record(name)) else ""

    def _or_published(self) -> str:
        names = [] if self.manifest else list(published_folders())
        choices = ", ".join(f'"{PUBLISHED}{name}"' for name in names)
        return f" Or, to read a finished study, set `study` to one of {choices}." if names else ""

    def _read_json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise UserError(f"{self.path / name} is not valid JSON: {error}.") from error


@dataclass(frozen=True)
class StudyView:
    """A way to look at a study, with parameters of its own and no state."""

    study: Study


@lru_cache(maxsize=8)
def _read_table(path: Path, _stamp: object) -> pd.DataFrame:
    return read_table(path)
