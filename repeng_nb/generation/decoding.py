"""Sequences that grow a token at a time, and the check that the quick ways of growing them are right."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from transformers import PreTrainedModel
from transformers.cache_utils import DynamicLayer

from repeng_nb.activations import first_use, hardware
from repeng_nb.activations.attention import attending
from repeng_nb.activations.forward import input_device, logits_at
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import KeptTokens, pack_batch, pack_tree, pad_tree
from repeng_nb.activations.passes import longest_in_tree, one_pass_at_a_time

_STEPS = 2  # of the check


@dataclass(frozen=True)
class Decoding:
    """The fast ways of decoding that were seen to match the model's plain passes."""

    longest_in_tree: float  # for a `TreeBatch`; 0 if that is wrong
    remembers: bool  # for a `Batch`


_checked: WeakKeyDictionary[PreTrainedModel, Decoding] = WeakKeyDictionary()


def checked_decoding(model: Model) -> Decoding:
    """Return the fast ways of decoding that work. The first call tries each on a few rows: a wrong reply is silent."""
    limit = longest_in_tree(model)
    with one_pass_at_a_time, hardware.explain_out_of_memory(f"try {model.name} on a few words"):
        if model.module not in _checked:
            rows = first_use.sample_rows(model, min(limit or np.inf, model.window or np.inf) - _STEPS)
            alike = [row for row in rows if len(row) == max(map(len, rows))]
            in_tree = limit and _matches_plain_pass(
                model, partial(TreeBatch, room=_STEPS), rows, "in a prefix tree"
            )
            remembers = _matches_plain_pass(model, Batch, alike, "with its own cache")
            _checked[model.module] = Decoding(limit if in_tree else 0, remembers)
        return _checked[model.module]


@torch.inference_mode()
def _matches_plain_pass(
    model: Model, start: Callable[..., "Batch | TreeBatch"], rows: list[list[int]], way: str
) -> bool:
    """Check that a batch's logits match a plain pass's while its rows grow and the first of them ends."""
    try:
        batch, agrees = start(model.module, rows), True
        batch.next_logits()
        for step in range(_STEPS):
            tokens, kept = [row[-2:][0] for row in rows], list(range(len(rows)))[step:] or [0]
            batch.extend(torch.tensor(tokens), kept)
            rows = [[*rows[place], tokens[place]] for place in kept]
            plain = pack_batch(rows)
            expected = logits_at(model.module, plain, plain.last_tokens).float().cpu()
            agrees &= first_use.agree(batch.next_logits().cpu().numpy(), expected.numpy(), model.dtype)
        fault = "" if agrees else "it gives other logits"
    except Exception as error:  # whatever it is, plain passes got through
        if hardware.is_out_of_memory(error):
            raise
        fault = f"it fails ({error})"
    if fault:
        logging.getLogger(__name__).warning("%s writes in a slower way, since %s %s.", model.name, way, fault)
    return not fault


class Batch:
    """Sequences of one length that grow a token at a time, in any model. Their common opening is computed once.

    Unless it `remembers`, every step computes the whole sequences again.
    """

    def __init__(self, network: Any, prompts: list[list[int]], remembers: bool = True) -> None:
        self.network, self.remembers = network, remembers
        takes = inspect.signature(network.forward).parameters
        self.last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self.cache_name = "cache" if "cache" in takes else "past_key_values"  # renamed within transformers 5
        self.tokens = torch.tensor(prompts, device=input_device(network))
        self.cache: Any = None
        self.cached = 0
        common = int((self.tokens == self.tokens[0]).all(dim=0)[:-1].cumprod(dim=0).sum())
        if remembers and common and len(prompts) > 1:
            cache = self._forward(self.tokens[:1, :common]).get(self.cache_name)
            # Only full attention is sure to resume rightly with several tokens at once.
            if all(type(layer) is DynamicLayer for layer in getattr(cache, "layers", [None])):
                cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long))
                self.cache, self.cached = cache, common

    def next_logits(self) -> torch.Tensor:
        output = self._forward(self.tokens[:, self.cached :])
        self.cache = output.get(self.cache_name) if self.remembers else None
        self.cached = 0 if self.cache is None else self.tokens.shape[1]
        return output.logits[:, -1].float()

    def extend(self, tokens: torch.Tensor, kept: list[int]) -> None:
        """Append a token to each sequence, and drop those that have ended."""
        self.tokens = torch.cat([self.tokens, tokens[:, None].to(self.tokens.device)], dim=1)[kept]
        if self.cache is not None and len(kept) < len(tokens):
            self.cache.reorder_cache(torch.tensor(kept))

    @torch.inference_mode()
    def _forward(self, tokens: torch.Tensor) -> Any:
        past = {} if self.cache is None else {self.cache_name: self.cache}
        with hardware.steady_attention():
            return self.network(input_ids=tokens, use_cache=self.remembers, **past, **self.last_only)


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
        kept = KeptTokens(np.arange(tree.tokens.size))
        self.logits = logits_at(network, replace(pad_tree(tree), keep=kept), tree.last_tokens)
        self.layers = []
        while kept.layers:
            self.layers.append([part[places].transpose(1, 2) for part in kept.layers.pop(0)])
        self.lengths = torch.tensor(list(map(len, prompts)), device=input_device(network))
        self.rows = list(range(len(prompts)))  # where each running sequence stands

    def next_logits(self) -> torch.Tensor:
        return self.logits[self.rows].float()

    @torch.inference_mode()
    def extend(self, tokens: torch.Tensor, kept: list[int]) -> None:
        """Append a token to each sequence, and drop those that have ended."""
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
