"""A study's own model as a subject: at the study's revision, and with its chat template's options."""

from collections.abc import Iterable
from typing import Any

from repeng_nb import activations
from repeng_nb.cama.plan import Condition
from repeng_nb.study import Study

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def chosen(study: Study, model: str) -> str:
    """What a chapter's `model` stands for."""
    return study.parameters.get("model", SMALL_MODEL) if model == "auto" else model


def opened(study: Study, model: str, dtype: str, device: str) -> "activations.Model":
    revision = study.manifest["model"]["revision"] if _is_own(study, model) else None
    if dtype == "auto":  # so that it does not change when the study moves to another machine
        dtype = study.manifest.get("model", {}).get("dtype", dtype)
    return activations.open_model(model, dtype, device, revision)


def with_options(study: Study, subject: object, conditions: Iterable[Condition]) -> list[Condition]:
    options = template_options(study, subject)
    return [
        each.but(template_options=options | each.template_options)
        if options and each.chat_template is not False
        else each
        for each in conditions
    ]


def template_options(study: Study, subject: object) -> dict[str, Any]:
    return study.parameters.get("template_options", {}) if _is_own(study, subject) else {}


def _is_own(study: Study, subject: object) -> bool:
    return subject == study.parameters.get("model")
