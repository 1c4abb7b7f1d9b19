"""What lies in the cache. A file is ours only by its whole place and name, as the folder may hold others' too."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from repeng_nb.datasets.held_out import FILES
from repeng_nb.datasets.hub import HUB_DATASETS, TRUTHFUL_QA
from repeng_nb.datasets.sources import GOT_FOLDER, GOT_SHA256
from repeng_nb.storage import PARTIAL, writing

DOWNLOADS, LEFTOVERS = "downloads", "leftovers"
_SHARD = r"\d+-[0-9a-f]{8}\.safetensors"
_SECONDS_TO_WRITE = 60  # a younger partial file may belong to a run that is alive


@dataclass(frozen=True)
class Stored:
    owner: str  # a model's name, DOWNLOADS or LEFTOVERS
    kind: str
    path: Path
    size: int


def contents(root: Path) -> list[Stored]:
    found = []
    for folder, names, owner, kind in _places(root):
        for path in sorted(folder.glob("*")):
            with suppress(FileNotFoundError):  # a run may be writing here
                status = path.lstat()
                if path.is_symlink() or not path.is_file():
                    continue
                if re.fullmatch(names, path.name):
                    found.append(Stored(owner, kind, path, status.st_size))
                elif re.fullmatch(PARTIAL, path.name) and time.time() - status.st_mtime > _SECONDS_TO_WRITE:
                    found.append(Stored(LEFTOVERS, "of killed writes", path, status.st_size))
    return found


def free(root: Path, files: list[Stored]) -> None:
    """Remove the files, and the folders that this leaves empty."""
    for file in files:
        with writing(file.path):
            file.path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in file.path.relative_to(root).parents[:-1]:
                (root / folder).rmdir()


def _places(root: Path) -> Iterator[tuple[Path, str, str, str]]:
    """Yield each folder that we write to, with the pattern of our files' names there, their owner, and their kind."""
    models = {}
    for folder in _folders(root / "activations", r".+-(float32|bfloat16|float16)-[0-9a-f]{16}"):
        try:
            note = json.loads((folder / "model.json").read_bytes())
            stream = " with a float32 stream" if note.get("float32_stream") else ""
            name, version = note["name"], f"{note['dtype']}{stream}, revision {note['revision'][:8]}"
            names = rf"{_SHARD}|model\.json"
        except (OSError, ValueError, KeyError, TypeError):
            name, version, names = folder.name, "of an unknown model", _SHARD
        models[re.sub(r"[^\w.-]+", "--", name)] = name
        yield folder, names, name, f"activations ({version})"
        yield folder / "log_probabilities", _SHARD, name, f"log-probabilities ({version})"

    def model_of(folder: Path) -> str:
        label = folder.name[:-9]
        return models.get(label, label.replace("--", "/", 1))

    for folder in _folders(root / "replies", r".+-[0-9a-f]{8}"):
        yield folder, r"v\d+\.sqlite(-journal)?", model_of(folder), "replies"
    for folder in _folders(root / "fine-tunes", r".+-[0-9a-f]{8}"):
        for adapter in _folders(folder, r"[0-9a-f]{16}"):
            yield (
                adapter,
                r"adapter_model\.safetensors|(adapter_config|losses)\.json",
                model_of(folder),
                "fine-tunes",
            )
    for folder in _folders(root / "rates", r"[0-9a-f]{16}"):
        yield folder, r"[0-9a-f]{16}\.json", "rates", "of extraction, for --dry-run"
    yield root / "digests", r"[0-9a-f]{16}", "digests", "of local models' files"
    downloads = root / "datasets-v1"
    for place in sorted({f"{d.repository}/{d.config}" for d in [*HUB_DATASETS.values(), TRUTHFUL_QA]}):
        yield downloads / place, _or_its_lock(r"(train|validation|test)\.parquet"), DOWNLOADS, "of datasets"
    yield downloads / GOT_FOLDER, _or_its_lock(rf"({'|'.join(GOT_SHA256)})\.csv"), DOWNLOADS, "of datasets"
    for path in (downloads / file.place for file in FILES.values()):
        yield path.parent, _or_its_lock(re.escape(path.name)), DOWNLOADS, "of datasets"


def _or_its_lock(name: str) -> str:
    return rf"{name}|\.{name}\.lock"


def _folders(parent: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(parent.glob("*")) if re.fullmatch(pattern, path.name)]
