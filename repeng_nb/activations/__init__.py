"""From texts to a model's activations, and the cache that keeps them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from repeng_nb.activations.cache import ActivationCache, ModelIdentity, sequence_keys

if TYPE_CHECKING:
    from repeng_nb.activations.extraction import Extraction, cached_keys, extract, fill_cache
    from repeng_nb.activations.likelihood import log_odds, log_probabilities
    from repeng_nb.activations.model import Model, load_model, open_model
    from repeng_nb.activations.spans import Encoder
    from repeng_nb.activations.steering import SteeringVector

# Imported on first use, so that reading the cache loads no torch.
_HOMES = {
    "Encoder": "spans",
    "Extraction": "extraction",
    "Model": "model",
    "SteeringVector": "steering",
    "cached_keys": "extraction",
    "extract": "extraction",
    "fill_cache": "extraction",
    "load_model": "model",
    "log_odds": "likelihood",
    "log_probabilities": "likelihood",
    "open_model": "model",
}
__all__ = [
    "ActivationCache",
    "Encoder",
    "Extraction",
    "Model",
    "ModelIdentity",
    "SteeringVector",
    "cached_keys",
    "extract",
    "fill_cache",
    "load_model",
    "log_odds",
    "log_probabilities",
    "open_model",
    "sequence_keys",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
