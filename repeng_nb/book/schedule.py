"""Which chapters a command runs, with which parameters, and which of them side by side."""

from collections.abc import Collection
from itertools import takewhile
from typing import Any

import yaml

from repeng_nb.book.executed import last_parameters
from repeng_nb.errors import UserError, unknown
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter, in_order, maker_of
from repeng_nb.study.opening import measured_with
from repeng_nb.study.parameters import checked, has_check, load_preset

Book = dict[str, Chapter]
Parameters = dict[str, dict[str, Any]]  # by chapter


def schedule(
    study: Study, book: Book, names: Collection[str], preset: str | None, given: dict[str, str]
) -> tuple[list[Chapter], Parameters]:
    """Plan a run of the named chapters and of what they lack. Mistakes are refused here, before any long work."""
    for name in names:
        if name not in book:
            raise unknown("chapter", name, book)
    named = [chapter for name, chapter in book.items() if name in names]
    if study.published:  # nothing is measured, and each chapter says in its place what the study lacks
        assigned = assign(book, named, preset, given)
        return named, {
            chapter.name: measured_with(study, chapter) | assigned[chapter.name] for chapter in named
        }
    chapters = _with_what_they_lack(study, book, named, given)
    assigned = assign(book, chapters, preset, given)
    for chapter in set(chapters) - set(named):
        assigned[chapter.name] = last_parameters(study, chapter) | assigned[chapter.name]
    return chapters, assigned


def assign(book: Book, chapters: list[Chapter], preset: str | None, given: dict[str, str]) -> Parameters:
    """Give each chapter the preset's parameters, then each given one that it takes."""
    from_preset, assigned = load_preset(preset) if preset else {}, {}
    for chapter in chapters:
        values = from_preset.get(chapter.name, {})  # of which a user's copy of the chapter may lack some
        assigned[chapter.name] = {name: value for name, value in values.items() if name in chapter.defaults}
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


def in_stages(chapters: list[Chapter]) -> list[list[Chapter]]:
    """Group chapters into stages. Those that load no model and do not wait for each other share one."""
    waiting, stages = list(chapters), []
    while waiting:
        known = takewhile(lambda chapter: chapter.is_as_shipped, waiting)
        ready = [
            chapter
            for place, chapter in enumerate(known)
            if not (
                chapter.may_load_a_model or any(maker_of(table, waiting[:place]) for table in chapter.reads)
            )
        ]
        stages.append(ready if waiting[0] in ready else waiting[:1])
        waiting = [chapter for chapter in waiting if chapter not in stages[-1]]
    return stages


def _with_what_they_lack(
    study: Study, book: Book, named: list[Chapter], given: Collection[str]
) -> list[Chapter]:
    """Add each earlier chapter whose tables are missing or may change, or that alone takes a given parameter."""
    earlier: set[Chapter] = set()
    wanted = {table for chapter in named for table in chapter.needs}
    while makers := {maker for table in wanted if (maker := maker_of(table, book.values()))} - earlier:
        earlier |= makers
        wanted |= {table for chapter in makers for table in chapter.needs}
    untaken = set(given) - {name for chapter in named for name in chapter.defaults}
    running: list[Chapter] = []
    for chapter in in_order(each for each in book.values() if each in earlier or each in named):
        is_lacking = not all(map(study.key, wanted.intersection(chapter.tables)))
        may_change = any(maker_of(table, running) for table in chapter.needs)
        if chapter in named or is_lacking or may_change or untaken & chapter.defaults.keys():
            running.append(chapter)
    return running


def _read(name: str, text: str, default: Any) -> Any:
    """Read a value typed on the command line, as the kind of value that its default is."""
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
