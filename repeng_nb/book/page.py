"""Turns an executed chapter into the page that a reader sees."""

import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

_PARAMETERS = "## Parameters"


def lay_out(page: NotebookNode) -> None:
    """Puts the answer first, and leaves out what papermill added or what tells of this machine."""
    given = page.metadata.pop("papermill", {}).get("parameters", {})
    page.metadata.pop("widgets", None)
    for cell in page.cells:
        cell.metadata.pop("papermill", None)
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = _as_given(cell.source, given)
        if cell.cell_type == "code":
            _tidy_outputs(cell)
    _answer_first(page)


def _as_given(source: str, given: dict[str, Any]) -> str:
    """The parameters cell with the values that were used. Of a path, only its last part."""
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


def _tidy_outputs(cell: NotebookNode) -> None:
    """Drops progress bars, and moves a figure's alt text to where Jupyter Book looks for it."""
    cell.outputs = [
        output
        for output in cell.outputs
        if output.get("name") != "stderr"
        and "application/vnd.jupyter.widget-view+json" not in output.get("data", {})
    ]
    for output in cell.outputs:
        if alt := output.get("metadata", {}).pop("image/png", {}).get("alt"):
            cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}


def _answer_first(page: NotebookNode) -> None:
    """Repeats what `pages.answer` showed between the chapter's question and its parameters."""
    answers = [
        output.data["text/markdown"]
        for cell in page.cells
        for output in cell.get("outputs", [])
        if "question" in output.get("metadata", {}).get("repeng_nb", {})
    ]
    opening = page.cells[0]
    if answers and opening.source.rstrip().endswith(_PARAMETERS):
        opening.source = opening.source.rstrip().removesuffix(_PARAMETERS)
        page.cells.insert(1, new_markdown_cell("\n\n".join([*answers, _PARAMETERS])))
