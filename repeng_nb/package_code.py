"""A digest of this package's own code, so that an edit to it is noticed."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from repeng_nb.errors import UserError
from repeng_nb.paths import DATA, PACKAGE
from repeng_nb.storage import digest, hash_text, with_unix_newlines

_DATA = ["builtin/*.*", "cama/*.*", "registration.yaml", "templates.yaml"]
# The code whose results the shared caches hold. `tests/activations/test_stored_values.py` says when to change these.
_KNOWN = {"activations": "40c379a14594d42d", "generation": "92b854eab7314d36"}
_LIBRARIES = ["numpy", "scipy", "pandas", "xarray", "scikit-learn"]


@cache
def package_version() -> str:
    """Give a digest of the code as it was imported, its data, and the numerical libraries under it."""
    return digest(_AS_IMPORTED, [version(name) for name in _LIBRARIES])


def edits_to(*subpackages: str) -> list[str]:
    """Give a digest of each that differs from the known code. In a cache's key, it sets an edit's results apart."""
    return [_MODEL_CODE[name] for name in subpackages if _MODEL_CODE[name] != _KNOWN[name]]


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
    return digest(sorted(hash_text(with_unix_newlines(path.read_bytes())) for path in files))


_AS_IMPORTED = _on_disk()
_MODEL_CODE = {name: _digest_of(PACKAGE.glob(f"{name}/*.py")) for name in _KNOWN}
