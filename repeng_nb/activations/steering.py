"""Adding a vector to the residual stream while the model reads."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from repeng_nb.activations import architectures


@dataclass(frozen=True)
class SteeringVector:
    """A vector to add to the residual stream, at every token.

    Parameters
    ----------
    layer : int
        The block to whose output it is added.
    vector : ndarray of shape (hidden,)
    """

    layer: int
    vector: np.ndarray

    @property
    def mark(self) -> list[int]:
        """The prefix that sets its results apart in the cache. No token sequence begins with a negative number."""
        vector_hash = hashlib.blake2b(np.asarray(self.vector, "<f4").tobytes(), digest_size=16).digest()
        return [-1, self.layer, *np.frombuffer(vector_hash, "<i4").tolist()]

    @contextmanager
    def applied(self, network: PreTrainedModel) -> Iterator[None]:
        def add(block: Any, inputs: Any, output: Any) -> None:
            stream = architectures.block_output(output, network.config)
            stream += torch.tensor(self.vector, dtype=stream.dtype, device=stream.device)

        with architectures.blocks(network)[self.layer].register_forward_hook(add):
            yield
