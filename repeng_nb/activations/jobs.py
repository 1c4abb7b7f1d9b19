"""One job for the model: activations to read and continuations to score, all in the same prefix trees."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from repeng_nb.activations.cache import Averaged, Continuation, require_finite
from repeng_nb.activations.forward import read
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack, Tokens
from repeng_nb.activations.passes import Pass, run_passes, total_work
from repeng_nb.activations.steering import SteeringVector

_LOGITS_AT_ONCE = 16  # rows on a CPU, so that they stay in its cache; each is as long as the vocabulary


@dataclass(frozen=True)
class Job:
    """A job's rows are its `sequences`, and then its `continuations`.

    A sequence gets its activations, shaped (layers, hidden). A continuation gets the sum and the least of its
    tokens' log-probabilities.
    """

    model: Model
    sequences: Sequence[Tokens] = ()
    layers: Sequence[int] = ()
    continuations: Sequence[Continuation] = ()
    steering: SteeringVector | None = None

    @cached_property
    def work(self) -> int:
        return total_work(self._run)

    @property
    def token_blocks(self) -> int:
        """The work, in tokens times the blocks that they go through."""
        return self.work * (self.model.n_layers if self.continuations else max(self.layers) + 1)

    def passes(self) -> Iterator[Pass]:
        return run_passes(self.model, self._run, self._compute, first_read=self._first_read)

    @cached_property
    def _run(self) -> list[Tokens]:
        """The tokens to run for each row. A continuation's last token predicts nothing that is scored."""
        return [*self.sequences, *(tokens[:-1] for tokens, _ in self.continuations)]

    @cached_property
    def _first_read(self) -> list[int]:
        spans = [
            tokens.start if isinstance(tokens, Averaged) else len(tokens) - 1 for tokens in self.sequences
        ]
        return [*spans, *(start - 1 for _, start in self.continuations)]

    def _compute(self, pack: Pack, rows: list[int]) -> list[np.ndarray]:
        places = {row: path[self._first_read[row] :] for row, path in zip(rows, pack.paths, strict=True)}
        spans = {row: span for row, span in places.items() if row < len(self.sequences)}
        scored = {row: span for row, span in places.items() if row not in spans}
        # The next tree may need the kept opening's keys in every block.
        to_the_end = pack.last_tokens[: int(bool(pack.keep and self.continuations))]
        predicted = np.unique(np.concatenate([to_the_end, *scored.values()]))
        with self.steering.applied(self.model.module) if self.steering else nullcontext():
            activations, logits = read(self.model.module, pack, self.layers, list(spans.values()), predicted)
        for index, layer in enumerate(self.layers):
            require_finite(activations[:, index], self.model.identity, f"activations at layer {layer}")
        found = dict(zip(spans, activations, strict=True))
        if scored:
            found |= self._log_probabilities(
                {row: predicted.searchsorted(at) for row, at in scored.items()}, logits
            )
        return [found[row] for row in rows]

    def _log_probabilities(
        self, scored: dict[int, np.ndarray], logits: torch.Tensor
    ) -> dict[int, np.ndarray]:
        """Score continuations, given for each the rows of `logits` that predict its tokens."""
        continuations = [self.continuations[row - len(self.sequences)] for row in scored]
        targets = np.concatenate([tokens[start:] for tokens, start in continuations])
        at = np.concatenate(list(scored.values()))
        parts = logits.split(_LOGITS_AT_ONCE if logits.is_cpu else 64 * _LOGITS_AT_ONCE)
        totals = torch.cat([part.float().logsumexp(dim=-1) for part in parts])
        terms = (logits[at, targets].float() - totals[at]).cpu().numpy().astype(float)
        require_finite(terms, self.model.identity, "log-probabilities")
        firsts = np.cumsum([0, *map(len, scored.values())])[:-1]
        values = np.column_stack([np.add.reduceat(terms, firsts), np.minimum.reduceat(terms, firsts)])
        return dict(zip(scored, values.astype(np.float32), strict=True))
