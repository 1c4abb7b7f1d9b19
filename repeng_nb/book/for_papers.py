"""A study's figures as PDF and its tables as CSV, for use elsewhere."""

import io
import json
from base64 import b64decode
from collections.abc import Iterable
from pathlib import Path

from nbformat import NotebookNode

from repeng_nb.book.page import marked_outputs
from repeng_nb.errors import UserError
from repeng_nb.pages.figures import PDF
from repeng_nb.pages.prose import file_stem
from repeng_nb.storage import file_digest, write_atomically, write_json
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter
from repeng_nb.study.published import PRIVATE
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
    """Write each current measurement as CSV, but for those that hold the datasets' texts."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (name for chapter in chapters for name in chapter.tables):
        if name not in PRIVATE and study.has(name):
            write_csv(study.table(name), text := io.StringIO())
            (folder / f"{name}.csv").write_bytes(text.getvalue().encode())


def replace_exported(staged: Path, folder: Path) -> None:
    """Replace what the last build wrote in `folder`. People work there, so a file that they added or edited stays."""
    listing = folder / ".written.json"
    earlier = json.loads(listing.read_bytes()) if listing.exists() else {}
    present, new = _digests(folder), _digests(staged)
    theirs = {name for name, digest in present.items() if digest not in (earlier.get(name), new.get(name))}
    if in_the_way := theirs & new.keys():
        raise UserError(
            f"{folder / min(in_the_way)} is not as the last build wrote it, and would be replaced. "
            "Move or delete it, and build again."
        )
    for name in present.keys() - theirs - new.keys():
        (folder / name).unlink()
    for name in new:
        write_atomically(folder / name, (staged / name).read_bytes())
    write_json(listing, new)


def _digests(folder: Path) -> dict[str, str]:
    files = [path for path in folder.glob("*/*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}
