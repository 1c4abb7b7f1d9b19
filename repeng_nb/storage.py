"""Writing files so that nothing half-written is ever read, and naming things by their content."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from repeng_nb.errors import UserError
from repeng_nb.paths import cache_root

PARTIAL = r"\.[0-9a-f]{32}\.partial"  # the name of what a killed write leaves behind
LARGE_FILE_BYTES = 2**25


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that, after a crash, it holds either what it held before or all of `content`."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Rename `partial` to `path`, with retries: Windows refuses while another process reads either, seldom for long."""
    for seconds in (0.01, 0.1, 1):
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(seconds)
    partial.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a forbidden folder into a `UserError`."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Finished work is kept: mend that and run again."
        ) from error


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())


def digest(*values: Any) -> str:
    """Return a short hash of JSON-like values, the same on every machine."""
    return hash_text(json.dumps(values, sort_keys=True))


def hash_text(text: str | bytes) -> str:
    return hashlib.sha256(text.encode() if isinstance(text, str) else text).hexdigest()[:16]


def with_unix_newlines(text: bytes) -> bytes:
    """Normalise line endings before hashing a text file, since they depend on the system that checked it out."""
    return text.replace(b"\r\n", b"\n")


def file_digest(path: Path) -> str:
    """Hash all of a file's bytes. The hash is remembered until the file is touched; for a large file, across runs."""
    is_settled = time.time() - path.stat().st_ctime > 2  # a second write within a tick would keep its stamp
    return (_digest_at if is_settled else _digest_at.__wrapped__)(path.resolve(), stamp(path))


@lru_cache(maxsize=4096)
def _digest_at(path: Path, at: object) -> str:
    note = cache_root() / "digests" / digest(str(path), at)
    if note.is_file():
        return note.read_text()
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if path.stat().st_size > LARGE_FILE_BYTES:
        with suppress(UserError):  # a cache that cannot be written only costs time
            write_atomically(note, found.encode())
    return found


def stamp(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes when a file is written or replaced, even with its times kept; None if it's absent."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
