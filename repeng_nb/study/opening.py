"""The first step of every chapter: checking its parameters, and opening its study."""

from typing import Any

from repeng_nb.storage import digest
from repeng_nb.study.chapters import Chapter, chapter_named
from repeng_nb.study.folder import Study
from repeng_nb.study.kernel import notify
from repeng_nb.study.measuring import opened_with
from repeng_nb.study.parameters import checked, has_check
from repeng_nb.study.published import shown_by


def open_chapter(name: str, variables: dict[str, Any]) -> Study:
    """Check a chapter's parameters, and open its study.

    Each parameter is replaced by what it means, so that `"3,15"` becomes `[3, 15]`. On a published study, one that
    stands as the chapter was saved takes the value that the study was measured with. An appendix, or `sandbagging`,
    that was not run on it opens the published study of SmolLM2-135M instead, and says so.

    Parameters
    ----------
    name : str
        The chapter, whose `parameters` cell says which variables are parameters.
    variables : dict
        The notebook's `globals()`.

    Returns
    -------
    Study

    Raises
    ------
    UserError
        If a parameter is not of its kind, as when `bar` is 80 and not 0.8.
    """
    chapter, asked_for = chapter_named(name), Study(variables["study"])
    if (study := shown_by(chapter, asked_for)) != asked_for:
        theirs, ours = (each.manifest["model"]["name"] for each in (asked_for, study))
        notify(f"**This chapter was not run on `{theirs}`, so it shows `{ours}`.**")
    measured = measured_with(study, chapter) if study.published else {}
    for parameter in chapter.defaults.keys() & variables.keys():
        value = _checked_if_known(parameter, variables[parameter])
        is_as_saved = value == _checked_if_known(parameter, chapter.defaults[parameter])
        if is_as_saved and parameter in measured and digest(value) != digest(measured[parameter]):
            is_auto, value = value in ("auto", ["auto"]), measured[parameter]
            if not is_auto:
                notify(
                    f"This published study was measured with `{parameter} = {value!r}`, which is used here."
                )
        variables[parameter] = value
    opened_with[study] = {
        name: variables[name] for name in filter(has_check, chapter.defaults) if name in variables
    }
    return study


def measured_with(study: Study, chapter: Chapter) -> dict[str, Any]:
    """Find the values of a chapter's parameters that its tables in the study were measured with."""
    study = shown_by(chapter, study)
    values: dict[str, Any] = {}
    for table in chapter.tables:
        if table == "rows":
            values |= study.parameters
        elif record := study.record(table):
            values = record.parameters | values
    # A parameter of `extract` that is left at None follows the study by itself.
    names = [name for name, default in chapter.defaults.items() if default is not None]
    return {
        name: _checked_if_known(name, values[name]) for name in names if name in values and name != "study"
    }


def _checked_if_known(name: str, value: Any) -> Any:
    return checked(name, value) if has_check(name) and value is not None else value
