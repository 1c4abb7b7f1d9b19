"""Shows how far a long computation is, and saves it as it goes."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from tqdm import tqdm

from repeng_nb.activations.passes import Pass
from repeng_nb.lab import bring_into_view

SECONDS_A_SHARD = 15
BYTES_A_SHARD = 32 << 20
_is_hidden = ContextVar("is_hidden", default=False)


@contextmanager
def without_bars() -> Iterator[None]:
    """Hide the bars of jobs that are parts of a longer one, which shows its own."""
    before = _is_hidden.set(True)
    try:
        yield
    finally:
        _is_hidden.reset(before)


def progress_bar(label: str, tokens: int) -> tqdm:
    """Make a progress bar in plain text, as a widget would not reach the terminal. Short jobs show none."""
    bring_into_view()
    return tqdm(
        desc=label,
        total=tokens,
        unit=" tokens",
        unit_scale=True,
        file=sys.stderr,
        delay=2,
        mininterval=1 if sys.stderr.isatty() else 10,
        smoothing=0.05,
        disable=_is_hidden.get(),
    )


def save_in_shards(passes: Iterable[Pass], save: Callable[[dict[int, np.ndarray]], None], bar: tqdm) -> int:
    """Call `save` with the new values by row, every few seconds and when interrupted. Count the tokens computed."""
    pending: dict[int, np.ndarray] = {}
    tokens, saved_at = 0, time.monotonic()

    def flush() -> None:
        found = pending.copy()
        pending.clear()
        if found:
            save(found)

    try:
        for done in passes:
            pending.update(zip(done.rows, done.values, strict=True))
            tokens += done.tokens_computed
            bar.update(done.work)
            is_due = time.monotonic() - saved_at >= SECONDS_A_SHARD
            if is_due or sum(values.nbytes for values in pending.values()) >= BYTES_A_SHARD:
                flush()
                saved_at = time.monotonic()
    finally:
        flush()
    return tokens
