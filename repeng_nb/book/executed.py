"""A study's executed chapters: whether each is out of date, and the parameters that it last ran with."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repeng_nb.storage import digest, hash_text
from repeng_nb.study import Study, freshness
from repeng_nb.study.chapters import Chapter, read_notebook
from repeng_nb.study.opening import measured_with
from repeng_nb.study.tables import UNREPEATABLE, Record

if TYPE_CHECKING:
    from nbformat import NotebookNode


def executed_path(study: Study, chapter: Chapter) -> Path:
    return study.path / "notebooks" / chapter.path.name


def read_executed(study: Study, chapter: Chapter) -> "NotebookNode | None":
    """Read an executed chapter without the cell that papermill added, or return None if it has not run."""
    if not executed_path(study, chapter).exists():
        return None
    page = read_notebook(executed_path(study, chapter))
    page.cells = [cell for cell in page.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    return page


def current_inputs(study: Study, chapter: Chapter) -> dict[str, str | None]:
    """Give the keys of the tables that a chapter's page rests on."""
    return {table: study.key(table) for table in chapter.reads + chapter.tables}


def recorded_inputs(page: "NotebookNode") -> dict[str, str | None]:
    return page.metadata.get("repeng_nb", {}).get("inputs", {})


def request_key(study: Study, chapter: Chapter, parameters: dict[str, Any]) -> str:
    """Give a digest of what a run is asked for: the notebook, its parameters, and the study's place."""
    return digest(hash_text(chapter.path.read_bytes()), repr(sorted(parameters.items())), str(study.path))


def would_be_the_same(study: Study, chapter: Chapter, parameters: dict[str, Any]) -> bool:
    """Say whether a run would measure nothing and show what the executed chapter shows, since nothing has changed."""
    try:
        last = json.loads(executed_path(study, chapter).read_bytes())["metadata"]["repeng_nb"]
        read = Record(**last["read"])
    except (OSError, ValueError, KeyError, TypeError):
        return False
    if last.get("request") != request_key(study, chapter, parameters) or not freshness.is_current(
        study, read
    ):
        return False
    if last["inputs"] != current_inputs(study, chapter) or freshness.what_changed(study, read.needs):
        return False
    if study.published:
        return True
    if any(record.call == UNREPEATABLE for record in filter(None, map(study.record, chapter.tables))):
        return False
    return "rows" not in chapter.tables or not study.cache.missing(study.rows["key"], study.layers).any()


def why_out_of_date(study: Study, chapter: Chapter) -> str:
    """Say why a chapter must run again before a build, which may take long. Empty if it need not."""
    has_changed = f"The study has changed since the `{chapter.name}` chapter ran."
    if not (page := read_executed(study, chapter)):
        return has_changed if _ran_elsewhere(study, chapter) and not study.key(chapter.tables[-1]) else ""
    if [cell.source for cell in page.cells] != [cell.source for cell in chapter.notebook.cells]:
        return f"The `{chapter.name}` chapter was edited after it ran."
    return has_changed if _changed_inputs(study, page) & {*chapter.needs, *chapter.tables} else ""


def lacks_only_its_page(study: Study, chapter: Chapter) -> bool:
    """Say whether a chapter was measured elsewhere, as in JupyterLab, or shows an optional table that came later."""
    page = read_executed(study, chapter)
    is_due = _changed_inputs(study, page) if page else _ran_elsewhere(study, chapter)
    return bool(is_due) and not why_out_of_date(study, chapter)


def last_parameters(study: Study, chapter: Chapter) -> dict[str, Any]:
    """Give the parameters that a chapter last ran with, less those that were edited and saved since."""
    page = read_executed(study, chapter)
    given = page.metadata.get("papermill", {}).get("parameters", {}) if page else {}
    if page:
        earlier = Chapter(executed_path(study, chapter)).defaults
        kept = {name for name, value in chapter.defaults.items() if repr(value) == repr(earlier.get(name))}
    else:
        records = filter(None, map(study.record, chapter.tables))
        newest = max(records, key=lambda record: record.time, default=Record(""))
        given = measured_with(study, chapter) | newest.given
        kept = set(chapter.defaults) if newest.time > chapter.path.stat().st_mtime else set()
    if "rows" in chapter.tables:  # left at None, these follow what the study records
        kept -= {name for name in study.parameters if chapter.defaults.get(name) is None}
    parameters = {name: value for name, value in given.items() if name in kept - {"study"}}
    return parameters | measured_with(study, chapter) if study.published else parameters


def _ran_elsewhere(study: Study, chapter: Chapter) -> bool:
    """Say whether a chapter got to its end in this study, which it did if its last table is there."""
    return not study.published and any(map(study.record, chapter.tables[-1:]))


def _changed_inputs(study: Study, page: "NotebookNode") -> set[str]:
    return {table for table, key in recorded_inputs(page).items() if study.key(table) != key}
