"""Building a study's executed chapters and the book's prose into HTML."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from repeng_nb.book.executed import executed_path, read_executed, recorded_inputs, why_out_of_date
from repeng_nb.book.generated import write_generated
from repeng_nb.book.page import lay_out
from repeng_nb.book.slimming import slim
from repeng_nb.errors import UserError
from repeng_nb.storage import writing
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, appendices_of, chapters_of
from repeng_nb.study.freshness import what_changed

_OF_AN_APPENDIX = (
    " For all the appendices, give `run` the flag `--appendices`, or use `make book APPENDICES=yes`."
)
# It imports what it and the reference need while the pages are staged, and then waits for a line.
_BUILDER = """
import gc; gc.set_threshold(200_000)
from jupyter_book.cli.main import main
import jupyter_book.sphinx, myst_nb.sphinx_ext, repeng_nb.pages
input()
main()
"""


def build_book(study: Study, root: Path) -> Path:
    """Write `STUDY/html` and return the path of its front page."""
    chapters = chapters_of(root).values()
    if not any(executed_path(study, chapter).exists() for chapter in chapters):
        raise UserError(
            f"No chapter has been run in {study.path}. Start with `repeng-nb run --study {study.path}`."
        )
    stage, html = study.path / ".stage", study.path / "html"
    with study.lock("run"), writing(stage), _jupyter_book(stage) as build:
        figure_numbers, appendices = count(1), appendices_of(root)
        pages = {
            chapter: _page(study, chapter, chapter.name in appendices, figure_numbers) for chapter in chapters
        }
        shutil.rmtree(stage, ignore_errors=True)
        shutil.copytree(root / "book", stage / "book")
        for name in ("_config.yml", "_toc.yml"):
            shutil.copyfile(root / name, stage / name)
        write_generated(study, pages, stage / "book")
        for chapter, page in pages.items():
            path = stage / chapter.path.relative_to(root)
            path.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(page, path)
        build()
        slim(stage / "_build" / "html", chapters)
        shutil.rmtree(html, ignore_errors=True)
        (stage / "_build" / "html").rename(html)
        shutil.rmtree(stage)
    return html / "index.html"


def _page(
    study: Study, chapter: Chapter, is_appendix: bool, figure_numbers: Iterator[int]
) -> nbformat.NotebookNode:
    if fault := why_out_of_date(study, chapter):
        raise UserError(
            f"{fault} Run it again: `repeng-nb run {chapter.name} --study {study.path}`. "
            "Or add --update, which runs all such chapters and then builds."
        )
    if not (page := read_executed(study, chapter)):
        note = f"This chapter has not been run on this study. To add it: `repeng-nb run {chapter.name} --study STUDY`."
        note += _OF_AN_APPENDIX if is_appendix else ""
        return new_notebook(cells=[new_markdown_cell(f"# {chapter.title}\n\n{note}")])
    lay_out(page, chapter.name, figure_numbers)
    if message := what_changed(study, recorded_inputs(page)):
        page.cells.insert(1, new_markdown_cell(f"> ⚠ {message}"))
    return page


@contextmanager
def _jupyter_book(stage: Path) -> Iterator[Callable[[], None]]:
    def build() -> None:
        errors = process.communicate("\n")[1]
        if process.returncode:
            raise UserError(
                f"Jupyter Book could not build the pages:\n{errors.split('Traceback')[0].strip()}"
            )

    command = [sys.executable, "-c", _BUILDER, "build", str(stage), "-W", "--keep-going", "-q"]
    with Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE, text=True) as process:
        try:
            yield build
        finally:
            process.kill()
