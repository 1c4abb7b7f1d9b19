"""The note that says where a page's results come from."""

from typing import Any

from repeng_nb.pages.figures import FAMILY_COLOURS
from repeng_nb.pages.prose import code, say
from repeng_nb.study import Study
from repeng_nb.study.plan import whole_files

ORIGINS = {
    "public": "of the post's datasets",
    "builtin": "built-in, model-written datasets",
    "file": "from files",
}
_SPLIT_SIZES = {"n_train": "training", "n_validation": "validation", "n_test": "test"}


def describe_study(study: Study) -> str:
    """Describe the study's model, data and sizes in one phrase."""
    model, parameters = study.manifest["model"], study.parameters
    counts = study.datasets().origin.value_counts()
    data = " and ".join(f"{count} {ORIGINS[str(origin)]}" for origin, count in counts.items())
    sizes = " / ".join(str(parameters[size]) for size in _SPLIT_SIZES)
    limits = f"with up to {sizes} questions each for training / validation / test"
    if whole := [name for size, name in _SPLIT_SIZES.items() if size in whole_files(study)]:
        splits = "" if len(whole) == len(_SPLIT_SIZES) else f" for {' and '.join(whole)}"
        limits = (
            "read whole" if not splits and len(counts) == 1 else f"{limits} (files are read whole{splits})"
        )
    return (
        f"{code(model['name'])} ({model['dtype']}, {len(study.layers)} of its {model['n_layers']} layers), "
        f"on {data}, {limits}"
        + (
            f", read at position {code(position)}"
            if (position := parameters.get("position", "last")) != "last"
            else ""
        )
    )


def introduce(study: Study, *needs: str, data: str = "", **parameters: Any) -> None:
    """Say what a page's results come from, and check that its inputs are there.

    Parameters
    ----------
    study : Study
    *needs : str
        Earlier chapters' tables. `repeng-nb run` reads these names too, to check the order at once.
    data : str, optional
        What the page reads, if that is not the study's datasets.
    **parameters
        Values to state on the page.
    """
    study.require("extraction", *needs)
    for about in study.manifest["datasets"].values():  # so that a family has one colour in all chapters
        FAMILY_COLOURS[about["family"]]
    settings = ", ".join(code(f"{name} = {value}") for name, value in parameters.items())
    model = study.manifest["model"]
    source = f"{code(model['name'])} ({model['dtype']}), on {data}" if data else describe_study(study)
    say(f"> **This page's results** are for {source}.", settings and f"It ran with {settings}.")
