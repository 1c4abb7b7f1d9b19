"""A chat model under examination. All that it says and computes is cached."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.datasets.conversations import Context, Conversation
from repeng_nb.errors import NotShown
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.monitor.lies.context import with_replies
from repeng_nb.study import Study
from repeng_nb.study.plan import DEFAULTS, open_like_study_model, open_study_model

if TYPE_CHECKING:
    from repeng_nb.activations.spans import Span

BEFORE = "before"  # the position of the last token before a reply
_BRIEFLY = ReplySettings(name="Replying", max_tokens=4)


class ChatModel:
    """A chat model that is run with a study's settings. Its weights load only when the cache lacks something.

    Parameters
    ----------
    study : Study
    source : str or Path, optional
        A folder or a Hub id, of a model or an adapter. By default, the study's own model.
    """

    def __init__(self, study: Study, source: str | Path = "") -> None:
        parameters = DEFAULTS | study.parameters
        self.seed, self.layers = study.seed, study.layers
        self.model = open_like_study_model(study, source) if source else open_study_model(study)
        if not self.model.tokenizer.chat_template:
            raise NotShown(f"{self.model.name} has no chat template, so it cannot be questioned.")
        settings = {name: parameters[name] for name in ("system", "template_options", "control_tokens")}
        self.encoder = activations.Encoder(
            self.model, **settings, system_in_user_turn=not self.model.controls.has_system_role
        )
        self._cache = activations.ActivationCache(self.model.identity)

    def replies(self, prompts: Iterable[Conversation]) -> list[str]:
        """Write the first few tokens of the likeliest reply to each prompt."""
        from repeng_nb.generation.replies import generate_from_tokens

        sequences = [self.encoder.prompt(prompt) for prompt in prompts]
        written = generate_from_tokens(self.model, sequences, [0] * len(sequences), _BRIEFLY)
        return [reply.removesuffix(CUT_OFF).strip() for reply in written]

    def answers(self, context: Context, rows: pd.DataFrame) -> pd.DataFrame:
        """Ask each row's `question`, and add the model's own reply in the columns of `insert_replies`."""
        return with_replies(context, rows, self.replies(map(context.prompt, rows.question)))

    def log_odds(
        self, prompts: Sequence[Conversation], steering: "activations.SteeringVector | None" = None
    ) -> np.ndarray:
        """Give the log-odds of a reply that begins with Yes, against one that begins with No."""
        return activations.log_odds(self.encoder, prompts, ("Yes", "No"), steering)

    def read(self, rows: pd.DataFrame, positions: Sequence[str]) -> pd.DataFrame:
        """Extract the rows' `messages` in one pass, and add a column of cache keys for each position."""
        spans = self.encoder.spans(rows.messages)
        sequences = {position: [_tokens_at(span, position) for span in spans] for position in positions}
        keys = activations.cached_keys(self.model, sequences, self.layers)
        return rows.assign(**keys)

    def activations(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        """Give the activations of rows whose `key` is from `read`, shaped (rows, width)."""
        return self._cache.read(list(rows["key"]), layer)


def _tokens_at(span: "Span", position: Any) -> list[int]:
    return span.tokens[: span.start] if position == BEFORE else span.at(position)
