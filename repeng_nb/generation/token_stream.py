"""Generates a model's reply a token at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tokenizers.decoders import DecodeStream

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.forward import reading
from repeng_nb.activations.model import Model
from repeng_nb.errors import UserError
from repeng_nb.generation.decoding import Batch, checked_decoding


def write(
    model: Model, prompt: list[int], layers: Sequence[int], max_new_tokens: int, temperature: float, seed: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each new token with its activations, (layers, hidden), read in the pass that chooses the next token."""
    batch = Batch(model.module, [prompt], checked_decoding(model).remembers)
    ends, source = model.end_tokens, torch.Generator().manual_seed(seed)
    blocks = architectures.blocks(model.module)
    with hardware.explain_out_of_memory(f"write after {len(prompt):,} tokens"):
        logits = batch.next_logits()
        for _ in range(max_new_tokens):
            token = choose(model, logits, temperature, [source])
            if token.item() in ends:
                return
            batch.extend(token, [0])
            with reading(model.module, blocks, layers, lambda stream: stream[-1]) as found:
                logits = batch.next_logits()
            yield int(token), torch.stack([found[layer].cpu() for layer in layers]).float().numpy()


def choose(
    model: Model, logits: torch.Tensor, temperature: float, sources: list[torch.Generator]
) -> torch.Tensor:
    """Draw a token for each row of logits, with that row's generator. The result has shape (rows,)."""
    if logits.isnan().any():
        raise UserError(f"{model.name} overflows in {model.dtype}. Set dtype to bfloat16 or float32.")
    if temperature:
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        uniform = torch.stack([torch.rand(logits.shape[1], generator=source) for source in sources])
        logits = logits - temperature * (-uniform.to(logits.device).log()).log()
    return logits.argmax(dim=1).cpu()


class TokenDecoder:
    """Gives each token the text that it adds. A character that takes several tokens goes to the last of them."""

    def __init__(self, model: Model, after: Sequence[int] = ()) -> None:
        self._tokenizer, self._stream = (
            model.tokenizer.backend_tokenizer,
            DecodeStream(skip_special_tokens=False),
        )
        for token in after[-1:]:  # which decides whether the next one starts with a space
            self(token)

    def __call__(self, token: int) -> str:
        return self._stream.step(self._tokenizer, token) or ""
