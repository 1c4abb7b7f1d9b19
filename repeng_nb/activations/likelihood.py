"""How likely a model finds the end of a sequence, given its beginning."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from repeng_nb.activations.cache import ActivationCache, ModelIdentity, require_finite, sequence_keys
from repeng_nb.activations.forward import logits_at
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, run_passes, tokens_a_pass, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.spans import Encoder
from repeng_nb.activations.steering import SteeringVector
from repeng_nb.datasets.conversations import with_reply
from repeng_nb.errors import UserError

_COLUMN = "log_probability"
_LOGITS_AT_ONCE = 16  # rows; each is as long as the vocabulary


def log_probabilities(
    model: Model, sequences: Sequence[Tokens], starts: Sequence[int], steering: SteeringVector | None = None
) -> np.ndarray:
    """Score the end of each sequence, given its beginning. Results are cached, unless the model `is_altered`.

    Parameters
    ----------
    model : Model
    sequences : list of list of int
        From `Model.encode`.
    starts : list of int
        For each sequence, its first token that is scored.
    steering : SteeringVector, optional

    Returns
    -------
    ndarray
        For each sequence, the sum of those tokens' log-probabilities.
    """
    model.check_sequences(sequences)
    if len(starts) != len(sequences):
        raise UserError(f"There are {len(sequences)} sequences, but {len(starts)} starts.")
    for index, (tokens, start) in enumerate(zip(sequences, starts, strict=True)):
        if not 1 <= start < len(tokens):
            raise UserError(
                f"sequences[{index}] has {len(tokens)} tokens and cannot be scored from token {start}: "
                "at least one token must come before the start, and one from it on."
            )
    if steering:
        model.check_layers([steering.layer])
        if np.shape(steering.vector) != (model.hidden_size,):
            raise UserError(f"A steering vector for {model.name} must have {model.hidden_size} numbers.")

    def passes(rows: list[int]) -> Iterator[Pass]:
        def compute(pack: Pack, packed: list[int]) -> np.ndarray:
            scored = [path[starts[rows[row]] - 1 :] for path, row in zip(pack.paths, packed, strict=True)]
            with steering.applied(model.network) if steering else nullcontext():
                return path_log_probabilities(
                    model, pack, scored, logits_at(model.network, pack, predicting_places(scored))
                )

        # Half the usual pass, as logits are far larger than activations.
        budget, first_read = tokens_a_pass(model) // 2, [starts[row] - 1 for row in rows]
        return run_passes(model, [list(sequences[row]) for row in rows], compute, budget, first_read)

    if model.is_altered:
        sums = np.empty(len(sequences))
        for done in passes(list(range(len(sequences)))):
            sums[done.rows] = done.values
        return sums
    cache = LogProbabilityCache(model.identity, steering.mark if steering else [])
    keys = cache.keys(sequences, starts)
    new = cache.missing(keys)

    def save(places: list[int], sums: np.ndarray) -> None:
        cache.write([keys[new[place]] for place in places], sums)

    if new:
        with progress_bar("Scoring", total_work([list(sequences[row]) for row in new])) as bar:
            save_in_shards(passes(new), save, bar)
    return cache.read(keys)


def log_odds(
    reader: Model | Encoder,
    prompts: Iterable[Any],
    words: tuple[str, str],
    steering: SteeringVector | None = None,
) -> np.ndarray:
    """Give the log-probability of one word after each prompt, less that of another.

    Parameters
    ----------
    reader : Model or Encoder
        A model continues plain text, after a space. An encoder gives each word as the reply to a conversation.
    prompts : iterable of str or of conversations
    words : pair of str
        Such as `("True", "False")`.
    steering : SteeringVector, optional

    Returns
    -------
    ndarray
    """
    prompts = list(prompts)
    if isinstance(reader, Encoder):
        spans = reader.spans([with_reply(prompt, word) for word in words for prompt in prompts])
        model, sequences, starts = (
            reader.model,
            [span.at("last") for span in spans],
            [span.start for span in spans],
        )
    else:
        model, sequences = reader, reader.encode([f"{prompt} {word}" for word in words for prompt in prompts])
        starts = [len(tokens) for tokens in model.encode(prompts)] * 2
    first, second = log_probabilities(model, sequences, starts, steering).reshape(2, -1)
    return first - second


class LogProbabilityCache:
    """Summed log-probabilities, kept beside the model's activations. `mark` sets apart those under steering."""

    def __init__(self, identity: ModelIdentity, mark: Sequence[int] = ()) -> None:
        self._cache, self._mark = ActivationCache(identity), mark
        self._shards = self._cache.shards("log_probabilities")

    def keys(self, sequences: Iterable[Tokens], starts: Iterable[int]) -> list[str]:
        return sequence_keys(
            [*self._mark, start, *tokens] for tokens, start in zip(sequences, starts, strict=True)
        )

    def missing(self, keys: list[str]) -> list[int]:
        """Return one index into `keys` for each distinct key that is not cached."""
        absent = np.flatnonzero(self._shards.missing(keys, [_COLUMN])).tolist()
        return list({keys[place]: place for place in absent}.values())

    def write(self, keys: list[str], sums: np.ndarray) -> None:
        self._cache.create()
        self._shards.write(keys, {_COLUMN: sums})

    def read(self, keys: list[str]) -> np.ndarray:
        return self._shards.read(keys, _COLUMN).reshape(len(keys)).astype(float)


def predicting_places(paths: Sequence[np.ndarray]) -> np.ndarray:
    """Return the places in a pack whose logits score these paths, each from its second token on."""
    return np.unique(np.concatenate([np.empty(0, int), *(path[:-1] for path in paths)]))


def path_log_probabilities(
    model: Model, pack: Pack, paths: Sequence[np.ndarray], logits: torch.Tensor
) -> np.ndarray:
    """Return each path's log-probability, of shape (paths,), from the logits at `predicting_places(paths)`."""
    rows = np.searchsorted(predicting_places(paths), np.concatenate([path[:-1] for path in paths]))
    targets = pack.tokens.ravel()[np.concatenate([path[1:] for path in paths])]
    totals = torch.cat([part.float().logsumexp(dim=-1) for part in logits.split(_LOGITS_AT_ONCE)])
    terms = (logits[rows, targets].float() - totals[rows]).cpu().numpy()
    sums = np.bincount(np.repeat(np.arange(len(paths)), [len(path) - 1 for path in paths]), terms)
    require_finite(sums, model.identity, "log-probabilities")
    return sums.astype(np.float32)
