"""Extracts activations at one position of each input, as an array or into the cache."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from repeng_nb.activations.alterations import hooks, read_only_hooks, uncacheable_error
from repeng_nb.activations.cache import ActivationCache, Continuation, require_finite, sequence_keys
from repeng_nb.activations.forward import activations_at
from repeng_nb.activations.jobs import Job
from repeng_nb.activations.likelihood import LogProbabilityCache
from repeng_nb.activations.loaded import as_model
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Tokens
from repeng_nb.activations.passes import longest_in_tree, run_passes
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.rates import record_rate
from repeng_nb.activations.spans import Encoder
from repeng_nb.datasets.conversations import Input, Position

_NEARLY_ALL = 0.9  # of the blocks
Branches = Mapping[str, Sequence[Continuation]]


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
    position : {"last", "mean", "end"} or int
        The span's last token, the mean over it, the token that ends the turn (in a text, the last), or a token
        counted from the span's end, such as -2.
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
    job = Job(model, [sequences[rows[0]] for rows in copies], layers)
    activations = np.empty((len(sequences), len(layers), model.hidden_size), np.float32)
    with progress_bar("Extracting", job.work) as bar:
        for done in job.passes():
            for index, values in zip(done.rows, done.values, strict=True):
                activations[copies[index]] = values
            bar.update(done.work)
    return activations


def token_activations(model: Model, tokens: Tokens, layers: Sequence[int]) -> np.ndarray:
    """Return the activations at every token of one sequence, of shape (tokens, layers, hidden)."""
    (done,) = run_passes(
        model, [tokens], lambda pack, _: activations_at(model.module, pack, layers, pack.paths[0])
    )
    require_finite(done.values, model.identity, "activations")
    return done.values


def fill_cache(
    model: Model, sequences: Sequence[Tokens], layers: Iterable[int], branches: Branches | None = None
) -> Extraction:
    """Compute and store the activations that the cache lacks. If it lacks none, no weights are loaded.

    `branches` holds, by a sequence's key, continuations that share most of its tokens. A pass that goes nearly to
    the model's end anyway takes them along, and leaves their scores where `log_probabilities` finds them.
    """
    model.check_sequences(sequences)
    cache = ActivationCache(model.identity)
    missing, n_found = cache.missing_by_layers(sequences, model.check_layers(layers))
    if not missing:
        return Extraction(0, n_found, 0, 0, 0.0)

    if model.has_other_weights:
        raise uncacheable_error("been changed in memory")
    cache.create()  # a folder that cannot be written shows before the long work
    longest = min(
        longest_in_tree(model), model.window or np.inf
    )  # loads and checks the model outside the time
    if hooks(model.module):  # one that only seems to watch may yet change the logits
        branches = None
    started, tokens_computed = time.perf_counter(), 0
    jobs = plan_jobs(model, missing, branches or {}, longest)
    with progress_bar("Extracting", sum(job.work for job in jobs)) as bar, read_only_hooks(model.module):
        for job in jobs:
            tokens_computed += save_in_shards(job.passes(), partial(_save, cache, job), bar)
    lengths = [len(tokens) for job in jobs for tokens in job.sequences]
    seconds = time.perf_counter() - started
    record_rate(model, sum(job.token_blocks for job in jobs), seconds)
    return Extraction(len(lengths), n_found, sum(lengths), tokens_computed, seconds)


def cached_keys(
    model: Model,
    readings: Mapping[str, Sequence[Tokens]],
    layers: Iterable[int],
    branches: Branches | None = None,
) -> dict[str, list[str]]:
    """Fill the cache for several named lists of sequences in one pass, and give each list's keys in it."""
    fill_cache(model, [tokens for each in readings.values() for tokens in each], layers, branches)
    return {name: sequence_keys(each) for name, each in readings.items()}


def plan_jobs(
    model: Model, missing: Mapping[tuple[int, ...], Sequence[Tokens]], branches: Branches, longest: float
) -> list[Job]:
    """Make a job for each set of layers. A branch beyond the `longest` in a tree would cost a pass of its own."""
    scores, jobs = LogProbabilityCache(model.identity), []
    for layers, sequences in missing.items():
        is_deep = max(layers) + 1 >= _NEARLY_ALL * model.n_layers
        keys = sequence_keys(sequences) if is_deep and branches else []
        along = [each for key in keys for each in branches.get(key, []) if len(each.tokens) <= longest]
        jobs.append(Job(model, sequences, layers, [along[row] for row in scores.missing(scores.keys(along))]))
    return jobs


def _save(cache: ActivationCache, job: Job, found: dict[int, np.ndarray]) -> None:
    n_read = len(job.sequences)
    if scored := [
        row for row in found if row >= n_read
    ]:  # first, as a row whose activations are there is done
        scores = LogProbabilityCache(cache.identity)
        keys = scores.keys(job.continuations[row - n_read] for row in scored)
        scores.write({key: found[row] for key, row in zip(keys, scored, strict=True)})
    if read := [row for row in found if row < n_read]:
        by_layer = np.stack([found[row] for row in read], axis=1)
        cache.write(
            sequence_keys(job.sequences[row] for row in read), dict(zip(job.layers, by_layer, strict=True))
        )
