"""From texts to a model's activations, and the cache that keeps them."""

import lazy_loader

# The names in `__init__.pyi` are imported on first use, so that reading the cache loads no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
