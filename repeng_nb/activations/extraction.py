"""Extracts activations at one position of each input, as an array or into the cache."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from repeng_nb.activations.alterations import hooks, read_only_hooks, uncacheable_error
from repeng_nb.activations.cache import ActivationCache, Averaged, require_finite, sequence_keys
from repeng_nb.activations.forward import activations_at, read
from repeng_nb.activations.likelihood import LogProbabilityCache, path_log_probabilities, predicting_places
from repeng_nb.activations.loaded import as_model
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, longest_in_tree, run_passes, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.rates import record_rate
from repeng_nb.activations.spans import Encoder
from repeng_nb.datasets.conversations import Input, Position

_NEARLY_ALL = 0.9  # of the blocks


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

    A text's span is all its tokens but the BOS. A conversation's is the visible content of its last assistant turn.

    Parameters
    ----------
    model : Model or transformers model
    texts : iterable of str or of conversations
        A conversation is a list of turns, each a dictionary with a `role` and its `content`, and perhaps
        `tool_calls` or `reasoning_content`. The first may hold the `tools`.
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
        for done in _passes(model, distinct, layers, [range(0)] * len(distinct)):
            for index, values in zip(done.rows, done.values["activations"], strict=True):
                activations[copies[index]] = values
            bar.update(done.work)
    return activations


def token_activations(model: Model, tokens: Tokens, layers: Sequence[int]) -> np.ndarray:
    """Return the activations at every token of one sequence, of shape (tokens, layers, hidden)."""
    (done,) = run_passes(
        model, [tokens], lambda pack, _: activations_at(model.network, pack, layers, pack.paths[0])
    )
    require_finite(done.values, model.identity, "activations")
    return done.values


def fill_cache(
    model: Model, sequences: Sequence[Tokens], layers: Iterable[int], answers: Iterable[range] | None = None
) -> Extraction:
    """Compute and store the activations that the cache lacks. If it lacks none, no weights are loaded.

    `answers` holds a range of each sequence's tokens, which may be empty. A pass that goes nearly to the model's
    end anyway goes on, and leaves their sum where `log_probabilities` finds it.
    """
    model.check_sequences(sequences)
    cache = ActivationCache(model.identity)
    jobs, n_found = cache.missing_by_layers(sequences, model.check_layers(layers))
    if not jobs:
        return Extraction(0, n_found, 0, 0, 0.0)

    if model.has_other_weights:
        raise uncacheable_error("been changed in memory")
    cache.create()  # a folder that cannot be written shows before the long work
    longest_in_tree(model)  # loads and checks the model outside the time
    started, tokens_computed = time.perf_counter(), 0
    # A hook that only seems to watch may yet change the logits.
    answer_of = (
        {}
        if answers is None or hooks(model.network)
        else dict(zip(sequence_keys(sequences), answers, strict=True))
    )
    with (
        progress_bar("Extracting", sum(map(total_work, jobs.values()))) as bar,
        read_only_hooks(model.network),
    ):
        for wanted, job in jobs.items():
            keys, is_deep = sequence_keys(job), max(wanted) + 1 >= _NEARLY_ALL * model.n_layers
            scored = [answer_of.get(key, range(0)) if is_deep else range(0) for key in keys]
            save = partial(_save, cache, keys, wanted, job, scored)
            tokens_computed += save_in_shards(_passes(model, job, wanted, scored), save, bar)
    lengths = [len(tokens) for job in jobs.values() for tokens in job]
    seconds = time.perf_counter() - started
    record_rate(model, sum(total_work(job) * (max(wanted) + 1) for wanted, job in jobs.items()), seconds)
    return Extraction(len(lengths), n_found, sum(lengths), tokens_computed, seconds)


def cached_keys(
    model: Model,
    readings: Mapping[str, Sequence[Tokens]],
    layers: Iterable[int],
    answers: Iterable[range] | None = None,
) -> dict[str, list[str]]:
    """Fill the cache for several named lists of sequences in one pass, and give each list's keys in it."""
    fill_cache(model, [tokens for each in readings.values() for tokens in each], layers, answers)
    return {name: sequence_keys(each) for name, each in readings.items()}


def _passes(
    model: Model, sequences: Sequence[Tokens], layers: Sequence[int], answers: Sequence[range]
) -> Iterator[Pass]:
    """Run passes that give each row its `activations` and, if it has an answer, the `sum` of its log-probabilities."""
    starts = [tokens.start if isinstance(tokens, Averaged) else len(tokens) - 1 for tokens in sequences]
    has_answers = any(answers)

    def compute(pack: Pack, rows: list[int]) -> np.ndarray:
        paths = dict(zip(rows, pack.paths, strict=True))
        spans = [path[starts[row] :] for row, path in paths.items()]
        scored = [
            path[answers[row].start - 1 : answers[row].stop] for row, path in paths.items() if answers[row]
        ]
        # The next tree may need the kept opening's keys in every block.
        predicted = (
            pack.last_tokens[:1] if pack.keep and has_answers and not scored else predicting_places(scored)
        )
        activations, logits = read(model.network, pack, layers, spans, predicted)
        for index, layer in enumerate(layers):
            require_finite(activations[:, index], model.identity, f"activations at layer {layer}")
        values = np.zeros(len(rows), [("activations", "f4", activations.shape[1:]), ("sum", "f4")])
        values["activations"] = activations
        if scored:
            values["sum"][[bool(answers[row]) for row in rows]] = path_log_probabilities(
                model, pack, scored, logits
            )
        return values

    first_read = [
        min(start, answer.start - 1) if answer else start
        for start, answer in zip(starts, answers, strict=True)
    ]
    return run_passes(model, sequences, compute, first_read=first_read)


def _save(
    cache: ActivationCache,
    keys: list[str],
    layers: Sequence[int],
    sequences: Sequence[Tokens],
    answers: Sequence[range],
    rows: list[int],
    values: np.ndarray,
) -> None:
    if scored := [row for row in rows if answers[row]]:  # first, as a row whose activations are there is done
        sums = LogProbabilityCache(cache.identity)
        ends = [sequences[row][: answers[row].stop] for row in scored]
        found = values["sum"][[bool(answers[row]) for row in rows]]
        sums.write(sums.keys(ends, [answers[row].start for row in scored]), found)
    by_layer = {layer: values["activations"][:, index] for index, layer in enumerate(layers)}
    cache.write([keys[row] for row in rows], by_layer)
