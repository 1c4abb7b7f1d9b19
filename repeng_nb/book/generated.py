"""The parts of the prose pages that are written at each build, from the chapters and the study."""

import io
import json
import re
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
import pandas as pd

from repeng_nb.book.page import main_figure, marked_outputs
from repeng_nb.book.terms import with_terms_linked
from repeng_nb.pages.prose import code
from repeng_nb.pages.provenance import describe_study
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, chapter_making
from repeng_nb.tables import write_csv

# The last answer of each stands at the top of the front page.
ON_TOP = ["evaluate", "transfer", "truthfulqa", "asking", "monitor", "lies"]
_ZIPPED_FROM = 100_000  # bytes


def write_generated(study: Study, pages: dict[Chapter, nbformat.NotebookNode], book: Path) -> None:
    """Fill `book/generated`, whose files the prose includes, and write the explorer's data."""
    folder = book / "generated"
    folder.mkdir(exist_ok=True)
    parts = {
        "study": f"These results are for {describe_study(study)}." if study.key("extraction") else "",
        "model": f"On {code(study.manifest['model']['name'])}:" if study.key("extraction") else "",
        "headline": _verdicts(pages),
        "figure": _front_figure(pages, folder),
        "answers": _table_of_answers(pages),
        "parameters": "\n\n".join(map(_parameters, pages)),
        "downloads": "\n".join(_downloads(study, list(pages), folder)),
    }
    for name, text in parts.items():
        (folder / f"{name}.md").write_text(text + "\n", encoding="utf-8")
    (book / "static").mkdir(exist_ok=True)
    (book / "static" / "explorer-data.js").write_text(
        f"const STUDY = {json.dumps(_explorer_data(study), separators=(',', ':'))};\n"
    )


def _answers(pages: dict[Chapter, nbformat.NotebookNode], on_top: bool) -> list[tuple[str, dict[str, str]]]:
    """List what the chapters gave to `pages.answer`, each after its question as a link."""
    answers = []
    for chapter, page in pages.items():
        found = [output.metadata.repeng_nb for _, output in marked_outputs(page, "question")]
        top, others = (found[-1:], found[:-1]) if chapter.name in ON_TOP else ([], found)
        answers += [
            (f"[{each.question}](/notebooks/{chapter.path.name})", each)
            for each in (top if on_top else others)
        ]
    return answers


def _verdicts(pages: dict[Chapter, nbformat.NotebookNode]) -> str:
    lines = [f"- **{question}** {found['answer']}" for question, found in _answers(pages, on_top=True)]
    lines += [
        f"- **[{chapter.title}](/notebooks/{chapter.path.name})** This study has no answer."
        for chapter, page in pages.items()
        if chapter.name in ON_TOP and not marked_outputs(page, "question")
    ]
    return with_terms_linked("\n".join(lines))


def _table_of_answers(pages: dict[Chapter, nbformat.NotebookNode]) -> str:
    answers = _answers(pages, on_top=False)
    rows = [[question, " ".join(found["answer"].split()).replace("|", r"\|")] for question, found in answers]
    lines = ["| question | answer |", "|---|---|", *(f"| {' | '.join(row)} |" for row in rows)]
    more = [found.get("more", "") for _, found in answers]
    return with_terms_linked("\n".join([*lines, *more])) if rows else "Their chapters have not been run."


def _front_figure(pages: dict[Chapter, nbformat.NotebookNode], folder: Path) -> str:
    """Save the `evaluate` chapter's main figure, and return the Markdown that shows it."""
    cell = next((main_figure(page) for chapter, page in pages.items() if chapter.name == "evaluate"), None)
    if not cell:
        return ""
    (picture, caption), alt = cell.outputs, cell.metadata["mystnb"]["image"]["alt"]
    (folder / "front.png").write_bytes(b64decode(picture.data["image/png"]))
    return f"![{alt}](/book/generated/front.png)\n\n{caption.data['text/html']}"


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
    heading = f"## `{chapter.name}`\n\n[The chapter](/notebooks/{chapter.path.name}) needs {needs}.\n"
    return "\n".join([heading, "| parameter | default | meaning |", "|---|---|---|", *rows])


def _downloads(study: Study, chapters: list[Chapter], folder: Path) -> Iterator[str]:
    """Write each current measurement as CSV, and yield each chapter's links. `rows` has the texts and is left out."""
    for chapter in chapters:
        names = [name for name in chapter.tables if name != "rows" and study.has(name)]
        files = {name: _write_download(study.table(name), folder / f"{name}.csv") for name in names}
        if files:
            links = ", ".join(
                f"{{download}}`{name} </book/generated/{file.name}>`" for name, file in files.items()
            )
            yield f"- [{chapter.name}](/notebooks/{chapter.path.name}): {links}"


def _write_download(table: pd.DataFrame, path: Path) -> Path:
    write_csv(table, text := io.StringIO())
    if len(content := text.getvalue().encode()) < _ZIPPED_FROM:
        path.write_bytes(content)
        return path
    with ZipFile(path.with_suffix(".zip"), "w", ZIP_DEFLATED) as archive:
        archive.writestr(path.name, content)
    return path.with_suffix(".zip")


def _explorer_data(study: Study) -> dict[str, object] | None:
    """Build the explorer's data: by "algorithm/layer/protocol", rows of (accuracy, low, high) in thousandths."""
    if not (study.has("evaluations") and study.has("chance")):
        return None
    test = study.table("evaluations").query("split == 'test'")
    trained, tested = list(study.datasets().index), list(test.eval_dataset.unique())
    cells = pd.MultiIndex.from_product([trained, tested])
    matrices = {}
    for choice, table in test.groupby(["algorithm", "layer", "protocol"], sort=False):
        values = table.set_index(["train_dataset", "eval_dataset"])[["accuracy", "low", "high"]].reindex(
            cells
        )
        whole = (values * 1000).round().fillna(-1).to_numpy(int).reshape(len(trained), len(tested), 3)
        matrices["/".join(map(str, choice))] = [row.tolist() if row.max() >= 0 else None for row in whole]
    return {
        "choices": {name: test[name].unique().tolist() for name in ("algorithm", "layer", "protocol")},
        "trained": trained,
        "tested": tested,
        "n": test.groupby("eval_dataset").n.first().to_dict(),
        "chance": study.table("chance").set_index("eval_dataset").estimate.to_dict(),
        "matrices": matrices,
    }
