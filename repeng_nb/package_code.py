"""A digest of this package's own code, so that an edit to it is noticed."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from repeng_nb.errors import UserError
from repeng_nb.paths import DATA, PACKAGE
from repeng_nb.storage import digest, fingerprint, with_unix_newlines

_DATA = ["builtin/*.*", "cama/*.*", "templates.yaml"]
_LIBRARIES = ["numpy", "scipy", "pandas", "xarray", "scikit-learn"]


@cache
def package_version() -> str:
    """Give a digest of the code as it was imported, its data, and the numerical libraries under it."""
    return digest(_AS_IMPORTED, [version(name) for name in _LIBRARIES])


def require_unedited() -> None:
    """Refuse a kernel that is behind the files: its results must not be stored as those of the edited code."""
    if _on_disk() != _AS_IMPORTED:
        raise UserError(
            "The code of repeng_nb has changed since Python imported it, so its results would be out of date. "
            "Restart the kernel."
        )


def _on_disk() -> str:
    code = [*PACKAGE.glob("*.py"), *PACKAGE.glob("[a-z]*/*.py"), *PACKAGE.glob("[a-z]*/[a-z]*/*.py")]
    return _digest_of([*code, *(path for pattern in _DATA for path in DATA.glob(pattern))])


def _digest_of(files: Iterable[Path]) -> str:
    return digest(sorted(fingerprint(with_unix_newlines(path.read_bytes())) for path in files))


_AS_IMPORTED = _on_disk()
