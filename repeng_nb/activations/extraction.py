"""Last-token activations, as an array or into the cache."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from repeng_nb.activations.alterations import hooks_only_watching, not_for_the_cache
from repeng_nb.activations.cache import ActivationCache, require_finite, sequence_keys
from repeng_nb.activations.forward import last_token_activations
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, longest_in_tree, run_passes, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.rates import record_rate


@dataclass(frozen=True)
class Extraction:
    """What a call of `fill_cache` did. Rows are distinct sequences."""

    rows_computed: int
    rows_found: int
    flat_tokens: int  # in the computed rows
    tokens_computed: int  # what went through the model for them
    seconds: float  # without loading the model


def extract(
    model: Model,
    texts: Iterable[str],
    layers: Iterable[int],
    chat_template: bool = False,
    name_row: Callable[[int], str] = "texts[{}]".format,
) -> np.ndarray:
    """Read a model's activations at the last token of each text. No cache is used.

    Parameters
    ----------
    model : Model
    texts : iterable of str
    layers : iterable of int
        Layer `k` is the output of block `k`, counted from 0, before any final norm.
    chat_template : bool
        Whether a text is the user's turn, followed by the opening of the assistant's.
    name_row : callable
        What a message calls the text at an index.

    Returns
    -------
    ndarray of shape (texts, layers, hidden)
        In float32.
    """
    layers, sequences = model.check_layers(layers), model.encode(texts, chat_template, name_row)
    model.check_sequences(sequences, name_row)
    rows_of: dict[tuple[int, ...], list[int]] = {}
    for row, tokens in enumerate(sequences):
        rows_of.setdefault(tuple(tokens), []).append(row)
    distinct = list(rows_of)
    activations = np.empty((len(sequences), len(layers), model.hidden_size), np.float32)
    with progress_bar("Extracting", total_work(distinct)) as bar:
        for done in _passes(model, distinct, layers):
            for index, values in zip(done.rows, done.values, strict=True):
                activations[rows_of[distinct[index]]] = values
            bar.update(done.work)
    return activations


def fill_cache(model: Model, sequences: Sequence[Tokens], layers: Iterable[int]) -> Extraction:
    """Computes what the cache lacks. If that is nothing, no weights are loaded."""
    model.check_sequences(sequences)
    cache = ActivationCache(model.identity)
    jobs, n_found = cache.absent_work(sequences, model.check_layers(layers))
    if not jobs:
        return Extraction(0, n_found, 0, 0, 0.0)

    if model.has_other_weights:
        raise not_for_the_cache("been changed in memory")
    cache.create()  # a folder that cannot be written shows before the long work
    longest_in_tree(model)  # loads and checks the model outside the time
    started, tokens_computed = time.perf_counter(), 0
    with (
        progress_bar("Extracting", sum(map(total_work, jobs.values()))) as bar,
        hooks_only_watching(model.network),
    ):
        for wanted, job in jobs.items():
            save = partial(_save, cache, sequence_keys(job), wanted)
            tokens_computed += save_in_shards(_passes(model, job, wanted), save, bar)
    lengths = [len(tokens) for job in jobs.values() for tokens in job]
    seconds = time.perf_counter() - started
    record_rate(model, sum(total_work(job) * (max(wanted) + 1) for wanted, job in jobs.items()), seconds)
    return Extraction(len(lengths), n_found, sum(lengths), tokens_computed, seconds)


def _passes(model: Model, sequences: Sequence[Tokens], layers: Sequence[int]) -> Iterator[Pass]:
    def compute(pack: Pack, rows: list[int]) -> np.ndarray:
        activations = last_token_activations(model.network, pack, layers)
        for index, layer in enumerate(layers):
            require_finite(activations[:, index], model.identity, f"activations at layer {layer}")
        return activations

    return run_passes(model, sequences, compute)


def _save(
    cache: ActivationCache, keys: list[str], layers: Sequence[int], rows: list[int], values: np.ndarray
) -> None:
    cache.write([keys[row] for row in rows], {layer: values[:, index] for index, layer in enumerate(layers)})
