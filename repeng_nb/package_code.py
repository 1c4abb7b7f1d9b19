"""Digests of this package's own code, by subpackage, so that an edit to it is noticed."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from repeng_nb.errors import UserError
from repeng_nb.paths import DATA, PACKAGE
from repeng_nb.storage import digest, fingerprint, with_unix_newlines

_DATA = {"datasets": ["builtin/*", "templates.yaml"], "cama": ["cama/*"]}
_LIBRARIES = ["numpy", "scipy", "pandas", "xarray", "scikit-learn"]
# These compute nothing, and following their imports would tie every table to every subpackage.
_NOT_FOLLOWED = {"book", "cli", "released", "parameters"}


def parts_used(modules: Iterable[str]) -> set[str]:
    """The subpackages and top-level modules that hold any of `modules`, and all that those import."""
    waiting = {_part(module) for module in modules if module.startswith("repeng_nb.")}
    waiting |= _IMPORTED.keys() - _NOT_FOLLOWED if "repeng_nb" in modules else set()
    found: set[str] = set()
    while waiting := (waiting & _IMPORTED.keys()) - found:
        found |= waiting
        waiting = set().union(*map(_imports, waiting))
    return found


def code_version(part: str) -> str:
    """Of the code as it is on disk, and the numerical libraries under it."""
    return digest(_digests(part), _library_versions())


def require_unedited(parts: Iterable[str]) -> None:
    """A kernel runs the code that it imported, whose results must not be stored as the edited code's."""
    if edited := sorted(part for part in parts if _digests(part) != _IMPORTED[part]):
        raise UserError(
            f"The code of repeng_nb.{edited[0]} has changed since Python imported it, so its results would be "
            "out of date. Restart the kernel."
        )


def _part(module: str) -> str:
    return module.split(".")[1]


def _files(part: str) -> list[Path]:
    data = [path for pattern in _DATA.get(part, []) for path in DATA.glob(pattern) if path.is_file()]
    code = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/*.py"), *PACKAGE.glob(f"{part}/[a-z]*/*.py")]
    return sorted(code + data)


def _digests(part: str) -> list[str]:
    return [fingerprint(with_unix_newlines(path.read_bytes())) for path in _files(part)]


@cache
def _imports(part: str) -> set[str]:
    source = b"\n".join(path.read_bytes() for path in _files(part) if path.suffix == ".py")
    statements = re.findall(rb"^ *from repeng_nb(?:\.(\w+)| import (.*))", source, re.M)
    names = re.findall(rb"\w+", b" ".join(name for groups in statements for name in groups))
    return {name.decode() for name in names} - _NOT_FOLLOWED


@cache
def _library_versions() -> list[str]:
    return [version(name) for name in _LIBRARIES]


_IMPORTED = {path.stem: _digests(path.stem) for path in PACKAGE.glob("[a-z]*")}
