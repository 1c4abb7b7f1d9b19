"""Turning an executed chapter into the page that a reader sees."""

import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from repeng_nb.book.terms import with_terms_linked

_AFTER_THE_ANSWER = re.compile(r"^(?=\*\*The main limit\.\*\*|## Parameters$)", re.MULTILINE)
_SOURCE = "> **This page's results**"
_DOWNLOAD = '<a class="csv" download="'
_PICTURES = {"image/svg+xml", "image/png"}
_REPEATED = "repeated-at-the-top"
_OF_A_LIVE_RUN = {"application/vnd.jupyter.widget-view+json", "application/javascript"}


def lay_out(page: NotebookNode, chapter: str, figure_numbers: Iterator[int]) -> NotebookNode:
    """Put the answer first, and leave out what papermill added or what tells of this machine.

    Return the notebook that readers download, which has the outputs and still runs.
    """
    given = page.metadata.pop("papermill", {}).get("parameters", {})
    page.metadata.pop("widgets", None)
    page.metadata.get("repeng_nb", {}).pop("read", None)
    for cell in page.cells:
        cell.metadata.pop("papermill", None)
        if cell.cell_type == "code":
            _tidy_outputs(cell, chapter)
    download = deepcopy(page)
    _set_parameters(
        download, {name: value for name, value in given.items() if _without_folders(value) == value}
    )
    _set_parameters(page, given)
    _answer_first(page)
    _number_figures(page, figure_numbers)
    return download


def _set_parameters(page: NotebookNode, given: dict[str, Any]) -> None:
    for cell in page.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = _as_given(cell.source, given)


def _as_given(source: str, given: dict[str, Any]) -> str:
    """Rewrite the parameters cell with the values that were used. A path keeps only its last part."""
    lines = source.splitlines()
    for name, value in given.items():
        setting = f"{name} = {_without_folders(value)!r}"
        found = [re.fullmatch(rf"{re.escape(name)} = .*?(  # .*)", line) for line in lines]
        if any(found):
            lines = [setting + match[1] if match else line for line, match in zip(lines, found, strict=True)]
        else:
            lines.append(setting)
    return "\n".join(lines)


def _without_folders(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_folders, value))
    if isinstance(value, str):
        return ",".join(
            f"…/{Path(part).name}" if Path(part).is_absolute() else part for part in value.split(",")
        )
    return value


def marked_outputs(page: NotebookNode, mark: str) -> list[tuple[NotebookNode, NotebookNode]]:
    """List each answer (`question`) or caption (`figure`) that `pages` showed, as (cell, output)."""
    return [
        (cell, output)
        for cell in page.cells
        for output in cell.get("outputs", [])
        if mark in output.get("metadata", {}).get("repeng_nb", {})
    ]


def _main_figure(page: NotebookNode) -> NotebookNode | None:
    """Make a cell of the page's main figure and its caption, or return None if it has none."""
    for cell, caption in marked_outputs(page, "figure"):
        if caption.metadata.repeng_nb.figure == "main":
            picture = [output for output in cell.outputs if _PICTURES & output.get("data", {}).keys()]
            metadata = {"tags": ["remove-input", _REPEATED], "mystnb": cell.metadata.get("mystnb", {})}
            # A cell with no source would be left out of the page.
            return new_code_cell(
                "# the main figure", outputs=[*picture, deepcopy(caption)], metadata=metadata
            )
    return None


def _tidy_outputs(cell: NotebookNode, chapter: str) -> None:
    """Drop progress bars, name downloads, and move a figure's alt text to where Jupyter Book looks for it."""
    cell.outputs = [
        output
        for output in cell.outputs
        if output.get("name") != "stderr" and not _OF_A_LIVE_RUN & output.get("data", {}).keys()
    ]
    for output in cell.outputs:
        for kind in _PICTURES:
            if alt := output.get("metadata", {}).pop(kind, {}).get("alt"):
                cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}
        if html := output.get("data", {}).get("text/html"):
            output.data["text/html"] = html.replace(_DOWNLOAD, f"{_DOWNLOAD}{chapter}-")


def _number_figures(page: NotebookNode, numbers: Iterator[int]) -> None:
    for cell, caption in marked_outputs(page, "figure"):
        label = "The main figure" if _REPEATED in cell.metadata.get("tags", []) else f"Figure {next(numbers)}"
        caption.data["text/html"] = caption.data["text/html"].replace(">", f"><b>{label}.</b> ", 1)
        if caption.metadata.repeng_nb.has_cells:  # whose numbers a phone must not shrink
            cell.metadata["mystnb"]["image"]["classes"] = "heatmap"


def _answer_first(page: NotebookNode) -> None:
    """Repeat the answers, what they are for, and the main figure between the chapter's question and its limit."""
    question, *rest = _AFTER_THE_ANSWER.split(page.cells[0].source, maxsplit=1)
    answers = [output.data["text/markdown"] for _, output in marked_outputs(page, "question")]
    if not rest:
        return
    for cell in page.cells:
        for output in cell.get("outputs", []):
            if (text := output.get("data", {}).get("text/markdown", "")).startswith(_SOURCE):
                answers.append(re.sub(r"^> ?", "", text, flags=re.MULTILINE))
                cell.outputs = [other for other in cell.outputs if other is not output]
    opening = new_markdown_cell(with_terms_linked("\n\n".join([question, *answers])))
    page.cells[:1] = filter(None, [opening, _main_figure(page), new_markdown_cell(rest[0])])
