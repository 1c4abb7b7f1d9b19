"""How likely a model finds the end of a sequence, given its beginning."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from repeng_nb.activations.cache import ActivationCache, Continuation, ModelIdentity, sequence_keys
from repeng_nb.activations.jobs import Job
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Tokens
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.spans import Encoder
from repeng_nb.activations.steering import SteeringVector
from repeng_nb.datasets.conversations import with_reply
from repeng_nb.errors import UserError

_COLUMNS = ["log_probability", "least"]  # in the order in which a `Job` gives them


def log_probabilities(
    model: Model,
    sequences: Sequence[Tokens],
    starts: Sequence[int],
    steering: SteeringVector | None = None,
    *,
    least: bool = False,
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
    least : bool
        Gives the least of those tokens' log-probabilities, in place of their sum.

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

    continuations = [
        Continuation(list(tokens), start) for tokens, start in zip(sequences, starts, strict=True)
    ]
    if model.is_altered:
        found = np.empty((len(sequences), len(_COLUMNS)))
        for done in Job(model, continuations=continuations, steering=steering).passes():
            found[done.rows] = done.values
        return found[:, int(least)]
    cache = LogProbabilityCache(model.identity, steering.mark if steering else [])
    keys = cache.keys(continuations)
    if new := cache.missing(keys, least):
        job = Job(model, continuations=[continuations[row] for row in new], steering=steering)
        with progress_bar("Scoring", job.work) as bar:
            save_in_shards(
                job.passes(), lambda found: cache.write({keys[new[row]]: found[row] for row in found}), bar
            )
    return cache.read(keys, least)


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
    model = reader.model if isinstance(reader, Encoder) else reader
    continuations = after_prompts(reader, prompts, words)
    sequences, starts = [tokens for tokens, _ in continuations], [start for _, start in continuations]
    first, second = log_probabilities(model, sequences, starts, steering).reshape(2, -1)
    return first - second


def after_prompts(
    reader: Model | Encoder, prompts: Iterable[Any], words: Sequence[str]
) -> list[Continuation]:
    """Continue every prompt with the first word, then every prompt with the next, as `log_odds` does."""
    prompts = list(prompts)
    if isinstance(reader, Encoder):
        spans = reader.spans([with_reply(prompt, word) for word in words for prompt in prompts])
        return [Continuation(span.at("last"), span.start) for span in spans]
    sequences = reader.encode([f"{prompt} {word}" for word in words for prompt in prompts])
    starts = [len(tokens) for tokens in reader.encode(prompts)] * len(words)
    return list(map(Continuation, sequences, starts))


class LogProbabilityCache:
    """Continuations' log-probabilities, kept beside the model's activations. `mark` sets apart those under steering."""

    def __init__(self, identity: ModelIdentity, mark: Sequence[int] = ()) -> None:
        self._cache, self._mark = ActivationCache(identity), mark
        self._shards = self._cache.shards("log_probabilities")

    def keys(self, continuations: Iterable[Continuation]) -> list[str]:
        return sequence_keys([*self._mark, start, *tokens] for tokens, start in continuations)

    def missing(self, keys: list[str], least: bool = False) -> list[int]:
        """Return one index into `keys` for each distinct key that is not cached."""
        absent = np.flatnonzero(self._shards.missing(keys, [_COLUMNS[least]])).tolist()
        return list({keys[place]: place for place in absent}.values())

    def write(self, found: dict[str, np.ndarray]) -> None:
        self._cache.create()
        self._shards.write(list(found), dict(zip(_COLUMNS, np.stack(list(found.values())).T, strict=True)))

    def read(self, keys: list[str], least: bool) -> np.ndarray:
        return self._shards.read(keys, _COLUMNS[least]).reshape(len(keys)).astype(float)
