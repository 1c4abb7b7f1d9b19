"""Activations at one position of each input, as an array or into the cache."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from repeng_nb.activations.alterations import hooks_only_watching, not_for_the_cache
from repeng_nb.activations.cache import ActivationCache, Averaged, require_finite, sequence_keys
from repeng_nb.activations.forward import activations_at, last_token_activations, mean_activations
from repeng_nb.activations.loaded import as_model
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, longest_in_tree, run_passes, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.rates import record_rate
from repeng_nb.activations.spans import Encoder
from repeng_nb.conversations import Input, Position


@dataclass(frozen=True)
class Extraction:
    """What a call of `fill_cache` did. Rows are distinct sequences."""

    rows_computed: int
    rows_found: int
    flat_tokens: int  # in the computed rows
    tokens_computed: int  # what went through the model for them
    seconds: float  # without loading the model


def extract(
    model: Any,
    texts: Iterable[Input],
    layers: Iterable[int],
    chat_template: bool = False,
    name_row: Callable[[int], str] = "texts[{}]".format,
    *,
    position: Position = "last",
    system: str = "",
    template_options: Mapping[str, Any] | None = None,
    control_tokens: bool = False,
    tokenizer: Any = None,
) -> np.ndarray:
    """Read a model's activations for each text or conversation. No cache is used.

    A text's span is all its tokens but the BOS. A conversation's is the content of its last assistant turn.

    Parameters
    ----------
    model : Model or transformers model
    texts : iterable of str or of conversations
        A conversation is a list of turns, each a dictionary with a `role` and its `content`.
    layers : iterable of int
        Layer `k` is the output of block `k`, counted from 0, before any final norm.
    chat_template : bool
        Whether a text is the user's turn, followed by the opening of the assistant's.
    name_row : callable
        What a message calls the text at an index.
    position : {"last", "mean"} or int
        The span's last token, the mean over it, or a token counted from its end, such as -2.
    system : str
        A system turn for whatever goes through the chat template and has none.
    template_options : dict, optional
        The chat template's own, such as `{"enable_thinking": False}`.
    control_tokens : bool
        Whether a text that spells a control token, such as `<|im_end|>`, means that token. By default it is text.
    tokenizer : optional
        For a transformers model; by default the one saved under its name.

    Returns
    -------
    ndarray of shape (texts, layers, hidden)
        In float32.
    """
    model = as_model(model, tokenizer)
    encoder = Encoder(model, position, chat_template, system, template_options or {}, control_tokens)
    layers, sequences = model.check_layers(layers), encoder.sequences(texts, name_row)
    model.check_sequences(sequences, name_row)
    rows_of: dict[str, list[int]] = {}
    for row, key in enumerate(sequence_keys(sequences)):
        rows_of.setdefault(key, []).append(row)
    copies = list(rows_of.values())
    distinct = [sequences[rows[0]] for rows in copies]
    activations = np.empty((len(sequences), len(layers), model.hidden_size), np.float32)
    with progress_bar("Extracting", total_work(distinct)) as bar:
        for done in _passes(model, distinct, layers):
            for index, values in zip(done.rows, done.values, strict=True):
                activations[copies[index]] = values
            bar.update(done.work)
    return activations


def token_activations(model: Model, tokens: Tokens, layers: Sequence[int]) -> np.ndarray:
    """Of shape (tokens, layers, hidden), for one sequence."""
    (done,) = run_passes(
        model, [tokens], lambda pack, _: activations_at(model.network, pack, layers, pack.paths[0])
    )
    require_finite(done.values, model.identity, "activations")
    return done.values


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
        if any(isinstance(sequences[row], Averaged) for row in rows):
            starts = [getattr(sequences[row], "start", -1) for row in rows]
            activations = mean_activations(model.network, pack, layers, starts)
        else:
            activations = last_token_activations(model.network, pack, layers)
        for index, layer in enumerate(layers):
            require_finite(activations[:, index], model.identity, f"activations at layer {layer}")
        return activations

    return run_passes(model, sequences, compute)


def _save(
    cache: ActivationCache, keys: list[str], layers: Sequence[int], rows: list[int], values: np.ndarray
) -> None:
    cache.write([keys[row] for row in rows], {layer: values[:, index] for index, layer in enumerate(layers)})
