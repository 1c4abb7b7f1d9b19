"""The book's source: where it is, which chapters it has, and what each takes and needs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
import yaml

from repeng_nb.errors import UserError
from repeng_nb.paths import SHIPPED_BOOK, nearest_book
from repeng_nb.storage import write_atomically


@dataclass(frozen=True)
class Chapter:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def notebook(self) -> nbformat.NotebookNode:
        return read_notebook(self.path)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Its parameters. papermill's own inspector misses some forms of assignment, so the cell is run."""
        values: dict[str, Any] = {}
        for cell in self.notebook.cells:
            if "parameters" in cell.metadata.get("tags", []):
                try:
                    exec(cell.source, {}, values)
                except Exception as error:
                    raise UserError(f"The parameters cell of {self.path} fails: {error!r}.") from error
        return values

    @property
    def needs(self) -> list[str]:
        """The tables of earlier chapters that it reads."""
        return self.notebook.metadata.get("repeng_nb", {}).get("needs", [])


def book_root() -> Path:
    return nearest_book() or SHIPPED_BOOK


def chapters_of(root: Path) -> dict[str, Chapter]:
    """The notebooks of `_toc.yml`, in its order."""
    toc = root / "_toc.yml"
    try:
        pages = _pages(yaml.safe_load(toc.read_bytes()))
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise UserError(f"{toc} is not a table of contents: {error}") from error
    files = [root / f"{page.removesuffix('.ipynb')}.ipynb" for page in pages]
    chapters = {file.stem: Chapter(file) for file in files if file.exists()}
    if not any("study" in chapter.defaults for chapter in chapters.values()):
        raise UserError(
            f"{toc} is another book's: none of its notebooks takes a `study`. Work outside {root}."
        )
    return chapters


def copy_book(folder: Path) -> None:
    """Copies the shipped chapters and prose. It never replaces a file that differs, which may be an edit."""
    files = [
        SHIPPED_BOOK / "_config.yml",
        *SHIPPED_BOOK.glob("notebooks/*.ipynb"),
        *SHIPPED_BOOK.glob("book/**/*"),
    ]
    files.append(SHIPPED_BOOK / "_toc.yml")  # last, as it is what makes a folder a book
    copies = {
        folder / file.relative_to(SHIPPED_BOOK): file.read_bytes()
        for file in files
        if file.is_file() and file.parent.name != ".ipynb_checkpoints"
    }
    for path, content in copies.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise UserError(
                f"{path} exists, and differs from the shipped one. Nothing was copied: choose another DIR."
            )
    for path, content in copies.items():
        write_atomically(path, content)


def read_notebook(path: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except ValueError as error:
        raise UserError(f"{path} is not a readable notebook: {error}") from error


def _pages(entry: dict[str, Any]) -> list[str]:
    children = [child for kind in ("parts", "chapters", "sections") for child in entry.get(kind, [])]
    return ([entry["file"]] if "file" in entry else []) + [
        page for child in children for page in _pages(child)
    ]
