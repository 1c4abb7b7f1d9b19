"""A study's figures as PDF and its tables as CSV, for use elsewhere."""

import io
from base64 import b64decode
from collections.abc import Iterable
from pathlib import Path

from nbformat import NotebookNode

from repeng_nb.book.page import marked_outputs
from repeng_nb.pages.figures import PDF
from repeng_nb.pages.prose import file_stem
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter
from repeng_nb.tables import write_csv


def take_out_pdfs(page: NotebookNode, chapter: str, folder: Path) -> None:
    """Move each figure's PDF from an executed chapter into a file, which is named after its title."""
    folder.mkdir(parents=True, exist_ok=True)
    pictures = [
        output for cell in page.cells for output in cell.get("outputs", []) if PDF in output.get("data", {})
    ]
    captions = [caption for _, caption in marked_outputs(page, "title")]
    for number, (picture, caption) in enumerate(zip(pictures, captions, strict=True), 1):
        name = f"{chapter}-{number}-{file_stem(caption.metadata.repeng_nb.title)}.pdf"
        (folder / name).write_bytes(b64decode(picture.data.pop(PDF)))


def write_tables(study: Study, chapters: Iterable[Chapter], folder: Path) -> None:
    """Write each current measurement as CSV. `rows` has the datasets' texts, and is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (
        name for chapter in chapters for name in chapter.tables if name != "rows" and study.has(name)
    ):
        write_csv(study.table(name), text := io.StringIO())
        (folder / f"{name}.csv").write_bytes(text.getvalue().encode())
