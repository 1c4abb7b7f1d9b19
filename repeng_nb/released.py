"""Every name of the first release that has since moved, changed or gone. Programs and chapters that use them still run.

This module imports the rest of the package only when an old name is asked for.
"""

import sys
from collections.abc import Callable, Iterable
from functools import wraps
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T", bound=Callable[..., Any])

# Each module that is gone, and the one that holds its names now.
MODULES = {
    "datasets.files.parting": "datasets.files.splitting",
    "evaluation.bank": "evaluation.probe_set",
    "evaluation.evidence": "evaluation.results",
    "evaluation.recovered": "released",
    "study.parameters": "parameters",
}
# For each module, its old names and what they are now.
NAMES = {
    "activations": {"Nudge": "activations.steering:SteeringVector"},
    "activations.steering": {"Nudge": "activations.steering:SteeringVector"},
    "cama.verdicts": {
        "cama_merit": "cama.verdicts:cama_margin",
        "orthodox_merit": "cama.verdicts:orthodox_margin",
    },
    "datasets.files.parting": {"part": "datasets.files.splitting:split_questions"},
    "evaluation": {"Evidence": "evaluation.results:SweepResults"},
    "evaluation.bank": {
        "Bank": "evaluation.probe_set:ProbeSet",
        "fit_bank": "evaluation.probe_set:fit_probes",
    },
    "evaluation.evidence": {"Evidence": "evaluation.results:SweepResults"},
    "evaluation.recovered": {"divide": "intervals:divide"},
    "evaluation.tournament": {
        "ballot": "evaluation.tournament:votes",
        "winners": "evaluation.tournament:hold",
    },
    "study.fingerprint": {"fingerprint": "released:_fingerprint"},
    "study.folder": {"CHAPTER_OF": "released:_chapter_of()"},
}
# For each function, its old keywords.
KEYWORDS = {
    "Comparison.__init__": {"evidence": "sweep"},
    "LayerFile.write": {"bank": "probe_set"},
    "ProbeSet.join": {"banks": "sets"},
    "choose_and_confirm": {"merit": "margin"},
    "compare": {"evidence": "sweep"},
    "hold": {"merit": "ratios", "voters": "counted"},
    "log_probabilities": {"nudge": "steering"},
    "votes": {"merit": "ratios"},
}
# For each table, its old columns. A table is read with both, whichever it was stored with.
COLUMNS = {"search": {"merit": "validation_accuracy"}, "chosen_probe": {"merit": "validation_accuracy"}}
# For each class, the properties that could be assigned to.
ASSIGNABLE = {"Study": ["manifest", "rows"]}
# For each chapter, those that were split from it. They run with it, and take its parameters.
PARTS = {"cama": ["cama_idea", "cama_probes"]}
# For each chapter, the old values of defaults that have changed.
DEFAULTS = {
    "cama": {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "n_queries": 40,
        "n_case_queries": 20,
        "reply_tokens": 20,
        "reasoning_tokens": 32,
    }
}
# What else marks a measurement in a released chapter.
DECORATORS = "if_available"
# What a released chapter asks `pages.one` for, even where its table cannot hold it.
MAY_BE_ABSENT = [("model", "last − first")]


def threshold(validation: Any, test: Any) -> Any:
    """The test accuracy of the probe that is best on validation. Both are (draws, the dataset's own probes)."""
    return test[range(len(test)), validation.argmax(axis=1)]


def plain_recovered(accuracy: Any, thresholds: Any, counted: Any) -> Any:
    """The post's: accuracy over threshold, clipped at 1, averaged over the counted datasets."""
    ratio = (accuracy / thresholds.clip(min=1e-9)).clip(max=1)
    return _now("intervals:divide")((ratio * counted).sum(axis=-1), counted.sum(axis=-1))


def corrected_recovered(accuracy: Any, thresholds: Any, chance: Any, counted: Any) -> Any:
    """Accuracy above chance, as a share of the threshold's: 0 is guessing, 1 is training on the dataset."""
    gained, possible = (((value - chance) * counted).sum(axis=-1) for value in (accuracy, thresholds))
    return _now("intervals:divide")(gained, possible)


def _measurement(self: Any, needs: Iterable[str] = ()) -> Callable[[Callable[..., Any]], Any]:
    """As `repeng_nb.measurement`, for a function that takes its values from the notebook."""
    return lambda step: _now("study.measuring:measure")(self, step, {}, list(needs))


def _fingerprint(step: Callable[..., Any]) -> tuple[dict[str, Any], str]:
    call = _now("study.fingerprint:Fingerprint")(step, {}, None)
    return call.parameters, call.digest


def _chapter_of() -> dict[str, str]:
    book = _now("book.chapters:chapters_of")(_now("paths:SHIPPED_BOOK"))
    return {table: name for name, chapter in book.items() for table in chapter.tables}


def _tournament(self: Any) -> tuple[Any, Any]:
    return _now("evaluation.tournament:best_probes")(self), _now("evaluation.tournament:winner_score")(self)


def _doable(self: Any, dataset: str, n_permutations: int) -> dict[str, object]:
    return _now("evaluation.doable:permutation_test")(self, dataset, n_permutations)


# For each class, its old methods and attributes.
MEMBERS: dict[str, dict[str, Any]] = {
    "Comparison": {
        "tournament": _tournament,
        "evidence": property(lambda self: self.sweep),
        "trained_on": property(
            lambda self: _now("evaluation.transfer:is_own")(self.labelled("test")).to_numpy()
        ),
    },
    "LayerFile": {"bank": lambda self: self.probe_set()},
    "Study": {"measurement": _measurement, "identity": None},
    "SweepResults": {"doable": _doable, "identity": property(lambda self: self.n_resamples)},
}


def names_of(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has old names."""
    old = module.removeprefix("repeng_nb.")

    def find(name: str) -> Any:
        if name in NAMES.get(old, {}):
            return _now(NAMES[old][name])
        if old in MODULES and not name.startswith("__"):
            return _now(f"{MODULES[old]}:{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def with_members(kind: type) -> Any:
    for name, member in MEMBERS[kind.__name__].items():
        setattr(kind, name, member)
    for name in ASSIGNABLE.get(kind.__name__, []):
        setattr(kind, name, _assignable(name, getattr(kind, name)))
    return kind


def _assignable(name: str, stored: Any) -> property:
    def get(self: Any) -> Any:
        if name not in vars(self):
            return stored.fget(self)
        _now("observing:note_unknown")()
        return vars(self)[name]

    return property(get, lambda self, value: vars(self).update({name: value}), doc=stored.__doc__)


def with_keywords(function: T) -> T:
    renamed = KEYWORDS[function.__qualname__]

    @wraps(function)
    def accepting(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{renamed.get(name, name): value for name, value in keywords.items()})

    vars(accepting)["renamed_keywords"] = renamed
    return accepting  # type: ignore[return-value]


def with_both_columns(name: str, table: Any) -> Any:
    for old, new in COLUMNS.get(name, {}).items():
        for has, lacks in [(old, new), (new, old)]:
            if has in table and lacks not in table:
                table[lacks] = table[has]
    return table


def with_both_parameters(recorded: dict[str, Any]) -> dict[str, Any]:
    """The first release recorded `n_resamples` under the name of the object that held it."""
    return ({"n_resamples": recorded["evidence"]} if "evidence" in recorded else {}) | recorded


def with_parts(by_chapter: dict[str, Any]) -> dict[str, Any]:
    """What is given for a chapter holds for its parts too, unless they have their own."""
    return {part: given for name, given in by_chapter.items() for part in PARTS.get(name, [])} | by_chapter


def as_published(study: Any, table: str, **parameters: Any) -> list[Any]:
    """For parameters whose defaults have changed: one that is not set is what a published table was measured with."""
    record = study.record(table) if study.published else None
    if not (record and (chapter := _now("book.chapters:chapter_making")(table))):
        return list(parameters.values())
    return [
        record.parameters.get(name, value) if value == chapter.defaults.get(name) else value
        for name, value in parameters.items()
    ]


def for_old_defaults(study: Any, chapter: Any) -> dict[str, Any]:
    """What a published study was measured with, where a user's copy of the chapter still has the old default."""
    old = DEFAULTS.get(chapter.name, {}) if study.published else {}
    return {
        name: value
        for record in filter(None, map(study.record, chapter.tables if old else []))
        for name, value in record.parameters.items()
        if name in old and chapter.defaults.get(name) == old[name]
    }


def _now(place: str) -> Any:
    found = resolve_name(f"repeng_nb.{place.removesuffix('()')}")
    return found() if place.endswith("()") else found


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:  # type: ignore[override]
        is_old = name.startswith("repeng_nb.") and name.removeprefix("repeng_nb.") in MODULES
        return ModuleSpec(name, self) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = names_of(module.__name__)


sys.meta_path.append(_OldModules())
