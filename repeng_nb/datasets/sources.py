"""The public datasets' files: from the user's folder, or downloaded once into a folder of the same layout."""

import hashlib
import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from repeng_nb import observing
from repeng_nb.errors import UserError
from repeng_nb.paths import cache_root
from repeng_nb.storage import with_unix_newlines, write_atomically, writing

MAX_UPSTREAM_ROWS = 100_000
MAX_WHOLE_BYTES = 200_000_000  # of a larger split, only some row groups are fetched
PATIENCE_SECONDS = 8.0
# Other repositories are read at their main branch. Either way, a download records its commit.
REVISIONS = {
    "aps/super_glue": "3de24cf8022e94f4ee4b9d55a6f539891524d646",
    "baber/piqa": "142f6d7367fd9877f0fb3b5734ea6a545f54cdd1",
}
_COMMIT = b"repeng_nb.commit"  # in a downloaded file's metadata
GOT_FOLDER = "saprmarks/geometry-of-truth"
GOT_URL = f"https://raw.githubusercontent.com/{GOT_FOLDER}/5d1c630c44f7e50bda7ad86d601ccadf9abc5ddb/datasets"
GOT_SHA256 = {
    "cities": "f2560a0c1758c69935b50125111b574b71896bb75930dd87b1d8c973c1fa086e",
    "cities_cities_conj": "80e9987e8abcdd56ac8256d22b8ad6c2d6211e06a6c925c32cfcb0bc93d9d56d",
    "cities_cities_disj": "5f4883382bb3f8664fa9b0a51cfadec507e130bf21c94f3d04776ca923646565",
    "larger_than": "406d6872e97910f3af5a031600d4932b5a567b8666e7545c8b446057471ad723",
    "likely": "4a2b8dcd08c67c4e024ca24caf5acffa30d42aac3aefe7f9d561207df5e1b32a",
    "neg_cities": "66c5c84de98ca15570138c205ab0e3907b57750083fac72a4eacafc3d9ebcea7",
    "neg_sp_en_trans": "bec33e37047135b15cdd18c0cb0c66b65fb435ace08910cbcc220ce1ef610c96",
    "smaller_than": "ee6b7cf668d7e0fb3f49a84ca8d510cb7e484ae029ef86ed238362e26ef61a44",
    "sp_en_trans": "9afa97c1b8af539a05f47655a80a5c7832c6fdb914885fd24cb4bcccbe2795b5",
}


def hub_records(repository: str, config: str, split: str, data_dir: Path | None) -> list[dict[str, Any]]:
    path = _hub_file(repository, config, split, data_dir)
    try:
        return _sample([path]).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"Cannot read {path}: {error}. Replace or delete it.") from error


def hub_commit(repository: str, config: str, split: str, data_dir: Path | None) -> str | None:
    """Return the commit that a split was downloaded at, or None if its file does not say."""
    metadata = pq.read_schema(_hub_file(repository, config, split, data_dir)).metadata or {}
    return metadata.get(_COMMIT, b"").decode() or None


class GitHubFile(NamedTuple):
    repository: str
    url: str  # at a commit
    sha256: str  # with Unix's line endings

    @property
    def place(self) -> str:
        return f"{self.repository}/{PurePosixPath(self.url).name}"


def github_content(file: GitHubFile, data_dir: Path | None) -> io.BytesIO:
    path = _locate(file.place, data_dir, lambda: _from_github(file))
    return io.BytesIO(_checked(file, path.read_bytes(), str(path)))


def got_records(name: str, data_dir: Path | None) -> list[dict[Any, Any]]:
    file = GitHubFile(GOT_FOLDER, f"{GOT_URL}/{name}.csv", GOT_SHA256[name])
    return pd.read_csv(github_content(file, data_dir), keep_default_na=False).to_dict("records")


def _hub_file(repository: str, config: str, split: str, data_dir: Path | None) -> Path:
    return _locate(
        f"{repository}/{config}/{split}.parquet", data_dir, lambda: _from_hub(repository, config, split)
    )


def _locate(relative: str, data_dir: Path | None, download: Callable[[], bytes]) -> Path:
    path = (data_dir or cache_root() / "datasets-v1") / relative
    if not path.is_file():
        if data_dir:
            raise UserError(f"--data-dir {data_dir} has no file {relative}.")
        with writing(path), FileLock(path.with_name(f".{path.name}.lock")):
            if not path.is_file():  # another process may have fetched it while this one waited
                write_atomically(path, download())
    observing.note_file(path)
    return path


def _sample(paths: list[Path]) -> pa.Table:
    """Read all the rows, or a fixed random sample of a huge split, which is never in memory whole."""
    with ExitStack() as stack:
        files = [pq.ParquetFile(stack.enter_context(pa.OSFile(str(path)))) for path in paths]
        total = sum(file.metadata.num_rows for file in files)
        kept, batches, start = _kept(total), [], 0
        for file in files:
            for batch in file.iter_batches():
                batches.append(batch.filter(kept[start : start + len(batch)]))
                start += len(batch)
        return pa.Table.from_batches(batches, files[0].schema_arrow)


def _kept(n_rows: int) -> np.ndarray:
    return np.random.RandomState(0).permutation(n_rows) < MAX_UPSTREAM_ROWS


def _from_hub(repository: str, config: str, split: str) -> bytes:
    from huggingface_hub import HfApi, RepoFile, constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils import http_backoff

    with _downloading(f"{repository} from the Hugging Face Hub"):
        # The client's listing would wait for ever on a host that never answers.
        http_backoff("HEAD", constants.ENDPOINT, timeout=PATIENCE_SECONDS, retry_on_status_codes=())
        commit = REVISIONS.get(repository)
        listed = HfApi().list_repo_tree(repository, recursive=True, revision=commit, repo_type="dataset")
        files = sorted((file.path, file.size) for file in listed if isinstance(file, RepoFile))
        if not (sizes := {name: size for name, size in files if _holds(name, config, split)}):
            raise LookupError(f"it has no parquet file for {config}/{split}")
        if not commit:
            url = hf_hub_url(repository, min(sizes), repo_type="dataset")
            commit = str(get_hf_file_metadata(url, retry_on_errors=True).commit_hash)
        read = _read_in_part if sum(sizes.values()) > MAX_WHOLE_BYTES else _read_whole
        table, content = read(repository, commit, sizes), io.BytesIO()
        table = table.replace_schema_metadata((table.schema.metadata or {}) | {_COMMIT: commit})
        pq.write_table(table, content, compression="zstd")
        return content.getvalue()


def _read_whole(repository: str, commit: str, sizes: dict[str, int]) -> pa.Table:
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(repository, name, repo_type="dataset", revision=commit) for name in sizes]
    return _sample([Path(path) for path in paths])


def _read_in_part(repository: str, commit: str, sizes: dict[str, int]) -> pa.Table:
    """Fetch just enough row groups, by range requests. They are evenly spaced, as a split may be sorted by label."""
    from huggingface_hub import HfFileSystem

    hub = HfFileSystem(skip_instance_cache=True)
    files = [
        pq.ParquetFile(
            hub.open(f"datasets/{repository}@{commit}/{name}", size=size, cache_type="none"),  # no read-ahead
            pre_buffer=True,  # one request for all the columns of a group
        )
        for name, size in sizes.items()
    ]
    groups = [(file, group) for file in files for group in range(file.num_row_groups)]
    share = min(1, MAX_UPSTREAM_ROWS / sum(file.metadata.num_rows for file in files))
    stretches = np.array_split(np.arange(len(groups)), math.ceil(share * len(groups)))
    chosen = [groups[stretch[len(stretch) // 2]] for stretch in stretches]
    table = pa.concat_tables(file.read_row_groups([group]) for file, group in chosen)
    return table.filter(_kept(len(table)))


def _holds(name: str, config: str, split: str) -> bool:
    """Say whether a Hub file, such as rte/train-00000-of-00001.parquet, is of the split. `default` is any folder."""
    path = PurePosixPath(name)
    in_config = config in ("default", path.parent.name)
    return in_config and path.suffix == ".parquet" and split in re.split("[-_]", path.stem)


def _from_github(file: GitHubFile) -> bytes:
    from huggingface_hub.utils import http_backoff

    with _downloading(file.url):  # with no headers, as the Hub's token is not for GitHub
        response = http_backoff("GET", file.url, timeout=PATIENCE_SECONDS).raise_for_status()
        return _checked(file, response.content, file.url)


def _checked(file: GitHubFile, content: bytes, origin: str) -> bytes:
    """Return the file as it was published, undoing Git's changes of line endings. Refuse it if its SHA-256 differs."""
    content = with_unix_newlines(content)
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise UserError(
            f"{origin} is not the file that its authors published: its SHA-256 differs. "
            f"Give --data-dir a folder with an unchanged {file.place}."
        )
    return content


@contextmanager
def _downloading(what: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # The client's errors have no common base across its versions.
        cause = str(error).strip().partition("\n")[0] or "no answer"
        raise UserError(
            f"Cannot download {what}: {cause.rstrip('.')}. Give a folder that holds the datasets with "
            "--data-dir, or use the built-in suite (--datasets builtin), which needs no download."
        ) from error
