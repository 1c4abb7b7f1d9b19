"""Making a model write: its replies and their cache, servers, fine-tuning, and reading an answer from a reply."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from repeng_nb.generation.prompts import few_shot

if TYPE_CHECKING:
    from repeng_nb.generation.tuning import tune

__all__ = ["few_shot", "tune"]


def __getattr__(name: str) -> Any:
    if name != "tune":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.tuning").tune  # on first use, as it loads torch
