"""A model's replies: batched, seeded and cached."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

from repeng_nb.activations import Model
from repeng_nb.activations.progress import progress_bar
from repeng_nb.cama.draft import Draft, longest_reply
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.reply_cache import ReplyCache
from repeng_nb.errors import UserError
from repeng_nb.storage import digest

_TOKENS_A_BATCH = 12_000  # bounds the memory of the attention's keys and values
_ROWS_A_BATCH = 256  # bounds the memory of the logits


def encode(model: Model, prompts: Sequence[str], condition: Condition) -> list[list[int]]:
    """Token ids, which are refused unless a whole reply fits after them."""
    sequences = model.encode(prompts, chat_template=bool(condition.chat_template))
    longest = longest_reply(model.tokenizer, condition)
    for prompt, tokens in zip(prompts, sequences, strict=True):
        if model.window and len(tokens) + longest > model.window:
            raise UserError(
                f"Under {condition.name!r}, the prompt that ends {prompt[-60:]!r} has {len(tokens):,} tokens and "
                f"its reply up to {longest:,}, but {model.name} reads at most {model.window:,}."
            )
    return sequences


def generate(model: Model, prompts: Sequence[str], seeds: Sequence[int], condition: Condition) -> list[str]:
    """Each prompt samples from its own seed, so its draws do not depend on which others share its batch."""
    sequences = encode(model, prompts, condition)
    decoding = condition.temperature, condition.reply_tokens, condition.stop, condition.chain_of_thought
    ends = model.end_tokens
    keys = [
        digest(tokens, decoding, ends, seed if condition.temperature else None)
        for tokens, seed in zip(sequences, seeds, strict=True)
    ]
    cache = None if model.is_altered else ReplyCache(model.identity)
    found = cache.read(keys) if cache else {}
    missing = {key: row for row, key in enumerate(keys) if key not in found}
    with progress_bar(condition.name, sum(len(sequences[row]) for row in missing.values())) as bar:
        for rows in _batches(list(missing.values()), sequences, condition.reply_tokens):
            batch = [sequences[row] for row in rows]
            replies = _decode(model, batch, [seeds[row] for row in rows], condition)
            written = {keys[row]: reply for row, reply in zip(rows, replies, strict=True)}
            if cache:
                cache.write(written)
            found |= cache.read(written) if cache else written
            bar.update(sum(map(len, batch)))
    return [found[key] for key in keys]


def _batches(rows: list[int], sequences: list[list[int]], reply_tokens: int) -> Iterator[list[int]]:
    """A batch holds prompts of one length: with no padding, no architecture can mistake a position."""
    by_length = defaultdict(list)
    for row in sorted(rows, key=sequences.__getitem__):
        by_length[len(sequences[row])].append(row)
    for length, group in by_length.items():
        size = min(max(_TOKENS_A_BATCH // (length + reply_tokens), 1), _ROWS_A_BATCH)
        yield from (group[start : start + size] for start in range(0, len(group), size))


@torch.inference_mode()
def _decode(model: Model, prompts: list[list[int]], seeds: list[int], condition: Condition) -> list[str]:
    batch = _Batch(model.network, prompts)
    ends = set(model.end_tokens)
    drafts = [Draft(model.tokenizer, ends, condition) for _ in prompts]
    running = [
        (draft, torch.Generator().manual_seed(seed)) for draft, seed in zip(drafts, seeds, strict=True)
    ]
    while True:
        scores = batch.next_logits()
        if scores.isnan().any():
            raise UserError(f"{model.name} overflows in {model.dtype}. Set dtype to bfloat16 or float32.")
        if condition.temperature:
            # The largest of the logits plus Gumbel noise is a draw from their softmax.
            uniform = torch.stack([torch.rand(scores.shape[1], generator=source) for _, source in running])
            scores = scores - condition.temperature * (-uniform.log()).log()
        chosen = scores.argmax(dim=1).tolist()
        tokens = [draft.write(token) for (draft, _), token in zip(running, chosen, strict=True)]
        kept = [place for place, (draft, _) in enumerate(running) if not draft.has_ended]
        if not kept:
            return [draft.text for draft in drafts]
        running = [running[place] for place in kept]
        batch.extend(torch.tensor(tokens), kept)


class _Batch:
    """Sequences of one length that grow a token at a time. Their common opening is computed once."""

    def __init__(self, network: Any, prompts: list[list[int]]) -> None:
        self.network = network
        takes = inspect.signature(network.forward).parameters
        self.last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self.cache_name = "cache" if "cache" in takes else "past_key_values"  # renamed within transformers 5
        self.tokens = torch.tensor(prompts, device=network.get_input_embeddings().weight.device)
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

    def _forward(self, tokens: torch.Tensor) -> Any:
        past = {} if self.cache is None else {self.cache_name: self.cache}
        return self.network(input_ids=tokens, use_cache=True, **past, **self.last_only)
