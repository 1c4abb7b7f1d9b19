"""A study's best probe, made into one file that scores new texts."""

import lazy_loader

# The names in `__init__.pyi` are imported on first use, so scoring a text loads none of the code that makes a probe.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
