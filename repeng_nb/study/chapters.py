"""The book's source: where it is, which chapters it has, and what each takes and needs."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from repeng_nb.errors import UserError, unknown
from repeng_nb.paths import SHIPPED_BOOK, nearest_book
from repeng_nb.storage import hash_text, stamp, write_atomically
from repeng_nb.study.source_code import definitions_in

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MEASUREMENT = re.compile(r"^ *@(?:\w+\.)?measurement\b.*?^ *def (\w+)", re.M | re.S)
_REQUIREMENT = re.compile(
    r"""\b(?:introduce\(\s*study|study\.require\(|study\.table\()((?:[\s,]*["']\w+["'])*)"""
)
_OPTIONAL = re.compile(r"""\bstudy\.optional_table\(\s*["'](\w+)""")
_MODEL_WORK = re.compile(r"\b(?:open_\w*model|extract_activations|extracted|prompt_scores|ChatModel)\(")


@dataclass(frozen=True)
class Chapter:
    """A chapter's notebook. The tables that it makes and needs are read from its code, and written nowhere else."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def notebook(self) -> "NotebookNode":
        return read_notebook(self.path)

    @property
    def title(self) -> str:
        return self.notebook.cells[0].source.splitlines()[0].lstrip("# ")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Its parameters' defaults. papermill's own inspector misses some forms of assignment, so the cell is run."""
        values: dict[str, Any] = {}
        try:
            exec("\n".join(source for source, tags in self._cells if "parameters" in tags), {}, values)
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"The parameters cell of {self.path} fails: {error!r}.") from error
        return values

    @cached_property
    def tables(self) -> list[str]:
        """The names of the tables that it measures."""
        names = [name for source, _ in self._cells for name in _MEASUREMENT.findall(source)]
        return ["rows"] * any("record_parameters(" in source for source, _ in self._cells) + names

    @cached_property
    def needs(self) -> list[str]:
        """The tables of other chapters that it asks for by name."""
        code = "\n".join(source for source, _ in self._cells)
        names = ["extraction"] * ("introduce(" in code) + re.findall(
            r"\w+", " ".join(_REQUIREMENT.findall(code))
        )
        return [name for name in dict.fromkeys(names) if name not in self.tables]

    @cached_property
    def reads(self) -> list[str]:
        """Its `needs`, and the tables of other chapters that it shows if they are there."""
        optional = [name for source, _ in self._cells for name in _OPTIONAL.findall(source)]
        return [name for name in dict.fromkeys(self.needs + optional) if name not in self.tables]

    @cached_property
    def may_load_a_model(self) -> bool:
        return any(_MODEL_WORK.search(source) for source, _ in self._cells)

    @property
    def is_as_shipped(self) -> bool:
        """Whether its code is unedited. Only then is it certain that the code shows all that it needs and loads."""
        shipped = chapters_of(SHIPPED_BOOK).get(self.name)
        return shipped is not None and shipped._cells == self._cells

    @cached_property
    def definitions(self) -> set[str]:
        """A digest of each function in it."""
        return {hash_text(text) for source, _ in self._cells for text in definitions_in(source)}

    @cached_property
    def _cells(self) -> list[tuple[str, list[str]]]:
        """The source and tags of each code cell. nbformat is too slow to import in every kernel."""
        try:
            cells = [
                cell for cell in json.loads(self.path.read_bytes())["cells"] if cell["cell_type"] == "code"
            ]
            return [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in cells]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.path} is not a readable notebook: {error}") from error


def book_root() -> Path:
    return nearest_book() or SHIPPED_BOOK


def chapters_of(root: Path) -> dict[str, Chapter]:
    """Return the chapters that `_toc.yml` lists, by name and in its order."""
    toc = root / "_toc.yml"
    files = [root / f"{page.removesuffix('.ipynb')}.ipynb" for page in _pages(_contents(toc, stamp(toc)))]
    chapters = {file.stem: _chapter(file, stamp(file)) for file in files if file.exists()}
    if not any("study" in chapter.defaults for chapter in chapters.values()):
        raise UserError(
            f"{toc} is another book's: none of its notebooks takes a `study`. Work outside {root}."
        )
    return chapters


def appendices_of(root: Path) -> list[str]:
    """Name the chapters in the part of `_toc.yml` whose caption is "Appendices"."""
    toc = root / "_toc.yml"
    parts = [
        part for part in _contents(toc, stamp(toc)).get("parts", []) if part.get("caption") == "Appendices"
    ]
    return [Path(page).stem for part in parts for page in _pages(part)]


def chapter_making(table: str) -> Chapter | None:
    return maker_of(table, _readable_book().values())


def chapter_named(name: str) -> Chapter:
    book = chapters_of(SHIPPED_BOOK) | _readable_book()
    if name not in book:
        raise UserError(f"{unknown('chapter', name, book)} List a chapter of your own in `_toc.yml`.")
    return book[name]


def in_order(chapters: Iterable[Chapter]) -> list[Chapter]:
    """Sort chapters so that each comes after those whose tables it needs, and otherwise keep their order."""
    waiting, ordered = list(dict.fromkeys(chapters)), []
    while waiting:
        ready = (chapter for chapter in waiting if not any(maker_of(need, waiting) for need in chapter.needs))
        ordered.append(next(ready, waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def copy_book(folder: Path) -> None:
    """Copy the shipped chapters and prose. Never replace a file that differs, which may be an edit."""
    files = [
        SHIPPED_BOOK / "_config.yml",
        SHIPPED_BOOK / "CITATION.cff",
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


def read_notebook(path: Path) -> "NotebookNode":
    import nbformat

    try:
        return nbformat.read(path, as_version=4)
    except ValueError as error:
        raise UserError(f"{path} is not a readable notebook: {error}") from error


def _readable_book() -> dict[str, Chapter]:
    """Return the nearest book's chapters if they can be read, else the shipped ones."""
    try:
        return chapters_of(book_root())
    except UserError:
        return chapters_of(SHIPPED_BOOK)


def maker_of(table: str, chapters: Iterable[Chapter]) -> Chapter | None:
    return next((chapter for chapter in chapters if table in chapter.tables), None)


@lru_cache(maxsize=256)
def _chapter(path: Path, _stamp: object) -> Chapter:
    return Chapter(path)


@lru_cache(maxsize=8)
def _contents(toc: Path, _stamp: object) -> dict[str, Any]:
    try:
        contents = yaml.safe_load(toc.read_bytes())
        _pages(contents)
        return contents
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise UserError(f"{toc} is not a table of contents: {error}") from error


def _pages(entry: dict[str, Any]) -> list[str]:
    children = [child for kind in ("parts", "chapters", "sections") for child in entry.get(kind, [])]
    return ([entry["file"]] if "file" in entry else []) + [
        page for child in children for page in _pages(child)
    ]
