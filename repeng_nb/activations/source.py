"""Finds a model's files, in a folder or on the Hugging Face Hub, without fetching its weights."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

from repeng_nb.errors import UserError
from repeng_nb.storage import digest, file_digest

_SMALL_FILES = ["*.json", "*.jinja", "*.model", "*.tiktoken", "*.txt"]
_CONTENT = [
    *["config.json", "adapter_*"],
    *["tokenizer*", "vocab*", "merges.txt", "*_tokens*.json", "*.model", "*.tiktoken"],
    *["chat_template*", "additional_chat_templates/*"],
]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]


@dataclass(frozen=True)
class Source:
    name: str
    revision: str
    folder: Path  # holds the configuration and the tokenizer, and the weights once they are downloaded
    earlier_revision: str = ""  # what the first release called a local model
    version: str = ""  # the revision, and the generation settings, which no activation depends on


def locate(name: str | Path, revision: str | None = None) -> Source:
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        if not weight_files(folder):
            raise UserError(f"The folder {name} has a config.json, but its weights are absent or incomplete.")
        folder, earlier = folder.resolve(), _earlier_revision(folder)
        known_as = earlier if revision == earlier else _content(folder)
        return Source(folder.name, known_as, folder, earlier, str(version_here(str(folder))))
    if folder.exists():
        raise UserError(f"{str(name)!r} is not a model's folder: there is no config.json in it.")
    snapshot = _downloaded(str(name), revision) or _download_small_files(str(name), revision)
    return Source(str(name), snapshot.name, snapshot, version=snapshot.name)


def version_here(name: str) -> str | None:
    """The `version` that a folder or a Hub id would open at now, without the network; None if it is not here."""
    folder = Path(name)
    if folder.is_absolute():
        settings = list(map(file_digest, folder.glob("generation_config.json")))
        return digest(_content(folder), settings) if folder.is_dir() else None
    snapshot = _downloaded(name, None)
    return snapshot.name if snapshot else None


def weight_files(folder: Path) -> list[Path]:
    """The files of a complete checkpoint; none if one is absent."""
    for name in _WEIGHT_FILES:
        index = folder / f"{name}.index.json"
        if (folder / name).is_file():
            return [folder / name]
        if index.is_file():
            files = sorted({folder / part for part in json.loads(index.read_bytes())["weight_map"].values()})
            if all(file.is_file() for file in files):
                return files
    return []


def _content(folder: Path) -> str:
    """A digest of every byte of the weights, the configuration, the tokenizer and the chat template."""
    files = {path for pattern in _CONTENT for path in folder.glob(pattern) if path.is_file()}
    files |= set(weight_files(folder))
    return digest(sorted((path.relative_to(folder).as_posix(), file_digest(path)) for path in files))


def _earlier_revision(folder: Path) -> str:
    """From the weights' sizes, times and a sample. Probes, studies and caches of the first release hold it."""
    marks = [(folder / "config.json").read_bytes().hex()]
    for path in [*weight_files(folder), *sorted(folder.glob("adapter_*.*"))]:
        status = path.stat()
        with path.open("rb") as file:
            file.seek(status.st_size // 2)
            sample = hashlib.sha256(file.read(1 << 20)).hexdigest()
        marks.append(f"{path.name} {status.st_size} {status.st_mtime_ns} {sample}")
    return digest(marks)


def _downloaded(name: str, revision: str | None) -> Path | None:
    """A model that is here stays at its revision, and opens without the network."""
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except errors.HFValidationError:
        return None
    if not isinstance(config, str):
        return None
    snapshot = Path(config).parent
    has_tokenizer = any((snapshot / file).exists() for file in ("tokenizer.json", "tokenizer_config.json"))
    return snapshot if has_tokenizer and weight_files(snapshot) else None


def _download_small_files(name: str, revision: str | None) -> Path:
    unknown = f"Unknown model {name!r}: it is neither a folder nor a public model on the Hugging Face Hub."
    try:
        snapshot = Path(
            snapshot_download(name, revision=revision, allow_patterns=_SMALL_FILES, ignore_patterns=["*/*"])
        )
    except errors.GatedRepoError as error:
        raise UserError(
            f"The model {name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then log in with `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(f"{unknown} If it is private, log in with `hf auth login`.") from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        raise UserError(
            f"The model {name!r} is not a folder and is not downloaded, and the Hugging Face Hub is out of "
            "reach or refused it. Check the name and the connection; if the model is gated or private, "
            "log in with `hf auth login`."
        ) from error
    if not (snapshot / "config.json").is_file():
        raise UserError(f"{name} is not a transformers model: it has no config.json.")
    return snapshot
