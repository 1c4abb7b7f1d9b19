"""A model's replies: batched, seeded and cached."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch

from repeng_nb.activations import Model, hardware
from repeng_nb.activations.passes import one_pass_at_a_time, smaller_budget
from repeng_nb.activations.progress import progress_bar
from repeng_nb.datasets.thinking import TAGS
from repeng_nb.errors import UserError
from repeng_nb.generation.decoding import Batch, TreeBatch, checked_decoding
from repeng_nb.generation.draft import Draft, longest_reply
from repeng_nb.generation.reply_cache import ReplyCache
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.generation.token_stream import choose
from repeng_nb.package_code import edits_to
from repeng_nb.storage import digest

# Tokens bound the memory of the attention's keys and values, and rows that of the logits.
_CPU_TOKENS_A_BATCH = 12_000
_CPU_ROWS_A_BATCH, _GPU_ROWS_A_BATCH = 256, 1024
_SHARE_OF_FREE_MEMORY = 0.3  # a batch's keys and values are held twice while it starts


def encode(model: Model, prompts: Sequence[str], settings: ReplySettings) -> list[list[int]]:
    """Turn prompts into token ids, and refuse any prompt that leaves no room for a whole reply."""
    if not settings.chat_template and (settings.system or settings.template_options):
        raise UserError(f"Under {settings.name!r}, `system` and `template_options` need `chat_template`.")
    sequences = model.encode(
        prompts,
        bool(settings.chat_template),
        lambda index: f"Under {settings.name!r}, the prompt that ends {prompts[index][-60:]!r}",
        system=settings.system,
        template_options=settings.template_options,
        control_tokens=bool(settings.control_tokens),
    )
    longest = longest_reply(model.tokenizer, settings)
    for prompt, tokens in zip(prompts, sequences, strict=True):
        if model.window and len(tokens) + longest > model.window:
            raise UserError(
                f"Under {settings.name!r}, the prompt that ends {prompt[-60:]!r} has {len(tokens):,} tokens and "
                f"its reply up to {longest:,}, but {model.name} reads at most {model.window:,}."
            )
    return sequences


def generate(
    model: Model, prompts: Sequence[str], seeds: Sequence[int], settings: ReplySettings
) -> list[str]:
    """Generate a reply to each prompt from its own seed, so that its draws do not depend on the rest of its batch."""
    return generate_from_tokens(model, encode(model, prompts, settings), seeds, settings)


def generate_from_tokens(
    model: Model, sequences: list[list[int]], seeds: Sequence[int], settings: ReplySettings
) -> list[str]:
    """Generate replies as `generate` does, for prompts that are already tokens."""
    # A cache may hold replies that ran past a stop with a special token, so such a stop has a key of its own.
    stop = [settings.stop] if model.controls.spelled_in(settings.stop) else settings.stop
    decoding = settings.temperature, settings.reply_tokens, stop, settings.chain_of_thought
    ends, edits = model.end_tokens, edits_to("activations", "generation")
    keys = [
        digest(tokens, decoding, ends, seed if settings.temperature else None, *edits)
        for tokens, seed in zip(sequences, seeds, strict=True)
    ]
    cache = None if model.is_altered else ReplyCache(model.identity)
    found = cache.read(keys) if cache else {}
    missing = {key: row for row, key in enumerate(keys) if key not in found}
    with progress_bar(settings.name, sum(len(sequences[row]) for row in missing.values())) as bar:
        for rows, replies in _in_batches(model, list(missing.values()), sequences, seeds, settings):
            written = {keys[row]: reply for row, reply in zip(rows, replies, strict=True)}
            if cache:
                cache.write(written)
            found |= cache.read(written) if cache else written
            bar.update(sum(len(sequences[row]) for row in rows))
    return [found[key] for key in keys]


def _opened_thought(model: Model, prompt: list[int]) -> str:
    """Return the tag with which the prompt opens a thought, if any: some templates begin the model's thinking."""
    ending = model.tokenizer.decode(prompt[-16:]).rstrip()
    return next((tag for tag in TAGS if ending.endswith(tag)), "")


def _in_batches(
    model: Model, rows: list[int], sequences: list[list[int]], seeds: Sequence[int], settings: ReplySettings
) -> Iterator[tuple[list[int], list[str]]]:
    """Yield each batch's rows and replies.

    Where a prefix tree would be wrong, a batch holds prompts of one length, so that no position can be mistaken.
    """
    if not rows:
        return
    room = longest_reply(model.tokenizer, settings)
    longest = checked_decoding(model).longest_in_tree - room
    budget, most_rows = _batch_limits(model)
    by_length: dict[int | None, list[int]] = {}
    for row in sorted(rows, key=sequences.__getitem__):
        by_length.setdefault(len(sequences[row]) if len(sequences[row]) > longest else None, []).append(row)
    for length, waiting in by_length.items():
        while waiting:
            widths = np.maximum.accumulate([len(sequences[row]) + room for row in waiting[:most_rows]])
            sizes = widths * np.arange(1, len(widths) + 1)
            rows = waiting[: max(int(np.searchsorted(sizes, budget, "right")), 1)]
            prompts = [sequences[row] for row in rows]
            start = (
                partial(Batch, remembers=checked_decoding(model).remembers)
                if length
                else partial(TreeBatch, room=room)
            )
            try:
                with one_pass_at_a_time:
                    replies = _decode(
                        model, start(model.module, prompts), prompts, [seeds[r] for r in rows], settings
                    )
            except (RuntimeError, MemoryError) as error:
                budget = smaller_budget(error, int(sizes[len(rows) - 1]), prompts)
                continue
            yield rows, replies
            del waiting[: len(rows)]


def _batch_limits(model: Model) -> tuple[int, int]:
    """Give the most tokens and rows in a batch. On a GPU, they follow the memory that the loaded weights leave."""
    if model.module.device.type != "cuda":
        return _CPU_TOKENS_A_BATCH, _CPU_ROWS_A_BATCH
    bytes_a_token = 2 * model.n_layers * model.hidden_size * model.module.dtype.itemsize
    free = hardware.free_memory(model.device)
    return max(int(_SHARE_OF_FREE_MEMORY * free / bytes_a_token), 1), _GPU_ROWS_A_BATCH


@torch.inference_mode()
def _decode(
    model: Model,
    batch: Batch | TreeBatch,
    prompts: list[list[int]],
    seeds: list[int],
    settings: ReplySettings,
) -> list[str]:
    ends = set(model.end_tokens)
    drafts = [Draft(model.tokenizer, ends, settings, _opened_thought(model, tokens)) for tokens in prompts]
    running = [
        (draft, torch.Generator().manual_seed(seed)) for draft, seed in zip(drafts, seeds, strict=True)
    ]
    while True:
        sources = [source for _, source in running]
        chosen = choose(model, batch.next_logits(), settings.temperature, sources).tolist()
        tokens = [draft.write(token) for (draft, _), token in zip(running, chosen, strict=True)]
        kept = [place for place, (draft, _) in enumerate(running) if not draft.has_ended]
        if not kept:
            return [draft.text for draft in drafts]
        running = [running[place] for place in kept]
        batch.extend(torch.tensor(tokens), kept)
