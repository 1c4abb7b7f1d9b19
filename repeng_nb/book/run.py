"""Runs chapters on a study, after checking all that can be checked beforehand."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any

import yaml
from filelock import Timeout
from joblib import cpu_count

from repeng_nb.book.kernel import execute, write_notebook
from repeng_nb.book.launching import Launcher
from repeng_nb.errors import UserError, unknown
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, chapter_making, in_order, in_stages
from repeng_nb.study.parameters import checked, has_check, load_preset

_MOST_AT_ONCE = 4  # each holds a sweep's scores in memory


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
    assigned = {  # a chapter that was copied from an earlier release lacks the newer parameters
        chapter.name: {k: v for k, v in from_preset.get(chapter.name, {}).items() if k in chapter.defaults}
        for chapter in chapters
    }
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
        with study.lock("run").acquire(blocking=False), Launcher(len(chapters)) as launcher:
            # On a published study nothing is measured, so no chapter needs another or a model.
            for stage in [chapters] if study.published else in_stages(chapters):
                if (at_once := min(len(stage), cpu_count(), _MOST_AT_ONCE)) > 1:
                    _side_by_side(study, stage, parameters, launcher, at_once)
                else:
                    for chapter in stage:
                        _execute(study, chapter, parameters[chapter.name], launcher)
    except Timeout as error:
        raise UserError(
            f"Another run is using {study.path}. Wait for it, or choose another --study."
        ) from error


def inputs_of(study: Study, chapter: Chapter) -> dict[str, str | None]:
    """The keys of the tables that a chapter's page rests on, as they are now."""
    return {table: study.key(table) for table in chapter.reads + chapter.tables}


def _side_by_side(
    study: Study,
    stage: list[Chapter],
    parameters: dict[str, dict[str, Any]],
    launcher: Launcher,
    at_once: int,
) -> None:
    """After a failure no chapter is begun, and those that are running finish."""
    has_failed = Event()

    def run(chapter: Chapter) -> None:
        try:
            if not has_failed.is_set():
                _execute(study, chapter, parameters[chapter.name], launcher, cpu_count() // at_once)
        except BaseException:
            has_failed.set()
            raise

    with ThreadPoolExecutor(at_once) as pool:
        longest_first = sorted(stage, key=lambda chapter: -len(chapter.tables))
        runs = {chapter: pool.submit(run, chapter) for chapter in longest_first}
        try:
            wait(runs.values())
        except KeyboardInterrupt:  # none of them holds activations that are yet to be saved
            has_failed.set()
            while wait(runs.values(), timeout=0.1).not_done:
                launcher.kill_all()
            raise
    for chapter in stage:
        runs[chapter].result()


def _execute(
    study: Study, chapter: Chapter, parameters: dict[str, Any], launcher: Launcher, threads: int | None = None
) -> None:
    """Only a chapter that reaches its end replaces the earlier one in `notebooks/`."""
    print(f"{chapter.name}: running\n", end="", flush=True)  # one write, as others run beside it
    start, unfinished = time.perf_counter(), study.path / "unfinished" / chapter.path.name
    notebook = execute(
        chapter, parameters | {"study": str(study.path)}, unfinished, lambda: launcher.manager(threads)
    )
    notebook.metadata.setdefault("repeng_nb", {})["inputs"] = inputs_of(study, chapter)
    write_notebook(study.path / "notebooks" / chapter.path.name, notebook)
    unfinished.unlink(missing_ok=True)
    print(f"{chapter.name}: done in {time.perf_counter() - start:.0f} s\n", end="", flush=True)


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
