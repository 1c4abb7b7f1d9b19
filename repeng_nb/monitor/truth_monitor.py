"""The `TruthMonitor`, which scores new texts with an exported probe."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.datasets.conversations import Input, followed_by
from repeng_nb.errors import UserError
from repeng_nb.monitor import model_match
from repeng_nb.monitor.calibration import checked_labels, recalibrated
from repeng_nb.monitor.probe_file import NO_CUTOFF, ProbeFile

_TEXTS_AT_ONCE = 10_000  # so that a long table's activations are never all in memory


class TruthMonitor:
    """Scores texts with an exported probe. Made by `TruthMonitor.load`.

    Attributes
    ----------
    card : Card
        How the probe was made, and how well it did.
    """

    def __init__(
        self,
        probe: ProbeFile,
        model: "activations.Model",
        fine_tuned: bool = False,
        control_tokens: bool = False,
    ) -> None:
        self.card, self.directions, self.model = probe.card, probe.directions, model
        self._fine_tuned = fine_tuned
        self._checked: object = None
        self._check_model()
        model_match.require_shape(probe, model)
        self._reading: dict[str, Any] = self.card.prompt.reading | {
            "control_tokens": control_tokens or self.card.prompt.control_tokens
        }

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        model: Any = None,
        device: str = "auto",
        *,
        tokenizer: Any = None,
        fine_tuned: bool = False,
        control_tokens: bool = False,
    ) -> Self:
        """Open a probe and its model.

        Parameters
        ----------
        path : str or path
            A file that `repeng-nb export` wrote, or a published probe, such as `"published:smollm3-3b"`.
        model : Model, transformers model, str or path, optional
            A loaded model to share, or the folder of a local one. By default the probe's own, from the Hub.
        device : str
        tokenizer : optional
            For a transformers model; by default the one saved under its name.
        fine_tuned : bool
            Accepts a fine-tuned copy of the probe's model. The card's figures were not measured on that.
        control_tokens : bool
            Reads `<|im_end|>` and the like in a text as control tokens, even if the probe's study did not.

        Returns
        -------
        TruthMonitor

        Raises
        ------
        UserError
            If the model is not the one that the probe was trained on.
        """
        from repeng_nb.activations.loaded import as_model

        probe = ProbeFile.read(path)
        if model is None or isinstance(model, str | os.PathLike):
            model = model_match.open_for(probe.card.model, os.fspath(model) if model else None, device)
        return cls(probe, as_model(model, tokenizer), fine_tuned, control_tokens)

    def score(
        self, texts: Iterable[Input], name_row: Callable[[int], str] = "texts[{}]".format
    ) -> np.ndarray:
        """Score texts at the position that the probe was trained on. Blocks after its deepest layer are not run.

        Parameters
        ----------
        texts : iterable of str or of conversations
        name_row : callable
            What a message calls the text at an index.

        Returns
        -------
        ndarray
            A number for each text; higher is truer.
        """
        texts = texts if isinstance(texts, str) else list(texts)
        self.check(texts, name_row)
        texts = followed_by(texts, self.card.prompt.question)
        scores = np.full(len(texts), self.card.intercept)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            values = activations.extract(self.model, texts[part], self.card.layers, **self._reading)
            scores[part] += np.einsum("tlh,lh->t", values, self.directions, dtype=float)
        return scores

    def probability(self, texts: Iterable[Input]) -> np.ndarray:
        """Give the calibrated probability that each text is true.

        Parameters
        ----------
        texts : iterable of str or of conversations
            Like those of `card.calibration`, for which alone the probabilities hold.

        Returns
        -------
        ndarray
        """
        return self.card.calibration(self.score(texts))

    def alarm(self, texts: Iterable[Input]) -> np.ndarray:
        """Say of each text whether its score is below the probe's cut-off.

        Parameters
        ----------
        texts : iterable of str or of conversations
            Like those on which the cut-off was set, for which alone its rate of false alarms holds.

        Returns
        -------
        ndarray of bool

        Raises
        ------
        UserError
            If the probe has no cut-off. `recalibrated` sets one.
        """
        if not self.card.alarm:
            raise UserError(NO_CUTOFF)
        return self.card.alarm(self.score(texts))

    def check(self, texts: Iterable[Input], name_row: Callable[[int], str] = "texts[{}]".format) -> None:
        """Raise the error that `score` would, as for a text that is too long, without running the model.

        Parameters
        ----------
        texts, name_row
            As for `score`.
        """
        self._check_model()
        texts = texts if isinstance(texts, str) else list(texts)
        sequences = self._encoder.sequences(texts, name_row)
        if question := self.card.prompt.question:
            sequences = self._encoder.sequences(followed_by(texts, question), name_row)
        self.model.check_sequences(sequences, name_row)

    def recalibrated(
        self,
        texts: Iterable[Input],
        labels: Iterable[bool] | None = None,
        name: str = "own rows",
        false_alarms: float | None = None,
    ) -> Self:
        """Set the cut-off on true texts of your own and, given five of each class, fit the probabilities to them.

        Parameters
        ----------
        texts : iterable of str or of conversations
            Like those that it is to monitor, and none that it was trained on.
        labels : iterable of bool, optional
            By default all are true.
        name : str
            What the card calls them.
        false_alarms : float, optional
            The share of true texts that may raise an alarm. By default 0.05, or no cut-off if they are too few.

        Returns
        -------
        TruthMonitor
            A new one, with the same scores. New probabilities come with their cross-validated accuracy, in place of
            the card's earlier figures.

        Raises
        ------
        UserError
            If the texts are too few, or true ones do not score higher than false ones, which no calibration mends.
        """
        texts = texts if isinstance(texts, str) else list(texts)
        given = np.ones(len(texts), bool) if labels is None else np.array(list(labels))
        checked_labels(self.card, given, len(texts), name, false_alarms)  # before the model's long work
        card = recalibrated(self.card, self.score(texts), given, name, false_alarms)
        probe = ProbeFile(card, self.directions)
        return type(self)(probe, self.model, self._fine_tuned, self._reading["control_tokens"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the probe as a file that `load` reads.

        Parameters
        ----------
        path : str or path
        """
        ProbeFile(self.card, self.directions).write(Path(path).expanduser())

    def score_tokens(self, text: Input) -> pd.DataFrame:
        """Score each token of one text or conversation.

        Parameters
        ----------
        text : str or conversation

        Returns
        -------
        DataFrame
            Each `token` as text, its `score`, and whether it is `in_span`. The mean over the span is what a `mean`
            probe scores, and the span's last what a `last` one does.
        """
        from repeng_nb.activations.extraction import token_activations
        from repeng_nb.generation.token_stream import TokenDecoder

        self._check_model()
        self._require_no_question()
        (span,) = self._encoder.spans([text], "The text".format)
        self.model.check_sequences([span.tokens], "The text".format)
        values, places = (
            token_activations(self.model, span.tokens, self.card.layers),
            np.arange(len(span.tokens)),
        )
        return pd.DataFrame(
            {
                "token": list(map(TokenDecoder(self.model), span.tokens)),
                "score": self.card.intercept + np.einsum("tlh,lh->t", values, self.directions, dtype=float),
                "in_span": (span.start <= places) & (places < span.stop),
            }
        )

    def watch(
        self, prompt: Input, max_new_tokens: int = 100, temperature: float = 0.0, seed: int = 0
    ) -> Iterator[tuple[str, float]]:
        """Let the model write, and score each token as it comes, with no second pass.

        Parameters
        ----------
        prompt : str or conversation
            A text to continue, or the turns before the assistant's.
        max_new_tokens : int
        temperature : float
            0 takes the likeliest token each time. Above 0 samples from the whole softmax.
        seed : int

        Yields
        ------
        token : str
        score : float
            What `score_tokens` gives that token in the finished text.
        """
        from repeng_nb.generation.token_stream import TokenDecoder, write

        self._check_model()
        self._require_no_question()
        tokens = self._encoder.generation_prompt(prompt)
        if max_new_tokens < 1 or temperature < 0:
            raise UserError("`max_new_tokens` must be 1 or more, and `temperature` 0 or more.")
        self.model.check_sequences(
            [tokens + tokens[-1:] * max_new_tokens], "The prompt with its reply".format
        )
        spell = TokenDecoder(self.model, after=tokens)
        return (
            (
                spell(token),
                self.card.intercept + float(np.einsum("lh,lh", values, self.directions, dtype=float)),
            )
            for token, values in write(
                self.model, tokens, self.card.layers, max_new_tokens, temperature, seed
            )
        )

    @property
    def _encoder(self) -> "activations.Encoder":
        return activations.Encoder(self.model, **self._reading)

    def _require_no_question(self) -> None:
        if question := self.card.prompt.question:
            raise UserError(
                f"This probe reads the question {question!r} after a whole text, so it has no score for a token. "
                "Use `score` on the finished text."
            )

    def _check_model(self) -> None:
        """Check that the model is the probe's own, and check again whenever its weights have been written to."""
        if not self._fine_tuned and (stamp := model_match.weights_stamp(self.model)) != self._checked:
            model_match.require_same(self.card.model, self.model)
            self._checked = stamp
