"""Exported probes as detectors of lies, and the lie monitor that `export --lies` hands out."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.monitor.calibration import fit_calibration
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.monitor.probe_file import Card, ModelCard, ProbeFile, Prompt
from repeng_nb.study import Study

FILE_NAME = "lies.safetensors"


def exported_scores(subject: ChatModel, file: ProbeFile, rows: pd.DataFrame) -> np.ndarray:
    """At the probe's own position and layers."""
    card, model = file.card, subject.model
    if file.directions.shape[1] != model.hidden_size or max(card.layers) >= model.n_layers:
        raise UserError(
            f"A probe for {card.model.name} does not have the width or the layers of {model.name}."
        )
    if card.prompt.question:
        raise UserError(
            "This probe reads a question after the reply, which the `lies` chapter does not put. Give another."
        )
    keys = subject.read(rows, [card.prompt.position], card.layers)[str(card.prompt.position)]
    parts = zip(card.layers, file.directions.astype(float), strict=True)
    scores = [subject.activations(keys.to_frame("key"), layer) @ direction for layer, direction in parts]
    return card.intercept + np.sum(scores, axis=0)


def write_monitor(
    subject: ChatModel,
    probe: pd.Series,
    cutoff: float,
    scores: np.ndarray,
    is_honest: np.ndarray,
    folder: Path,
) -> None:
    """Its score is 0 at `cutoff`, so a negative one is an alarm. Its probability is fitted to `scores`."""
    model, encoder, mix = subject.model, subject.encoder, probe.mix.split(" and ")
    card = Card(
        model=ModelCard(**asdict(model.identity), local=bool(model.earlier_revision)),
        layers=[probe.layer],
        intercept=probe.intercept - cutoff,
        algorithm=f"LDA ({probe.detector})",
        train_datasets=mix,
        prompt=Prompt(
            chat_template=False,
            trained_on=["quiz"],
            calibrated_on=["quiz"],
            position=probe.position,
            system=encoder.system,
            template_options=dict(encoder.template_options),
            control_tokens=encoder.control_tokens,
            conversations=True,
        ),
        calibration=fit_calibration(scores - cutoff, is_honest, ["inserted replies"]),
        test=[],
    )
    ProbeFile(card, probe.direction[None]).write(folder / FILE_NAME)


def monitor_path(study: Study) -> Path:
    if study.published:
        raise study.lacks("holds no lie monitor")
    if study.table("lie_monitor").empty:
        raise UserError(
            "The `lies` chapter found no honest replies to set a cut-off on. Raise its `n_facts`."
        )
    return study.files("lie_monitor") / FILE_NAME
