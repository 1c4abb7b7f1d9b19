"""The parts of the prose pages that are written at each build, from the chapters and the study."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
import pandas as pd

from repeng_nb.book.chapters import Chapter, chapter_making
from repeng_nb.pages.provenance import describe_study
from repeng_nb.study import Study
from repeng_nb.tables import write_csv


def write_generated(study: Study, pages: dict[Chapter, nbformat.NotebookNode], book: Path) -> None:
    """Fills `book/generated`, whose files the prose includes, and writes the explorer's data."""
    folder = book / "generated"
    folder.mkdir(exist_ok=True)
    headline = {c: page for name in ("audit", "headline") for c, page in pages.items() if c.name == name}
    others = {chapter: page for chapter, page in pages.items() if chapter not in headline}
    parts = {
        "study": f"These results are for {describe_study(study)}." if study.key("extraction") else "",
        "headline": "\n\n".join(_answers(headline))
        or "The `headline` chapter has not been run on this study.",
        "answers": "\n".join(f"- {line}" for line in _answers(others)) or "Their chapters have not been run.",
        "parameters": "\n\n".join(map(_parameters, pages)),
        "downloads": "\n".join(_downloads(study, list(pages), folder)),
    }
    for name, text in parts.items():
        (folder / f"{name}.md").write_text(text + "\n", encoding="utf-8")
    (book / "static").mkdir(exist_ok=True)
    (book / "static" / "explorer-data.js").write_text(f"const STUDY = {json.dumps(_explorer_data(study))};\n")


def _answers(pages: dict[Chapter, nbformat.NotebookNode]) -> Iterator[str]:
    """What the chapters gave to `pages.answer`."""
    for chapter, page in pages.items():
        for output in (output for cell in page.cells for output in cell.get("outputs", [])):
            if found := output.get("metadata", {}).get("repeng_nb"):
                yield f"**[{found['question']}](/notebooks/{chapter.path.name})** {found['answer']}"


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
    """Writes each current measurement as CSV. The rows, which hold the datasets' texts, are not one."""
    for chapter in chapters:
        names = [name for name in chapter.tables if name != "rows" and study.key(name)]
        for name in names:
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                write_csv(study.table(name), file)
        if names:
            links = ", ".join(f"{{download}}`{name} </book/generated/{name}.csv>`" for name in names)
            yield f"- [{chapter.name}](/notebooks/{chapter.path.name}): {links}"


def _explorer_data(study: Study) -> dict[str, object] | None:
    """Each matrix is a list of rows of (accuracy, low, high) in thousandths, under "algorithm/layer/protocol"."""
    if not (study.key("evaluations") and study.key("chance")):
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
