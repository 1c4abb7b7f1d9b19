"""Building a study's executed chapters and the book's prose into HTML."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

import nbformat
import yaml
from nbformat.v4 import new_markdown_cell, new_notebook

from repeng_nb.book.citation import as_reference, read_citation, with_repository
from repeng_nb.book.executed import executed_path, read_executed, recorded_inputs, why_out_of_date
from repeng_nb.book.explorer import write_explorer_data
from repeng_nb.book.for_papers import replace_exported, take_out_pdfs, write_tables
from repeng_nb.book.generated import write_generated
from repeng_nb.book.page import lay_out
from repeng_nb.book.search import add_excerpts
from repeng_nb.book.slimming import slim
from repeng_nb.errors import UserError
from repeng_nb.storage import writing
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, appendices_of, chapters_of
from repeng_nb.study.freshness import what_changed
from repeng_nb.study.published import shown_by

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
    """Write `STUDY/html` and `STUDY/export`, and return the path of the front page."""
    chapters = chapters_of(root).values()
    if not any(executed_path(study, chapter).exists() for chapter in chapters):
        raise UserError(
            f"No chapter has been run in {study.path}. Start with `repeng-nb run --study {study.path}`."
        )
    stage, html = study.path / ".stage", study.path / "html"
    if any(html.glob("*")) and not (html / "book" / "index.html").exists():
        raise UserError(
            f"{html} holds files that no build wrote, and would be replaced. Move it, and build again."
        )
    with study.lock("run"), writing(stage), _jupyter_book(stage) as build:
        shutil.rmtree(stage, ignore_errors=True)
        downloads = _stage(study, root, stage)
        build()
        built = stage / "_build" / "html"
        slim(built)
        add_excerpts(built)
        for name, notebook in downloads.items():
            for path in built.glob(f"_sources/**/{name}"):
                nbformat.write(notebook, path)
        replace_exported(stage / "export", study.path / "export")
        shutil.rmtree(html, ignore_errors=True)
        built.rename(html)
        shutil.rmtree(stage)
    return html / "index.html"


def _stage(study: Study, root: Path, stage: Path) -> dict[str, nbformat.NotebookNode]:
    """Write all that Jupyter Book reads, and the figures and tables. Return the notebooks to download, by name."""
    figure_numbers, appendices, citation = count(1), appendices_of(root), read_citation(root)
    pages, downloads = {}, {}
    for chapter in chapters_of(root).values():
        if page := _executed(study, chapter):
            changed = what_changed(study, recorded_inputs(page))
            shown = shown_by(chapter, study)  # its files must not pass for this study's
            prefix = chapter.name if shown == study else f"{chapter.name}-on-{shown.path.name}"
            take_out_pdfs(page, prefix, stage / "export" / "figures")
            downloads[chapter.path.name] = lay_out(page, prefix, figure_numbers)
            page.cells[1:1] = [new_markdown_cell(f"> ⚠ {changed}")] if changed else []
        else:
            page, downloads[chapter.path.name] = (
                _not_run(chapter, chapter.name in appendices),
                chapter.notebook,
            )
        pages[chapter], path = page, stage / chapter.path.relative_to(root)
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(page, path)
    shutil.copytree(root / "book", stage / "book")
    shutil.copyfile(root / "_toc.yml", stage / "_toc.yml")
    config = with_repository(yaml.safe_load((root / "_config.yml").read_bytes()), citation)
    (stage / "_config.yml").write_text(yaml.safe_dump(config))
    write_tables(study, pages, tables := stage / "export" / "tables")
    write_generated(study, pages, as_reference(citation), tables, stage / "book" / "generated")
    write_explorer_data(study, stage / "book" / "static")
    return downloads


def _executed(study: Study, chapter: Chapter) -> nbformat.NotebookNode | None:
    if fault := why_out_of_date(study, chapter):
        raise UserError(
            f"{fault} Run it again: `repeng-nb run {chapter.name} --study {study.path}`. "
            "Or add --update, which runs all such chapters and then builds."
        )
    return read_executed(study, chapter)


def _not_run(chapter: Chapter, is_appendix: bool) -> nbformat.NotebookNode:
    note = f"This chapter has not been run on this study. To add it: `repeng-nb run {chapter.name} --study STUDY`."
    return new_notebook(
        cells=[new_markdown_cell(f"# {chapter.title}\n\n{note}{_OF_AN_APPENDIX * is_appendix}")]
    )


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
