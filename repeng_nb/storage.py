"""Writing files so that nothing half-written is ever read, and naming things by their content."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from repeng_nb.errors import UserError

PARTIAL = r"\.[0-9a-f]{32}\.partial"  # the name of what a killed write leaves behind


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash, `path` holds either what it held before or all of `content`."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk or a forbidden folder into a message."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Finished work is kept: mend that and run again."
        ) from error


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())


def digest(*values: Any) -> str:
    """A short name for JSON-like values, the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
