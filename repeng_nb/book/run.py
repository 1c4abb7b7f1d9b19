"""Runs chapters on a study, after checking all that can be checked beforehand."""

import time
from typing import Any

import yaml
from filelock import Timeout

from repeng_nb.book.chapters import Chapter, chapter_making, in_order
from repeng_nb.book.kernel import execute, write_notebook
from repeng_nb.errors import UserError, unknown
from repeng_nb.parameters import checked, has_check, load_preset
from repeng_nb.study import Study


def select(book: dict[str, Chapter], names: list[str]) -> list[Chapter]:
    """The named chapters in the book's order, but after those that they need; all if none is named."""
    for name in names:
        if name not in book:
            raise unknown("chapter", name, book)
    return in_order(chapter for name, chapter in book.items() if name in names or not names)


def assign(
    book: dict[str, Chapter], chapters: list[Chapter], preset: str | None, given: dict[str, str]
) -> dict[str, dict[str, Any]]:
    """The parameters of each chapter: the preset's, then each given one wherever it is taken."""
    from_preset = load_preset(preset) if preset else {}
    assigned = {chapter.name: dict(from_preset.get(chapter.name, {})) for chapter in chapters}
    for name, text in given.items():
        takers = [chapter for chapter in chapters if name in chapter.defaults]
        if name == "study":
            raise UserError("Give the study with --study.")
        if not takers:
            if owner := next((other for other in book.values() if name in other.defaults), None):
                raise UserError(
                    f"`{name}` is a parameter of the `{owner.name}` chapter, which is not being run."
                )
            raise unknown("parameter", name, sorted({p for chapter in chapters for p in chapter.defaults}))
        for chapter in takers:
            assigned[chapter.name][name] = _read(name, text, chapter.defaults[name])
    return assigned


def check_order(study: Study, chapters: list[Chapter], parameters: dict[str, dict[str, Any]]) -> None:
    """Refuses now a chapter that would find, after the others' long work, that its inputs are missing."""
    if study.published:  # each chapter says in its place what the study lacks
        return
    made = {table for chapter in chapters for table in chapter.tables}
    changed = [
        name for name, value in parameters.get("extract", {}).items() if value != study.parameters.get(name)
    ]
    for chapter in chapters:
        for need in chapter.needs:
            if need not in made and (maker := chapter_making(need)):
                study.require(need)
                if changed:
                    raise UserError(f"With another `{changed[0]}`, run the `{maker.name}` chapter too.")


def run_chapters(study: Study, chapters: list[Chapter], parameters: dict[str, dict[str, Any]]) -> None:
    check_order(study, chapters, parameters)
    try:
        with study.lock("run").acquire(blocking=False):
            for chapter in chapters:
                print(f"{chapter.name}: running", flush=True)
                start = time.perf_counter()
                _execute(study, chapter, parameters[chapter.name])
                print(f"{chapter.name}: done in {time.perf_counter() - start:.0f} s", flush=True)
    except Timeout as error:
        raise UserError(
            f"Another run is using {study.path}. Wait for it, or choose another --study."
        ) from error


def inputs_of(study: Study, chapter: Chapter) -> dict[str, str | None]:
    """The keys of the tables that a chapter's page rests on, as they are now."""
    return {table: study.key(table) for table in chapter.needs + chapter.tables}


def _execute(study: Study, chapter: Chapter, parameters: dict[str, Any]) -> None:
    """Only a chapter that reaches its end replaces the earlier one in `notebooks/`."""
    unfinished = study.path / "unfinished" / chapter.path.name
    notebook = execute(chapter, parameters | {"study": str(study.path)}, unfinished)
    notebook.metadata.setdefault("repeng_nb", {})["inputs"] = inputs_of(study, chapter)
    write_notebook(study.path / "notebooks" / chapter.path.name, notebook)
    unfinished.unlink(missing_ok=True)


def _read(name: str, text: str, default: Any) -> Any:
    """A value typed on the command line, as the kind of value that its default is."""
    if has_check(name):
        return checked(name, text)
    if isinstance(default, str):
        return text
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise UserError(f"Cannot read {text!r} as a value of `{name}`.") from error
    kinds = (int, float) if isinstance(default, float) else (type(default),)
    if isinstance(default, int | float) and type(value) not in kinds:
        raise UserError(f"`{name}` must be of type {type(default).__name__}, like {default!r}, not {text!r}.")
    return value
