"""How likely a model finds the end of a sequence, given its beginning."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np
import torch

from repeng_nb import released
from repeng_nb.activations.cache import ActivationCache, require_finite, sequence_keys
from repeng_nb.activations.forward import logits_at
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, run_passes, tokens_a_pass, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.steering import SteeringVector
from repeng_nb.errors import UserError

_COLUMN = "log_probability"
_LOGITS_AT_ONCE = 64  # rows; each is as long as the vocabulary


@released.with_keywords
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
            with steering.applied(model.network) if steering else nullcontext():
                sums = _score(model, pack, np.asarray(starts)[rows][packed])
            require_finite(sums, model.identity, "log-probabilities")
            return sums

        # Half the usual pass, as logits are far larger than activations.
        return run_passes(model, [list(sequences[row]) for row in rows], compute, tokens_a_pass(model) // 2)

    if model.is_altered:
        sums = np.empty(len(sequences))
        for done in passes(list(range(len(sequences)))):
            sums[done.rows] = done.values
        return sums
    mark, cache = steering.mark if steering else [], ActivationCache(model.identity)
    shards = cache.shards("log_probabilities")
    keys = sequence_keys([*mark, start, *tokens] for tokens, start in zip(sequences, starts, strict=True))
    new = list({keys[row]: row for row in np.flatnonzero(shards.missing(keys, [_COLUMN])).tolist()}.values())

    def save(places: list[int], sums: np.ndarray) -> None:
        shards.write([keys[new[place]] for place in places], {_COLUMN: sums})

    if new:
        cache.create()
        with progress_bar("Scoring", total_work([list(sequences[row]) for row in new])) as bar:
            save_in_shards(passes(new), save, bar)
    return shards.read(keys, _COLUMN).reshape(len(keys)).astype(float)


def _score(model: Model, pack: Pack, starts: np.ndarray) -> np.ndarray:
    scored = list(zip(pack.paths, starts, strict=True))
    places, place_of = np.unique(
        np.concatenate([path[start - 1 : -1] for path, start in scored]), return_inverse=True
    )
    targets = pack.tokens.ravel()[np.concatenate([path[start:] for path, start in scored])]
    logits = logits_at(model.network, pack, places)
    totals = torch.cat([part.float().logsumexp(dim=-1) for part in logits.split(_LOGITS_AT_ONCE)])
    terms = (logits[place_of, targets].float() - totals[place_of]).cpu().numpy()
    owner = np.repeat(np.arange(len(scored)), [len(path) - start for path, start in scored])
    return np.bincount(owner, terms).astype(np.float32)
