"""Truth probes and capability tests for language models: the package under the book's notebooks."""

import warnings
from importlib import import_module
from typing import Any

from repeng_nb import package_code  # noqa: F401 (now, so that the code is known as it was imported)

warnings.filterwarnings("ignore", "IProgress not found")  # progress bars are text on purpose

# Imported on first use, so that `import repeng_nb` loads no torch.
_HOMES = {
    "NotShown": "errors",
    "Study": "study",
    "TruthMonitor": "monitor",
    "UserError": "errors",
    "extract": "activations",
    "load_dataset": "datasets",
    "load_model": "activations",
    "make_probe": "probes",
    "measurement": "study",
    "open_chapter": "study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'repeng_nb' has no attribute {name!r}")
    return getattr(import_module(f"repeng_nb.{_HOMES[name]}"), name)
