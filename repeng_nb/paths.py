"""Where the book, its data and the cache lie."""

import os
from pathlib import Path

import platformdirs

from repeng_nb.errors import unknown

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the book inside the package; a checkout has it beside the package.
SHIPPED_BOOK = PACKAGE / "_book" if (PACKAGE / "_book" / "_toc.yml").exists() else PACKAGE.parent
DATA = SHIPPED_BOOK / "data"
PUBLISHED = "published:"  # before a name, in place of a path


def nearest_book() -> Path | None:
    """Find the nearest folder, from the working directory upwards, that has a `_toc.yml`."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "_toc.yml").exists()), None)


def published_folders() -> dict[str, Path]:
    """Find the published studies of the installed book and of the nearest one, by name."""
    shelves = [book / "data" / "studies" for book in (SHIPPED_BOOK, nearest_book() or SHIPPED_BOOK)]
    return {path.parent.name: path.parent for shelf in shelves for path in sorted(shelf.glob("*/study.json"))}


def published_folder(name: str) -> Path:
    if name not in (found := published_folders()):
        raise unknown("published study", name, found)
    return found[name]


def cache_root() -> Path:
    """Return the folder of what is costly to compute and shared by all studies."""
    return Path(os.environ.get("REPENG_NB_CACHE") or platformdirs.user_cache_dir("repeng-nb")).expanduser()


def locate(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute. JupyterLab runs a chapter in `notebooks/`, where paths still count from the book's root."""
    path, book = Path(path).expanduser(), nearest_book()
    if book and Path.cwd() == book / "notebooks" and not path.exists():
        path = book / path
    return path.resolve()
