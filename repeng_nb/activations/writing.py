"""A model writing, a token at a time."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from tokenizers.decoders import DecodeStream
from transformers.cache_utils import DynamicLayer

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.attention import attending
from repeng_nb.activations.forward import input_device, logits_at, reading
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Kept, pack_tree, rounded_up
from repeng_nb.errors import UserError


def write(
    model: Model, prompt: list[int], layers: Sequence[int], max_new_tokens: int, temperature: float, seed: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Each new token with its activations, which are read in the pass that chooses the token after it."""
    batch, ends, source = (
        Batch(model.network, [prompt]),
        model.end_tokens,
        torch.Generator().manual_seed(seed),
    )
    blocks = architectures.blocks(model.network)
    with hardware.needing_memory(f"write after {len(prompt):,} tokens"):
        logits = batch.next_logits()
        for _ in range(max_new_tokens):
            token = choose(model, logits, temperature, [source])
            if token.item() in ends:
                return
            batch.extend(token, [0])
            with reading(model.network, blocks, layers, lambda stream: stream[-1]) as found:
                logits = batch.next_logits()
            yield int(token), torch.stack([found[layer].cpu() for layer in layers]).float().numpy()


def choose(
    model: Model, logits: torch.Tensor, temperature: float, sources: list[torch.Generator]
) -> torch.Tensor:
    """A token for each row of logits, drawn with that row's generator."""
    if logits.isnan().any():
        raise UserError(f"{model.name} overflows in {model.dtype}. Set dtype to bfloat16 or float32.")
    if temperature:
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        uniform = torch.stack([torch.rand(logits.shape[1], generator=source) for source in sources])
        logits = logits - temperature * (-uniform.log()).log()
    return logits.argmax(dim=1)


class Speller:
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


class Batch:
    """Sequences of one length that grow a token at a time, in any model. Their common opening is computed once."""

    def __init__(self, network: Any, prompts: list[list[int]]) -> None:
        self.network = network
        takes = inspect.signature(network.forward).parameters
        self.last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self.cache_name = "cache" if "cache" in takes else "past_key_values"  # renamed within transformers 5
        self.tokens = torch.tensor(prompts, device=input_device(network))
        self.cache: Any = None
        self.cached = 0
        common = int((self.tokens == self.tokens[0]).all(dim=0)[:-1].cumprod(dim=0).sum())
        if common and len(prompts) > 1:
            cache = self._forward(self.tokens[:1, :common]).get(self.cache_name)
            # Only full attention is sure to resume rightly with several tokens at once.
            if all(type(layer) is DynamicLayer for layer in getattr(cache, "layers", [None])):
                cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long))
                self.cache, self.cached = cache, common

    def next_logits(self) -> torch.Tensor:
        output = self._forward(self.tokens[:, self.cached :])
        self.cache = output.get(self.cache_name)
        self.cached = 0 if self.cache is None else self.tokens.shape[1]
        return output.logits[:, -1].float().cpu()

    def extend(self, tokens: torch.Tensor, kept: list[int]) -> None:
        """Appends a token to each sequence, and drops those that have ended."""
        self.tokens = torch.cat([self.tokens, tokens[:, None].to(self.tokens.device)], dim=1)[kept]
        if self.cache is not None and len(kept) < len(tokens):
            self.cache.reorder_cache(torch.tensor(kept))

    @torch.inference_mode()
    def _forward(self, tokens: torch.Tensor) -> Any:
        past = {} if self.cache is None else {self.cache_name: self.cache}
        return self.network(input_ids=tokens, use_cache=True, **past, **self.last_only)


class TreeBatch:
    """Sequences of any lengths that grow a token at a time, by at most `room`. They start as one prefix tree.

    The prompts must be sorted, and with their replies no longer than `longest_in_tree`.
    """

    @torch.inference_mode()
    def __init__(self, network: Any, prompts: list[list[int]], room: int) -> None:
        self.network, tree = network, pack_tree(prompts)
        self.width = max(map(len, prompts))
        # Each row's keys end at `width`, so that a step writes one column. What stands before them is masked.
        places = np.stack([np.pad(path, (self.width - len(path), room)) for path in tree.paths])
        kept = Kept(np.arange(tree.tokens.size))
        self.logits = logits_at(network, replace(rounded_up(tree), keep=kept), tree.last_tokens)
        self.layers = []
        while kept.layers:
            self.layers.append([part[places].transpose(1, 2) for part in kept.layers.pop(0)])
        self.lengths = torch.tensor(list(map(len, prompts)), device=input_device(network))
        self.rows = list(range(len(prompts)))  # where each running sequence stands

    def next_logits(self) -> torch.Tensor:
        return self.logits[self.rows].float().cpu()

    @torch.inference_mode()
    def extend(self, tokens: torch.Tensor, kept: list[int]) -> None:
        """Appends a token to each sequence, and drops those that have ended."""
        # The last ones move into the gaps, so that few keys are copied.
        gaps = sorted(set(range(len(kept))) - {self.rows[row] for row in kept})
        moves = dict(zip((self.rows[row] for row in kept if self.rows[row] >= len(kept)), gaps, strict=True))
        self.rows = [moves.get(self.rows[row], self.rows[row]) for row in kept]
        for held in [self.lengths, *chain(*self.layers)] if moves else []:
            held[gaps] = held[list(moves)]
        self.width, self.lengths = self.width + 1, self.lengths[: len(kept)] + 1
        tokens = tokens[kept][np.argsort(self.rows)].to(self.lengths.device)[:, None]
        is_filler = torch.arange(self.width, device=tokens.device) < self.width - self.lengths[:, None]
        mask, layers = torch.where(is_filler, -torch.inf, 0)[:, None, None], iter(self.layers)

        def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, kernel: Any) -> torch.Tensor:
            keys, values = (held[: len(kept), :, : self.width] for held in next(layers))
            keys[:, :, -1:], values[:, :, -1:] = key, value
            return kernel(query, keys, values, mask)

        with attending(self.network, attend):
            inputs = {"attention_mask": torch.ones_like(tokens), "position_ids": self.lengths[:, None] - 1}
            self.logits = self.network(input_ids=tokens, use_cache=False, **inputs).logits[:, 0]
