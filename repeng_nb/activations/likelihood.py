"""How likely a model finds the end of a sequence, given its beginning."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch

from repeng_nb.activations.cache import ActivationCache, require_finite, sequence_keys
from repeng_nb.activations.forward import logits_at
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import run_passes, tokens_a_pass, total_work
from repeng_nb.activations.progress import progress_bar, save_in_shards
from repeng_nb.activations.shards import Shards
from repeng_nb.activations.steering import Nudge
from repeng_nb.errors import UserError

_COLUMN = "log_probability"
_LOGITS_AT_ONCE = 64  # rows; each is as long as the vocabulary


def log_probabilities(
    model: Model, sequences: Sequence[Tokens], starts: Sequence[int], nudge: Nudge | None = None
) -> np.ndarray:
    """For each sequence, the sum of log p(token i | the tokens before it) over i >= its start. Cached."""
    model.check_sequences(sequences)
    if len(starts) != len(sequences):
        raise UserError(f"There are {len(sequences)} sequences, but {len(starts)} starts.")
    for index, (tokens, start) in enumerate(zip(sequences, starts, strict=True)):
        if not 1 <= start < len(tokens):
            raise UserError(
                f"sequences[{index}] has {len(tokens)} tokens and cannot be scored from token {start}: "
                "at least one token must come before the start, and one from it on."
            )
    if nudge:
        model.check_layers([nudge.layer])
        if np.shape(nudge.vector) != (model.hidden_size,):
            raise UserError(f"A nudge to {model.name} must be a vector of {model.hidden_size} numbers.")
    mark = nudge.mark if nudge else []
    cache = ActivationCache(model.identity)
    shards = Shards(cache.folder / "log_probabilities")
    keys = sequence_keys([*mark, start, *tokens] for tokens, start in zip(sequences, starts, strict=True))
    absent = {keys[row]: row for row in np.flatnonzero(shards.missing(keys, [_COLUMN])).tolist()}
    new_keys, new_starts = list(absent), np.asarray(starts)[list(absent.values())]
    new = [list(sequences[row]) for row in absent.values()]

    def compute(pack: Pack, rows: list[int]) -> np.ndarray:
        with nudge.applied(model.network) if nudge else nullcontext():
            sums = _score(model, pack, new_starts[rows])
        require_finite(sums, model.identity, "log-probabilities")
        return sums

    def save(rows: list[int], sums: np.ndarray) -> None:
        shards.write([new_keys[row] for row in rows], {_COLUMN: sums})

    if new:
        cache.create()
        with progress_bar("Scoring", total_work(new)) as bar:
            # Half the usual pass, as logits are far larger than activations.
            save_in_shards(run_passes(model, new, compute, tokens_a_pass(model) // 2), save, bar)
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
