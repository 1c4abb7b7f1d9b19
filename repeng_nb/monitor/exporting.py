"""The calibration and measurement of a study's probe, and the file that `export` hands out."""

from pathlib import Path

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.evaluation import accuracy_draws, cross_validated_words, word_scores
from repeng_nb.intervals import auroc, wilson
from repeng_nb.monitor.alarms import FALSE_ALARMS, with_alarm
from repeng_nb.monitor.calibration import fit_calibration
from repeng_nb.monitor.choice import ChosenProbe
from repeng_nb.monitor.examples import Examples, own_datasets, study_examples
from repeng_nb.monitor.probe_file import (
    FILE_NAME,
    Accuracy,
    Calibration,
    Card,
    FileResult,
    ModelCard,
    ProbeFile,
)
from repeng_nb.storage import file_digest
from repeng_nb.study import Study


def scored_rows(study: Study, probe: ChosenProbe, examples: Examples) -> pd.DataFrame:
    """Give each of the examples the probe's `score`."""
    return examples.rows.assign(score=probe.scores(study, examples.rows))


def judged_rows(scored: pd.DataFrame) -> pd.DataFrame:
    """Select the rows on which a cut-off is set or tried."""
    return scored[scored.calibrates | (scored.is_shown & (scored.split != "train"))]


def make_file(study: Study, probe: ChosenProbe, examples: Examples, false_positive_rate: float) -> ProbeFile:
    """Calibrate a probe and set its cut-off on validation rows, and measure it on each dataset's test rows.

    Parameters
    ----------
    study : Study
    probe : ChosenProbe
    examples : Examples
    false_positive_rate : float
        The share of true texts that may raise an alarm. With too few true rows the file gets no cut-off.

    Returns
    -------
    ProbeFile
    """
    rows = scored_rows(study, probe, examples)
    held_out = rows[rows.calibrates]
    calibration = fit_calibration(
        held_out.score.to_numpy(), held_out.label.to_numpy(), list(held_out.dataset.unique())
    )
    tested = rows[rows.split == "test"].groupby("dataset", sort=False).label.nunique()
    measured = tested.index[tested == 2].difference(study.datasets("test_only").index, sort=False)
    card = Card(
        model=ModelCard(**study.manifest["model"], local=Path(study.parameters["model"]).is_absolute()),
        layers=list(probe.directions),
        intercept=probe.intercept,
        algorithm=probe.algorithm,
        train_datasets=probe.train_datasets,
        prompt=examples.prompt,
        calibration=calibration,
        test=[_accuracy(rows[rows.dataset == name], calibration) for name in measured],
        files=[_file_result(study, rows, name, calibration) for name in own_datasets(study)],
    )
    card = with_alarm(card, judged_rows(rows), false_positive_rate)
    return ProbeFile(card, np.stack(list(probe.directions.values())))


def pooled_file(study: Study) -> ProbeFile:
    """Train the study's pooled probe, and calibrate it on the user's files or else on the sets of bare statements.

    Parameters
    ----------
    study : Study

    Returns
    -------
    ProbeFile
    """
    examples = study_examples(study, "auto")
    return make_file(study, examples.train(study), examples, FALSE_ALARMS)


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


def probe_digest(study: Study) -> str:
    """Hash the bytes of the study's probe file, as `data/registration.yaml` does."""
    return file_digest(probe_path(study))


def bag_of_words(rows: pd.DataFrame, dataset: str, seed: int) -> pd.Series:
    """Score one dataset's other rows by a classifier of the words in its training rows. With none, cross-validate.

    Parameters
    ----------
    rows : DataFrame
        Of `Examples`.
    dataset : str
    seed : int

    Returns
    -------
    Series
        Higher for truer.
    """
    rows = rows[rows.dataset == dataset]
    training, others = rows[rows.split == "train"], rows[rows.split != "train"]
    return word_scores(training, others) if len(training) else cross_validated_words(others, seed)


def _accuracy(rows: pd.DataFrame, calibration: Calibration) -> Accuracy:
    """Measure one dataset's scored rows on its test split. An unpaired set needs its training rows too."""
    accuracy = accuracy_draws(rows[["score"]].T, rows, n_resamples=0, seed=0).loc["strict"].iloc[0, 0]
    test = rows[rows.split == "test"]
    n = test.question.nunique()
    low, high = wilson(accuracy, n)
    return Accuracy(
        dataset=rows.dataset.iloc[0],
        n=n,
        accuracy=accuracy,
        low=float(low),
        high=float(high),
        auroc=auroc(test.score, test.label),
        lone_accuracy=_judged_right(test, calibration),
        majority=max(test.label.mean(), 1 - test.label.mean()),
    )


def _file_result(study: Study, rows: pd.DataFrame, name: str, calibration: Calibration) -> FileResult:
    test = rows[(rows.dataset == name) & (rows.split == "test")]
    words = bag_of_words(rows, name, study.seed).loc[test.index]
    has_both = test.label.nunique() == 2
    return FileResult(
        dataset=name,
        test_only=name in study.datasets("test_only").index,
        n=len(test),
        lone_accuracy=_judged_right(test, calibration),
        auroc=auroc(test.score, test.label) if has_both else None,
        bag_of_words_auroc=auroc(words, test.label) if has_both and words.notna().all() else None,
    )


def _judged_right(rows: pd.DataFrame, calibration: Calibration) -> float:
    return ((calibration(rows.score.to_numpy()) > 0.5) == rows.label).mean()
