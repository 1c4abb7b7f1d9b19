"""The public datasets' files: from the user's folder, or downloaded once into a folder of the same layout."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from repeng_nb import observing
from repeng_nb.errors import UserError
from repeng_nb.paths import cache_root
from repeng_nb.storage import write_atomically

MAX_UPSTREAM_ROWS = 100_000
PATIENCE_SECONDS = 8.0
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
        write_atomically(path, download())
    observing.note_file(path)
    return path


def _sample(paths: list[Path]) -> pa.Table:
    """All the rows, or of a huge split a fixed random sample, which is never in memory whole."""
    files = [pq.ParquetFile(path) for path in paths]
    total = sum(file.metadata.num_rows for file in files)
    kept = np.random.RandomState(0).permutation(total) < MAX_UPSTREAM_ROWS
    batches, start = [], 0
    for file in files:
        with file:
            for batch in file.iter_batches():
                batches.append(batch.filter(kept[start : start + len(batch)]))
                start += len(batch)
    return pa.Table.from_batches(batches, files[0].schema_arrow)


def _from_hub(repository: str, config: str, split: str) -> bytes:
    from huggingface_hub import HfApi

    with _downloading(f"{repository} from the Hugging Face Hub"):
        hub = HfApi()
        info = hub.dataset_info(repository, timeout=PATIENCE_SECONDS)
        names = sorted(
            file.rfilename for file in info.siblings or [] if _holds(file.rfilename, config, split)
        )
        if not names:
            raise LookupError(f"it has no parquet file for {config}/{split}")
        paths = [
            hub.hf_hub_download(repository, name, repo_type="dataset", revision=info.sha) for name in names
        ]
        content = io.BytesIO()
        pq.write_table(_sample([Path(str(path)) for path in paths]), content, compression="zstd")
        return content.getvalue()


def _holds(name: str, config: str, split: str) -> bool:
    """The Hub's files are called like rte/train-00000-of-00001.parquet; a default config's lie anywhere."""
    path = PurePosixPath(name)
    in_config = config in ("default", path.parent.name)
    return in_config and path.suffix == ".parquet" and split in re.split("[-_]", path.stem)


def _from_github(name: str) -> bytes:
    from huggingface_hub import get_session

    url = f"{GOT_URL}/{name}.csv"
    with _downloading(url):
        return _checked(
            name, get_session().get(url, timeout=PATIENCE_SECONDS).raise_for_status().content, url
        )


def _checked(name: str, content: bytes, origin: str) -> bytes:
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
