"""The parts of the prose pages that are written at each build, from the chapters and the study."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat

from repeng_nb.book.page import marked_outputs
from repeng_nb.book.terms import with_terms_linked
from repeng_nb.pages.provenance import describe_study
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, chapter_making
from repeng_nb.study.published import shown_by

_ZIPPED_FROM = 100_000  # bytes


def write_generated(
    study: Study, pages: dict[Chapter, nbformat.NotebookNode], citation: str, tables: Path, folder: Path
) -> None:
    """Fill the folder whose files the prose includes. `tables` holds the study's tables as CSV."""
    folder.mkdir(exist_ok=True)
    parts = {
        "study": f"The chapters here were run on {describe_study(study)}." if study.key("extraction") else "",
        "answers": _table_of_answers(study, pages),
        "citation": citation,
        "parameters": "\n\n".join(map(_parameters, pages)),
        "downloads": "\n".join(_downloads(list(pages), tables, folder)),
    }
    for name, text in parts.items():
        (folder / f"{name}.md").write_text(text + "\n", encoding="utf-8")


def _table_of_answers(study: Study, pages: dict[Chapter, nbformat.NotebookNode]) -> str:
    """List what the chapters gave to `pages.answer`, each after its question as a link."""
    lines = []
    for chapter, page in pages.items():
        shown = shown_by(chapter, study)
        whose = f"**On {Path(shown.manifest['model']['name']).name}:** " if shown != study else ""
        for _, output in marked_outputs(page, "question"):
            found = output.metadata.repeng_nb
            answer = " ".join(found.answer.split()).replace("|", r"\|")
            lines.append(f"| [{found.question}](/notebooks/{chapter.path.name}) | {whose}{answer} |")
    if not lines:
        return "None of them has an answer yet."
    return with_terms_linked("\n".join(["| question | answer |", "|---|---|", *lines]))


def _parameters(chapter: Chapter) -> str:
    cells = [cell.source for cell in chapter.notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    meanings = dict(re.findall(r"^(\w+)\b.*?  # (.*)$", "\n".join(cells), re.MULTILINE))
    earlier = dict.fromkeys(f"`{maker.name}`" for maker in map(chapter_making, chapter.needs) if maker)
    rows = [
        f"| `{name}` | `{value!r}` | {meanings.get(name, '')} |"
        for name, value in chapter.defaults.items()
        if name != "study"
    ]
    needs = ", ".join(earlier) or "no other chapter"
    heading = f"**[`{chapter.name}`](/notebooks/{chapter.path.name})** needs {needs}.\n"
    return "\n".join([heading, "| parameter | default | meaning |", "|---|---|---|", *rows])


def _downloads(chapters: list[Chapter], tables: Path, folder: Path) -> Iterator[str]:
    """Yield each chapter's links to its tables."""
    for chapter in chapters:
        files = [path for name in chapter.tables if (path := tables / f"{name}.csv").exists()]
        links = [f"{{download}}`{path.stem} </book/generated/{_offered(path, folder)}>`" for path in files]
        if links:
            yield f"- [{chapter.name}](/notebooks/{chapter.path.name}): {', '.join(links)}"


def _offered(table: Path, folder: Path) -> str:
    """Copy a table into the folder, zipped if it is large, and give its name there."""
    if table.stat().st_size < _ZIPPED_FROM:
        return Path(shutil.copy(table, folder)).name
    with ZipFile(folder / f"{table.stem}.zip", "w", ZIP_DEFLATED) as archive:
        archive.write(table, table.name)
    return f"{table.stem}.zip"
