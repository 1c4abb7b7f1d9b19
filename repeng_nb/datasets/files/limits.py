"""How much a user's file may hold, and how a fault in it is reported."""

from pathlib import Path

from repeng_nb.errors import UserError

MAX_MEGABYTES = 250
MAX_ROWS = 200_000
MAX_CHARACTERS = 100_000
MIN_QUESTIONS = 10


def fault(path: Path, row: int | None, cause: str) -> UserError:
    return UserError(f"{path}, row {row}: {cause}" if row else f"{path}: {cause}")


def check_size(path: Path, *, size: int = 0, rows: int = 0) -> None:
    if size > MAX_MEGABYTES * 10**6:
        cause = f"it holds more than {MAX_MEGABYTES} MB, as it is or unpacked, which is the limit."
        raise fault(path, None, f"{cause} Give a sample of it.")
    if rows > MAX_ROWS:
        raise fault(
            path, None, f"it has more than {MAX_ROWS:,} rows, which is the limit. Give a sample of it."
        )
