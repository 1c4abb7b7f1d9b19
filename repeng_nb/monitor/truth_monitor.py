"""Scores new texts with an exported probe."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import numpy as np

from repeng_nb import activations
from repeng_nb.errors import UserError
from repeng_nb.monitor.probe_file import ModelCard, ProbeFile

_TEXTS_AT_ONCE = 10_000  # so that a long table's activations are never all in memory


class TruthMonitor:
    """Scores texts with an exported probe. Made by `TruthMonitor.load`.

    Attributes
    ----------
    card : Card
        How the probe was made, and how well it did.
    """

    def __init__(self, probe: ProbeFile, model: "activations.Model") -> None:
        wanted = probe.card.model
        if wanted.revision not in (model.revision, model.earlier_revision):
            raise UserError(
                f"This probe is for {wanted.name} at revision {wanted.revision}, not {model.name} at revision "
                f"{model.revision}. A direction means nothing in another model: run a study on that one."
                + (
                    " A folder is known by its weights, configuration, tokenizer and chat template; to a probe of the "
                    "first release, by its files' times too."
                )
                * wanted.local
            )
        if probe.directions.shape[1] != model.hidden_size:
            raise UserError(f"The probe is damaged: its directions do not have the width of {model.name}.")
        self.card, self.directions, self.model = probe.card, probe.directions, model

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        model: "activations.Model | str | os.PathLike[str] | None" = None,
        device: str = "auto",
    ) -> Self:
        """Open a probe and its model.

        Parameters
        ----------
        path : str or path
            A file that `repeng-nb export` wrote.
        model : Model, str or path, optional
            A loaded model to share, or the folder of a local one. By default the probe's own, from the Hub.
        device : str

        Returns
        -------
        TruthMonitor

        Raises
        ------
        UserError
            If the model is not the one that the probe was trained on.
        """
        probe = ProbeFile.read(Path(path).expanduser())
        if model is None or isinstance(model, str | os.PathLike):
            model = _open(probe.card.model, os.fspath(model) if model else None, device)
        elif not isinstance(model, activations.Model):
            raise UserError("`model` must be a folder, or a model from `repeng_nb.load_model`.")
        return cls(probe, model)

    def score(self, texts: Iterable[str], name_row: Callable[[int], str] = "texts[{}]".format) -> np.ndarray:
        """Score texts. The blocks after the probe's deepest layer are not run.

        Parameters
        ----------
        texts : iterable of str
        name_row : callable
            What a message calls the text at an index.

        Returns
        -------
        ndarray
            A number for each text; higher is truer.
        """
        texts = texts if isinstance(texts, str) else list(texts)
        chat_template = self.card.prompt.chat_template
        self.model.check_sequences(self.model.encode(texts, chat_template, name_row), name_row)
        scores = np.full(len(texts), self.card.intercept)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            values = activations.extract(self.model, texts[part], self.card.layers, chat_template)
            scores[part] += np.einsum("tlh,lh->t", values, self.directions, dtype=float)
        return scores

    def probability(self, texts: Iterable[str]) -> np.ndarray:
        """Give the calibrated probability that each text is true.

        Parameters
        ----------
        texts : iterable of str
            Like those of `card.calibration`, for which alone the probabilities hold.

        Returns
        -------
        ndarray
        """
        return self.card.calibration(self.score(texts))


def _open(wanted: ModelCard, name: str | None, device: str) -> "activations.Model":
    if wanted.local and not name:
        raise UserError(
            f"This probe is for a local model, {wanted.name}. Give its folder: --model FOLDER, or `model=` in Python."
        )
    name = name or wanted.name
    # The Hub's newest revision may not be the probe's.
    revision = wanted.revision if name == wanted.name and not wanted.local else None
    return activations.open_model(name, wanted.dtype, device, revision)
