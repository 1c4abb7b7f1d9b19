"""The public datasets' files: from the user's folder, or downloaded once into a folder of the same layout."""

import hashlib
import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from repeng_nb import observing
from repeng_nb.errors import UserError
from repeng_nb.paths import cache_root
from repeng_nb.storage import with_unix_newlines, write_atomically, writing

MAX_UPSTREAM_ROWS = 100_000
MAX_WHOLE_BYTES = 200_000_000  # of a larger split, only some row groups are fetched
PATIENCE_SECONDS = 8.0
TRANSIENT = (408, 429, *range(500, 600))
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
    path = _locate(
        f"{repository}/{config}/{split}.parquet", data_dir, lambda: _from_hub(repository, config, split)
    )
    try:
        return _sample([path]).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"Cannot read {path}: {error}. Replace or delete it.") from error


def got_records(name: str, data_dir: Path | None) -> list[dict[Any, Any]]:
    path = _locate(f"{GOT_FOLDER}/{name}.csv", data_dir, lambda: _from_github(name))
    content = _checked(name, path.read_bytes(), str(path))
    return pd.read_csv(io.BytesIO(content), keep_default_na=False).to_dict("records")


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
    """All the rows, or of a huge split a fixed random sample, which is never in memory whole."""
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
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers

    with _downloading(f"{repository} from the Hugging Face Hub"):
        # Not HfApi.dataset_info, which gives up at the first 429.
        info = _get(f"{constants.ENDPOINT}/api/datasets/{repository}?blobs=true", build_hf_headers()).json()
        listed = {file["rfilename"]: file.get("size") for file in info.get("siblings", [])}
        sizes = {name: listed[name] for name in sorted(listed) if _holds(name, config, split)}
        if not sizes:
            raise LookupError(f"it has no parquet file for {config}/{split}")
        read = _read_in_part if sum(filter(None, sizes.values())) > MAX_WHOLE_BYTES else _read_whole
        content = io.BytesIO()
        pq.write_table(read(repository, info["sha"], sizes), content, compression="zstd")
        return content.getvalue()


def _is_transient(error: BaseException) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) in TRANSIENT


# The client retries most of its requests, but not a 5xx on a file's content, nor its check of a revision.
_retried = retry(
    retry=retry_if_exception(_is_transient), stop=stop_after_attempt(6), wait=wait_exponential(), reraise=True
)


@_retried
def _read_whole(repository: str, commit: str, sizes: dict[str, int]) -> pa.Table:
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(repository, name, repo_type="dataset", revision=commit) for name in sizes]
    return _sample([Path(path) for path in paths])


@_retried
def _read_in_part(repository: str, commit: str, sizes: dict[str, int]) -> pa.Table:
    """Just enough row groups, by range requests. They are evenly spaced, as a split may be sorted by label."""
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
    """The Hub's files are called like rte/train-00000-of-00001.parquet; a default config's lie anywhere."""
    path = PurePosixPath(name)
    in_config = config in ("default", path.parent.name)
    return in_config and path.suffix == ".parquet" and split in re.split("[-_]", path.stem)


def _from_github(name: str) -> bytes:
    url = f"{GOT_URL}/{name}.csv"
    with _downloading(url):
        return _checked(name, _get(url, headers={}).content, url)  # the Hub's token is not for GitHub


def _get(url: str, headers: dict[str, str]) -> Any:
    """Tries again after a fault, waiting as long as the server asks."""
    from huggingface_hub.utils import http_backoff

    response = http_backoff(
        "GET", url, headers=headers, timeout=PATIENCE_SECONDS, retry_on_status_codes=TRANSIENT
    )
    return response.raise_for_status()


def _checked(name: str, content: bytes, origin: str) -> bytes:
    """The file as it was published, even from a clone in which Git changed its line endings."""
    content = with_unix_newlines(content)
    if hashlib.sha256(content).hexdigest() != GOT_SHA256[name]:
        raise UserError(
            f"{origin} is not the file that its authors published: its SHA-256 differs. "
            f"Give --data-dir a folder with an unchanged {GOT_FOLDER}/{name}.csv."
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
