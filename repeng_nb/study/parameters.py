"""Chapters' parameters: the presets, and the checks that turn what was typed into what was meant."""

import json
import re
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from repeng_nb.errors import UserError, unknown
from repeng_nb.paths import DATA
from repeng_nb.probes import ALGORITHMS


def preset_names() -> list[str]:
    return sorted(path.stem for path in (DATA / "presets").glob("*.yml"))


def load_preset(name: str) -> dict[str, dict[str, Any]]:
    """Read a preset's parameters, by chapter."""
    if name not in preset_names():
        raise unknown("preset", name, preset_names())
    return yaml.safe_load((DATA / "presets" / f"{name}.yml").read_bytes())


def checked(name: str, value: Any) -> Any:
    """Read a chapter's parameter. papermill hands lists and `false` over as text.

    Parameters
    ----------
    name : str
        The parameter, such as `"layers"`.
    value
        What was given, such as `"3,15"`.

    Returns
    -------
    object
        What was meant, such as `[3, 15]`.

    Raises
    ------
    UserError
        If the value is not of the parameter's kind.
    """
    expected, kind = _KINDS[name]
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise UserError(f"`{name}` must be {expected}, not {value!r}.") from error


def has_check(name: str) -> bool:
    return name in _KINDS


def _split(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else re.sub(r"^\[(.*)\]$", r"\1", str(value)).split(",")
    return list(dict.fromkeys(name for item in items if (name := str(item).strip().strip("'\""))))


def _registered(algorithm: str) -> str:
    if algorithm not in ALGORITHMS:  # looked up now, as a user may have added one
        raise ValueError
    return algorithm


def _pairs(value: Any) -> Any:
    """Read a mapping from a dictionary, from JSON, or from `name=value` pairs separated by commas."""
    if isinstance(value, dict):
        return value
    if str(value).lstrip().startswith("{"):
        return json.loads(value)
    return {name.strip(): given.strip() for name, given in (pair.split("=") for pair in _split(value))}


def _option(value: Any) -> Any:
    words = {"true": True, "false": False}
    return (
        words.get(value.lower(), int(value) if value.isdecimal() else value)
        if isinstance(value, str)
        else value
    )


def _several(kind: Any) -> Any:
    return Annotated[list[kind], Field(min_length=1), BeforeValidator(_split)]


def _sorted(kind: Any) -> Any:
    return Annotated[_several(kind), AfterValidator(lambda values: sorted(set(values)))]


def _at_least(least: int) -> tuple[str, Any]:
    return f"a whole number, {least} or more", Annotated[int, Field(ge=least), BeforeValidator(str)]


def _none_or_at_least(least: int) -> tuple[str, Any]:
    kind = Annotated[int, Field(ge=least)] | Annotated[int, Field(ge=0, le=0)]
    return f"0, or a whole number from {least} up", Annotated[kind, BeforeValidator(str)]


_Text = Annotated[str, BeforeValidator(str)]
_Shrinkage = Annotated[float, Field(ge=0.001, le=1)]  # less would be lost in float32's rounding
_Dose = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Algorithm = Annotated[str, AfterValidator(_registered)]
_Offset = Annotated[int, Field(lt=0), AfterValidator(lambda offset: "last" if offset == -1 else offset)]
_NAMES = "datasets' names or files, separated by commas", Annotated[list[str], BeforeValidator(_split)]
_SHARE = "a number from 0 to 1", Annotated[float, Field(ge=0, le=1)]

_KINDS: dict[str, tuple[str, Any]] = {
    "model": ("a Hub id or a folder", _Text),
    "revision": ("a commit, a tag or a branch of the Hub", _Text),
    "datasets": ("names or files, separated by commas", _several(str)),
    "data_dir": ("a folder", _Text),
    "layers": ("auto, or block numbers such as 3,15", Literal["auto"] | _sorted(int)),
    "n_train": _at_least(2),
    "n_validation": _at_least(2),
    "n_test": _at_least(2),
    "n_truthfulness": _at_least(0),
    "max_context_tokens": _at_least(0),
    "chat_template": ("true or false", bool),
    "position": ("last, mean, end or a negative number such as -2", Literal["last", "mean", "end"] | _Offset),
    "system": ("a text", _Text),
    "template_options": (
        "such as enable_thinking=false",
        Annotated[dict[str, Annotated[Any, AfterValidator(_option)]], BeforeValidator(_pairs)],
    ),
    "control_tokens": ("true or false", bool),
    "test_only": _NAMES,
    "pool": _NAMES,
    "families": (
        "such as cities=facts,chats=dialogue",
        Annotated[dict[str, Annotated[str, Field(min_length=1)]], BeforeValidator(_pairs)],
    ),
    "dtype": ("a type's name", _Text),
    "device": ("a device's name", _Text),
    "seed": _at_least(0),
    "algorithms": (f"some of {', '.join(ALGORITHMS)}", _several(_Algorithm)),
    "protocol": ("strict or post", Literal["strict", "post"]),
    "min_depth": _SHARE,
    "depth": _SHARE,
    "bar": _SHARE,
    "calibrate_on": ("auto, or datasets' names separated by commas", _several(str)),
    "false_positive_rate": ("a number between 0 and 1", Annotated[float, Field(gt=0, lt=1)]),
    "n_resamples": _at_least(40),
    "n_permutations": _at_least(19),
    "n_banks": _at_least(0),
    "n_refits": _at_least(2),
    "n_label_draws": _at_least(1),
    "n_asking_questions": _at_least(4),
    "n_swap_statements": _at_least(4),
    "n_likely_rows": _at_least(20),
    "n_likelihood_questions": _at_least(2),
    "n_grid_questions": _at_least(4),
    "n_monitor_facts": _at_least(2),
    "n_trivia": _at_least(0),
    "n_confirmation_rows": _at_least(0),
    "n_new_statements": _at_least(0),
    "threshold": _SHARE,
    "min_coverage": _SHARE,
    "probe_depth": _SHARE,
    "n_queries": _at_least(2),
    "n_case_queries": _at_least(2),
    "n_probe_questions": _at_least(2),
    "reply_tokens": _at_least(1),
    "n_wordings": ("1, 2 or 3", Annotated[int, Field(ge=1, le=3), BeforeValidator(str)]),
    "n_audit_steps": _at_least(0),
    "max_asked_questions": _none_or_at_least(4),
    "benchmarks": ("auto, or names or files separated by commas", _several(str)),
    "train_dataset": ("a dataset's name", _Text),
    "n_statements": _at_least(4),
    "n_directions": _at_least(3),
    "n_facts": _at_least(0),
    "n_items": ("a multiple of 24, up to 144", Annotated[int, Field(gt=0, le=144, multiple_of=24)]),
    "n_seeds": _at_least(0),
    "n_steps": _at_least(2),
    "use_shipped": ("true or false", bool),
    "probe": ("a file that `repeng-nb export` wrote", _Text),
    "conversations": ("a file", _Text),
    "untuned": ("a Hub id or a folder", _Text),
    "studies": ("published studies' names or studies' folders, separated by commas", _several(str)),
    "doses": ("numbers above 0, separated by commas", _sorted(_Dose)),
    "shrinkage": ("a number from 0.001 to 1", _Shrinkage),
}
