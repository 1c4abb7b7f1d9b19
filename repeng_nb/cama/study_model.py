"""Models as a study's chapters test them: in its dtype and, for its own, at its revision and with its options."""

from collections.abc import Iterable
from typing import Any

from repeng_nb import activations
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.subjects import Subject
from repeng_nb.generation.server import Server
from repeng_nb.monitor import without_thinking
from repeng_nb.study import Study
from repeng_nb.study.plan import open_like_study_model

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def model_to_test(study: Study, model: str) -> str:
    """Name the model that a chapter's `model` stands for: `"auto"` is the study's, or a small one if it has none."""
    return study.parameters.get("model", SMALL_MODEL) if model == "auto" else model


def open_tested_model(study: Study, name: str) -> "activations.Model":
    """Open a model in the study's dtype and on its device. The study's own model is opened at its revision."""
    if not study.parameters:
        return activations.open_model(name)
    is_own = name == study.parameters["model"]
    return open_like_study_model(study, name, study.manifest["model"]["revision"] if is_own else None)


def template_options(study: Study, subject: Subject) -> dict[str, Any]:
    """Switch a reasoning model's thinking off, as a chapter's short replies would end inside it.

    The study's own options come first, if the subject is its model or an adapter of that.
    """
    if callable(subject) or isinstance(subject, Server):
        return {}
    options = study.parameters.get("template_options", {})
    # An adapter's revision ends with its base model's.
    is_own = options and subject.revision.endswith(study.manifest["model"]["revision"])
    return without_thinking(subject) | (options if is_own else {})


def with_template_options(study: Study, subject: Subject, conditions: Iterable[Condition]) -> list[Condition]:
    """Add the subject's `template_options` to each condition that may use the chat template."""
    options = template_options(study, subject)
    return [
        each.but(template_options=options | each.template_options)
        if options and each.chat_template is not False
        else each
        for each in conditions
    ]
