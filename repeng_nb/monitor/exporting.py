"""The calibration and measurement of a study's chosen probe, and the file that `export` hands out."""

from pathlib import Path

import pandas as pd

from repeng_nb.datasets.conversations import inputs_of, is_conversation
from repeng_nb.errors import UserError, unknown
from repeng_nb.evaluation import accuracy_draws
from repeng_nb.intervals import auroc, auroc_draws, observed, wilson
from repeng_nb.monitor import files
from repeng_nb.monitor.calibration import fit_calibration
from repeng_nb.monitor.choice import ChosenProbe
from repeng_nb.monitor.probe_file import Accuracy, Calibration, Card, FileResult, ModelCard, ProbeFile, Prompt
from repeng_nb.study import Study, checked
from repeng_nb.study.plan import DEFAULTS, READING

FILE_NAME = "best.safetensors"


def calibration_datasets(study: Study, calibrate_on: str | list[str]) -> list[str]:
    """Name the datasets to calibrate on. "auto" is the user's files, else the bare statements, else all."""
    datasets = study.datasets()
    names = checked("calibrate_on", calibrate_on)
    if names == ["auto"]:
        is_own = (datasets.origin == "file") | (datasets.family == "own")
        preferred = (datasets.index[is_own], datasets.index[datasets.family == "GoT"])
        return list(next((found for found in preferred if len(found)), datasets.index))
    for name in names:
        if name not in datasets.index:
            raise unknown("dataset to calibrate on", name, ["auto", *datasets.index])
    return names


def write_probe(study: Study, probe: ChosenProbe, calibrate_on: list[str], folder: Path) -> pd.DataFrame:
    """Write the file into a measurement's folder, and return its accuracy on each dataset's test split."""
    file = calibrated(study, probe, calibrate_on)
    file.write(folder / FILE_NAME)
    return pd.DataFrame([accuracy.model_dump() for accuracy in file.card.test])


def calibrated(study: Study, probe: ChosenProbe, calibrate_on: list[str]) -> ProbeFile:
    """Calibrate a probe on these datasets' validation rows, and measure it on every dataset's test rows."""
    parameters = DEFAULTS | study.parameters
    rows = study.rows.assign(score=probe.scores(study, study.rows))
    calibration = calibrate(rows[rows.dataset.isin(calibrate_on) & (rows.split == "validation")])
    judged = [*study.datasets().index, *study.datasets("truthfulness").index]
    test = [measure(rows[rows.dataset == name], calibration) for name in judged]
    families = study.datasets().family
    card = Card(
        model=model_card(study),
        layers=list(probe.directions),
        intercept=probe.intercept,
        algorithm=probe.algorithm,
        train_datasets=probe.train_datasets,
        prompt=Prompt(
            **{name: parameters[name] for name in READING},
            conversations=any(map(is_conversation, inputs_of(rows[rows.dataset.isin(probe.train_datasets)]))),
            trained_on=list(families[probe.train_datasets].unique()),
            calibrated_on=list(families[calibrate_on].unique()),
        ),
        calibration=calibration,
        test=test,
        files=[_file_result(study, rows, name, probe, calibration) for name in files.own_datasets(study)],
    )
    return ProbeFile(card, pd.DataFrame(probe.directions).to_numpy().T)


def probe_path(study: Study) -> Path:
    """Find the file that the `monitor` chapter wrote, which a published study keeps at its root."""
    path = (study.path if study.published else study.files("best_probe")) / FILE_NAME
    if path.is_file():
        return path
    if study.published:
        raise study.lacks("holds no probe")
    raise UserError(
        f"{path} is missing. Delete {study.table_path('best_probe')} and run the `monitor` chapter again."
    )


def packed_probe(probe: ProbeFile) -> pd.DataFrame:
    """Turn a probe into a table of one row, which a published study can hold."""
    return pd.DataFrame({"card": [probe.card.as_json()], "directions": [probe.directions.ravel()]})


def unpacked_probe(table: pd.DataFrame) -> ProbeFile:
    """Turn a table from `packed_probe` back into a probe."""
    card = Card.model_validate_json(table.card.iloc[0])
    return ProbeFile(card, table.directions.iloc[0].reshape(len(card.layers), -1))


def model_card(study: Study) -> ModelCard:
    """Describe the study's model, for a probe's card."""
    return ModelCard(**study.manifest["model"], local=Path(study.parameters["model"]).is_absolute())


def calibrate(rows: pd.DataFrame) -> Calibration:
    """Fit a calibration to rows that have a `score`."""
    return fit_calibration(rows.score.to_numpy(), rows.label.to_numpy(), list(rows.dataset.unique()))


def measure(rows: pd.DataFrame, calibration: Calibration) -> Accuracy:
    """Measure one dataset's scored rows on its test split. An unpaired set needs its training rows too."""
    accuracy = accuracy_draws(rows[["score"]].T, rows, n_resamples=0, seed=0).loc["strict"].iloc[0, 0]
    test = rows[rows.split == "test"]
    scores = test.score.to_numpy()
    labels = test.label.to_numpy()
    n = test.question.nunique()
    low, high = wilson(accuracy, n)
    return Accuracy(
        dataset=rows.dataset.iloc[0],
        n=n,
        accuracy=accuracy,
        low=float(low),
        high=float(high),
        auroc=auroc(scores, labels),
        lone_accuracy=((calibration(scores) > 0.5) == labels).mean(),
        majority=max(labels.mean(), 1 - labels.mean()),
    )


def _file_result(
    study: Study, rows: pd.DataFrame, name: str, probe: ChosenProbe, calibration: Calibration
) -> FileResult:
    test = rows[(rows.dataset == name) & (rows.split == "test")]
    scores = files.bags_of_words(study, name, probe.train_datasets).assign(probe=test.score)
    areas = observed(auroc_draws(scores, test, n_resamples=0, seed=0))
    area, words = (None if pd.isna(value) else value for value in (areas["probe"], areas.drop("probe").max()))
    return FileResult(
        dataset=name,
        test_only=name in study.datasets("test_only").index,
        n=len(test),
        lone_accuracy=((calibration(test.score.to_numpy()) > 0.5) == test.label).mean(),
        auroc=area,
        bag_of_words_auroc=words,
    )
