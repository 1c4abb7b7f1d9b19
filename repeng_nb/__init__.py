"""Truth probes and capability tests for language models: the package under the book's notebooks."""

import warnings

import lazy_loader

from repeng_nb import package_code  # now, so that the code is known as it was imported

warnings.filterwarnings("ignore", "IProgress not found")  # progress bars are text on purpose

# The names in `__init__.pyi` are imported on first use, so that `import repeng_nb` loads no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
