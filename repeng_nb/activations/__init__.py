"""From texts to a model's activations, and the cache that keeps them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from repeng_nb import released
from repeng_nb.activations.cache import ActivationCache, ModelIdentity, sequence_keys

if TYPE_CHECKING:
    from repeng_nb.activations.extraction import Extraction, extract, fill_cache
    from repeng_nb.activations.likelihood import log_probabilities
    from repeng_nb.activations.model import Model, load_model, open_model
    from repeng_nb.activations.spans import Encoder
    from repeng_nb.activations.steering import SteeringVector

# Imported on first use, so that reading the cache loads no torch.
_HOMES = {
    "Encoder": "spans",
    "Extraction": "extraction",
    "Model": "model",
    "SteeringVector": "steering",
    "extract": "extraction",
    "fill_cache": "extraction",
    "load_model": "model",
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
    "extract",
    "fill_cache",
    "load_model",
    "log_probabilities",
    "open_model",
    "sequence_keys",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return released.names_of(__name__)(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
