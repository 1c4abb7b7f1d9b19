"""Finds a model's files, in a folder or on the Hugging Face Hub, without fetching its weights."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, snapshot_download, try_to_load_from_cache

from repeng_nb.errors import UserError
from repeng_nb.storage import digest, file_digest

_SMALL_FILES = ["*.json", "*.jinja", "*.model", "*.tiktoken", "*.txt", "adapter_model.*"]
_CONTENT = [
    *["config.json", "adapter_*"],
    *["tokenizer*", "vocab*", "merges.txt", "*_tokens*.json", "*.model", "*.tiktoken"],
    *["chat_template*", "additional_chat_templates/*"],
]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]
_ADAPTER = "adapter_config.json"


@dataclass(frozen=True)
class Source:
    name: str
    revision: str  # an adapter's own and its base model's are joined by a +
    folder: Path  # holds the configuration and the tokenizer, and the weights once they are downloaded
    earlier_revision: str = ""  # what the first release called a local model
    version: str = ""  # the revision, and the generation settings, which no activation depends on
    base: "Source | None" = None  # the model that an adapter is for, unless its folder holds that too

    @property
    def has_adapter(self) -> bool:
        return (self.folder / _ADAPTER).is_file()

    @property
    def tokenizer_folder(self) -> Path:
        return self.base.folder if self.base and not _has_tokenizer(self.folder) else self.folder


def locate(name: str | Path, revision: str | None = None) -> Source:
    own, _, of_base = (revision or "").partition("+")
    source = _in_folder(name, own) if Path(name).expanduser().exists() else _on_hub(str(name), own or None)
    if not _is_adapter_alone(source.folder):
        return source
    base_name, base_revision = _base_of(source.folder)
    try:
        base = locate(base_name, of_base or base_revision)
    except UserError as error:
        raise UserError(f"{source.name} is an adapter, and its base model cannot be had. {error}") from error
    revision, version = f"{source.revision}+{base.revision}", f"{source.version}+{base.version}"
    return replace(source, revision=revision, version=version, base=base)


def local_version(name: str) -> str | None:
    """Return the `version` that a folder or Hub id would open at now, offline, or None if it is not on disk."""
    folder = Path(name) if Path(name).is_absolute() else _downloaded(name, None)
    if not folder or not folder.is_dir():
        return None
    version = folder_version(folder) if Path(name).is_absolute() else folder.name
    if not _is_adapter_alone(folder):
        return version
    base_name, base_revision = _base_of(folder)
    return f"{version}+{base_revision or local_version(base_name)}"


def folder_version(folder: Path) -> str:
    return digest(_content_digest(folder), list(map(file_digest, folder.glob("generation_config.json"))))


def download_weights(source: Source) -> None:
    """Download any missing weights. Left to transformers, a file that the Hub refuses would seem not to exist."""
    for pattern in ("model*.safetensors", "*.safetensors", "pytorch_model*.bin"):
        if not weight_files(source.folder):
            _download(source.name, source.revision, [pattern])


def weight_files(folder: Path) -> list[Path]:
    """List the files of a complete checkpoint, or none if any is missing."""
    for name in _WEIGHT_FILES:
        index = folder / f"{name}.index.json"
        if (folder / name).is_file():
            return [folder / name]
        if index.is_file():
            files = sorted({folder / part for part in json.loads(index.read_bytes())["weight_map"].values()})
            if all(file.is_file() for file in files):
                return files
    return []


def _content_digest(folder: Path) -> str:
    """Hash every byte of the weights, the configuration, the tokenizer and the chat template."""
    files = {path for pattern in _CONTENT for path in folder.glob(pattern) if path.is_file()}
    files |= set(weight_files(folder))
    return digest(sorted((path.relative_to(folder).as_posix(), file_digest(path)) for path in files))


def _earlier_revision(folder: Path) -> str:
    """Hash the weights' sizes, times and a sample: the revision in the first release's probes, studies and caches."""
    marks = [path.read_bytes().hex() for path in folder.glob("config.json")]
    for path in [*weight_files(folder), *sorted(folder.glob("adapter_*.*"))]:
        status = path.stat()
        with path.open("rb") as file:
            file.seek(status.st_size // 2)
            sample = hashlib.sha256(file.read(1 << 20)).hexdigest()
        marks.append(f"{path.name} {status.st_size} {status.st_mtime_ns} {sample}")
    return digest(marks)


def _in_folder(name: str | Path, revision: str) -> Source:
    folder = Path(name).expanduser().resolve()
    has_adapter = (folder / _ADAPTER).is_file()
    if has_adapter != any(folder.glob("adapter_model.*")):
        raise UserError(
            f"The folder {name} has half an adapter: it needs {_ADAPTER} and the adapter's weights."
        )
    if not has_adapter and not (folder / "config.json").is_file():
        raise UserError(f"{str(name)!r} is not a model's folder: there is no config.json in it.")
    if not has_adapter and not weight_files(folder):
        raise UserError(f"The folder {name} has a config.json, but its weights are absent or incomplete.")
    earlier = _earlier_revision(folder)
    # The first release may have left an adapter out, so what it stored for one is not built on.
    known_as = earlier if revision == earlier and not has_adapter else _content_digest(folder)
    return Source(folder.name, known_as, folder, earlier, folder_version(folder))


def _on_hub(name: str, revision: str | None) -> Source:
    snapshot = _downloaded(name, revision) or _download_small_files(name, revision)
    return Source(name, snapshot.name, snapshot, version=snapshot.name)


def _is_adapter_alone(folder: Path) -> bool:
    return (folder / _ADAPTER).is_file() and not weight_files(folder)


def _base_of(folder: Path) -> tuple[str, str | None]:
    """Return the name and revision of an adapter's base model.

    A relative path counts from the adapter's folder or one above it, or else from the working directory.
    """
    try:
        settings = json.loads((folder / _ADAPTER).read_bytes())
        name = settings["base_model_name_or_path"]
        places = [place / Path(name).expanduser() for place in (folder, *folder.parents, Path.cwd())]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{folder / _ADAPTER} does not name a base model in `base_model_name_or_path`."
        ) from error
    found = next((str(place.resolve()) for place in places if weight_files(place)), name)
    if _is_adapter_alone(Path(found)):
        raise UserError(f"{folder / _ADAPTER} names an adapter as its base model. Name a whole model.")
    return found, settings.get("revision")


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / file).exists() for file in ("tokenizer.json", "tokenizer_config.json"))


def _downloaded(name: str, revision: str | None) -> Path | None:
    """Return a downloaded model's folder, if any, so that it stays at its revision and opens without the network."""
    try:
        files = [try_to_load_from_cache(name, file, revision=revision) for file in ("config.json", _ADAPTER)]
    except errors.HFValidationError:
        return None
    snapshot = next((Path(file).parent for file in files if isinstance(file, str)), None)
    if not snapshot:
        return None
    is_whole = any(snapshot.glob("adapter_model.*")) or (_has_tokenizer(snapshot) and weight_files(snapshot))
    return snapshot if is_whole else None


def _download_small_files(name: str, revision: str | None) -> Path:
    """Download the small files at the configuration's commit, like transformers: a mirror's index can name another."""
    for file in ("config.json", _ADAPTER):
        with _explain_hub_errors(name, revision), suppress(errors.RemoteEntryNotFoundError):
            commit = Path(hf_hub_download(name, file, revision=revision)).parent.name
            return _download(name, commit, _SMALL_FILES)
    raise UserError(f"{name} is not a transformers model: it has no config.json.")


def _download(name: str, commit: str, files: list[str]) -> Path:
    with _explain_hub_errors(name, commit):
        return Path(snapshot_download(name, revision=commit, allow_patterns=files, ignore_patterns=["*/*"]))


@contextmanager
def _explain_hub_errors(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError as error:
        raise UserError(_unknown(name)) from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        wanted = f"{name!r} at revision {revision}" if revision else repr(name)
        raise UserError(
            _refusal(name, error)
            or f"The model {wanted} is not a folder and is not downloaded, and the Hugging Face Hub is out of "
            "reach. Check the name and the connection."
        ) from error
    except OSError as error:
        raise UserError(f"Cannot download {name}: {error}") from error


def _refusal(name: str, error: BaseException | None) -> str:
    """Explain why the Hub refused, if it did. Its client passes the refusal on as the cause of vaguer errors."""
    while error and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, errors.HfHubHTTPError):
        return ""
    if isinstance(error, errors.GatedRepoError):
        return (
            f"The model {name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then log in with `hf auth login`."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return f"The Hugging Face Hub has no such revision of {name}. Set `revision` to main."
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"{_unknown(name)} If it is private, log in with `hf auth login`."
    status = error.response.status_code
    advice = {
        401: "Your token is missing or no longer valid: log in with `hf auth login`.",
        403: "Access is forbidden: your token may lack the permission to read it, or a proxy or mirror may block it.",
        429: "There were too many requests: wait, or log in with `hf auth login`.",
    }.get(status, "Try again later.")
    return f"The Hugging Face Hub refused {name} with the status {status}. {advice}"


def _unknown(name: str) -> str:
    return f"Unknown model {name!r}: it is neither a folder nor a public model on the Hugging Face Hub."
