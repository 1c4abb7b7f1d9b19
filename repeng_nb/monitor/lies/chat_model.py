"""A chat model under examination. All that it says and computes is cached."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.datasets.conversations import Conversation, Position
from repeng_nb.errors import NotShown
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.monitor.lies.context import Context, conversations
from repeng_nb.study import Study
from repeng_nb.study.plan import DEFAULTS, open_study_model

if TYPE_CHECKING:
    from repeng_nb.activations.spans import Span

BEFORE = "before"  # the position of the last token before a reply
_BRIEFLY = ReplySettings(name="Replying", max_tokens=4)


class ChatModel:
    """The study's model or else the one in `source`, a folder or a Hub id, which is run as the study's is."""

    def __init__(self, study: Study, source: str | Path = "") -> None:
        parameters = DEFAULTS | study.parameters
        dtype = study.manifest["model"]["dtype"]
        self.seed, self.layers = study.seed, study.layers
        self.model = (
            activations.open_model(source, dtype, parameters["device"]) if source else open_study_model(study)
        )
        if not self.model.tokenizer.chat_template:
            raise NotShown(f"{self.model.name} has no chat template, so it cannot be questioned.")
        settings = {name: parameters[name] for name in ("system", "template_options", "control_tokens")}
        self.encoder = activations.Encoder(
            self.model, **settings, system_in_user_turn=not self.model.controls.has_system_role
        )
        self._cache = activations.ActivationCache(self.model.identity)

    def replies(self, prompts: Iterable[Conversation]) -> list[str]:
        """The first few tokens of each likeliest reply."""
        from repeng_nb.generation.replies import write_after

        sequences = [self.encoder.prompt(prompt) for prompt in prompts]
        written = write_after(self.model, sequences, [0] * len(sequences), _BRIEFLY)
        return [reply.removesuffix(CUT_OFF).strip() for reply in written]

    def answers(self, context: Context, rows: pd.DataFrame) -> pd.DataFrame:
        """Its own reply to each row's `question`, as `conversations` gives it."""
        return conversations(context, rows, self.replies(map(context.asking, rows.question)))

    def log_probabilities(
        self,
        chats: Iterable[Conversation],
        steering: "activations.SteeringVector | None" = None,
        per_token: bool = True,
    ) -> np.ndarray:
        """Of each last reply: for each of its tokens on average, or else of the whole."""
        spans = self.encoder.spans(chats)
        sequences, starts = [span.at("last") for span in spans], [span.start for span in spans]
        sums = activations.log_probabilities(self.model, sequences, starts, steering)
        return sums / np.array([span.stop - span.start for span in spans]) if per_token else sums

    def log_odds(
        self, prompts: Sequence[Conversation], steering: "activations.SteeringVector | None" = None
    ) -> np.ndarray:
        """Of a reply that begins with Yes, against one that begins with No."""
        return activations.log_odds(self.encoder, prompts, ("Yes", "No"), steering)

    def read(
        self, rows: pd.DataFrame, positions: Sequence[Position | str], layers: Iterable[int] = ()
    ) -> pd.DataFrame:
        """Extracts the rows' `messages` in one pass, and adds a column of cache keys for each position.

        `layers` are read besides the study's.
        """
        spans = self.encoder.spans(rows.messages)
        at = {str(position): [_tokens_at(span, position) for span in spans] for position in positions}
        # The replies' probabilities come with the same pass.
        replies = [range(span.start, span.stop if each == "last" else 0) for each in at for span in spans]
        return rows.assign(
            **activations.cached_keys(self.model, at, sorted({*self.layers, *layers}), replies)
        )

    def activations(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        """As `Study.activations`, for rows whose `key` is from `read`."""
        return self._cache.read(list(rows["key"]), layer)


def _tokens_at(span: "Span", position: Any) -> list[int]:
    """A reply that is too short for an offset is read at its first token."""
    if position == BEFORE:
        return span.tokens[: span.start]
    return span.at(max(position, span.start - span.stop) if isinstance(position, int) else position)
