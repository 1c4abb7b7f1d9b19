"""Making a model write: its replies and their cache, servers, fine-tuning, and reading an answer from a reply."""

import lazy_loader

# The names in `__init__.pyi` are imported on first use, so that asking a server loads no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
