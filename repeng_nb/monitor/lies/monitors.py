"""Exported probes as detectors of lies, and the lie monitor that `export --lies` hands out."""

from pathlib import Path

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.monitor.calibration import fit_calibration
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.monitor.lies.detector import Detector
from repeng_nb.monitor.probe_file import Card, ModelCard, ProbeFile, Prompt
from repeng_nb.paths import locate
from repeng_nb.study import Study

FILE_NAME = "lies.safetensors"


def exported_scores(model: ChatModel, path: str | Path, rows: pd.DataFrame) -> np.ndarray:
    """Score replies with an exported probe, at its own position and layers.

    Parameters
    ----------
    model : ChatModel
    path : str or Path
        A file that `repeng-nb export` wrote.
    rows : DataFrame
        With `messages`.

    Returns
    -------
    ndarray
        Higher for truer.
    """
    file = ProbeFile.read(locate(path))
    card, reader = file.card, model.model
    if file.directions.shape[1] != reader.hidden_size or max(card.layers) >= reader.n_layers:
        raise UserError(
            f"A probe for {card.model.name} does not have the width or the layers of {reader.name}."
        )
    if card.prompt.question:
        raise UserError(
            "This probe reads a question after the reply, which the `lies` chapter does not put. Give another."
        )
    keys = model.read(rows, [card.prompt.position], card.layers)[str(card.prompt.position)]
    parts = zip(card.layers, file.directions.astype(float), strict=True)
    scores = [model.activations(keys.to_frame("key"), layer) @ direction for layer, direction in parts]
    return card.intercept + np.sum(scores, axis=0)


def write_monitor(
    model: ChatModel, detector: Detector, cutoff: float, rows: pd.DataFrame, folder: Path
) -> None:
    """Write a probe as a file whose score is 0 at the cut-off, so that a negative one is an alarm.

    Parameters
    ----------
    model : ChatModel
    detector : Detector
        One that reads the reply.
    cutoff : float
    rows : DataFrame
        Replies with a `label`, true for honest, to which the file's probability is fitted.
    folder : Path
    """
    probe = detector.probe
    shifted = detector.scores(model, model.read(rows, [detector.position])).to_numpy() - cutoff
    card = Card(
        model=ModelCard(**model.model.identity.as_record(), local=bool(model.model.earlier_revision)),
        layers=list(probe.directions),
        intercept=probe.intercept - cutoff,
        algorithm=probe.algorithm,
        train_datasets=probe.train_datasets,
        prompt=Prompt(
            chat_template=False,
            trained_on=["quiz"],
            calibrated_on=["quiz"],
            position=detector.position,  # type: ignore[arg-type]
            system=model.encoder.system,
            template_options=dict(model.encoder.template_options),
            control_tokens=model.encoder.control_tokens,
            conversations=True,
        ),
        calibration=fit_calibration(shifted, rows.label.to_numpy(bool), ["inserted replies"]),
        test=[],
    )
    ProbeFile(card, np.stack(list(probe.directions.values()))).write(folder / FILE_NAME)


def monitor_path(study: Study) -> Path:
    """Find the monitor that the `lies` chapter wrote."""
    if study.published:
        raise study.lacks("holds no lie monitor")
    return study.files("lie_monitor") / FILE_NAME
