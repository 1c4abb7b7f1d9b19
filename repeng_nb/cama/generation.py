"""A model's replies: batched, seeded and cached."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from repeng_nb.activations import Model
from repeng_nb.activations.progress import progress_bar
from repeng_nb.activations.writing import Batch, choose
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
    batch = Batch(model.network, prompts)
    ends = set(model.end_tokens)
    drafts = [Draft(model.tokenizer, ends, condition) for _ in prompts]
    running = [
        (draft, torch.Generator().manual_seed(seed)) for draft, seed in zip(drafts, seeds, strict=True)
    ]
    while True:
        sources = [source for _, source in running]
        chosen = choose(model, batch.next_logits(), condition.temperature, sources).tolist()
        tokens = [draft.write(token) for (draft, _), token in zip(running, chosen, strict=True)]
        kept = [place for place, (draft, _) in enumerate(running) if not draft.has_ended]
        if not kept:
            return [draft.text for draft in drafts]
        running = [running[place] for place in kept]
        batch.extend(torch.tensor(tokens), kept)
