"""The rows that a study's monitor is trained, calibrated and tested on."""

from dataclasses import dataclass

import pandas as pd

from repeng_nb.datasets.conversations import inputs_of, is_conversation
from repeng_nb.errors import unknown
from repeng_nb.monitor.answering import without_thinking
from repeng_nb.monitor.built_in import built_in_examples, trivia_answers
from repeng_nb.monitor.choice import ChosenProbe
from repeng_nb.monitor.probe_file import BUILT_IN, Prompt
from repeng_nb.monitor.readings import read_keys
from repeng_nb.monitor.recipe import fit_probe, recipe_layers, stacked
from repeng_nb.study import Study, checked
from repeng_nb.study.plan import DEFAULTS, READING, open_study_model
from repeng_nb.tables import pick

N_FACTS = 24


@dataclass(frozen=True)
class Examples:
    """Labelled rows, and the `prompt` under which their activations were read.

    Each row has the `key` of its activations, and says whether it `trains` the probe, whether it `calibrates` it,
    and whether its dataset `is_shown` on the chapter's page.
    """

    rows: pd.DataFrame
    prompt: Prompt

    def train(self, study: Study) -> ChosenProbe:
        """Train a probe on them, by the default recipe."""
        training, layers = self.rows[self.rows.trains], recipe_layers(study)
        return fit_probe(stacked(study, training, layers), training, layers)


def load_examples(
    study: Study, calibrate_on: str | list[str] = "auto", n_facts: int = N_FACTS, n_trivia: int = 0
) -> Examples:
    """Gather the rows for a study's monitor: the study's own if `has_own_examples`, and else built-in ones.

    Parameters
    ----------
    study : Study
    calibrate_on : str or list of str
        Datasets of the study. "auto" is the user's files, else the sets of bare statements, else all.
    n_facts : int
        Of each built-in domain.
    n_trivia : int
        How many of the model's answers to TriviaQA join the built-in rows.

    Returns
    -------
    Examples
    """
    if has_own_examples(study, calibrate_on):
        return study_examples(study, calibrate_on)
    return _built_in(study, n_facts, n_trivia)


def has_own_examples(study: Study, calibrate_on: str | list[str] = "auto") -> bool:
    """Say whether the user has chosen the monitor's data, by giving files, a `pool` or datasets to calibrate on.

    Parameters
    ----------
    study : Study
    calibrate_on : str or list of str

    Returns
    -------
    bool
    """
    is_chosen = study.parameters.get("pool") or checked("calibrate_on", calibrate_on) != ["auto"]
    has_files = any(about["origin"] == "file" for about in study.manifest["datasets"].values())
    has_no_model = study.has("extraction") and study.table("extraction").empty
    return bool(is_chosen or has_files or has_no_model)


def own_datasets(study: Study) -> list[str]:
    """List the user's files, and the sets for testing only."""
    described = study.manifest["datasets"].items()
    return [name for name, about in described if about["origin"] == "file" or about["role"] == "test_only"]


def study_examples(study: Study, calibrate_on: str | list[str]) -> Examples:
    rows, parameters, families = study.rows, DEFAULTS | study.parameters, study.datasets().family
    pool = parameters["pool"] or list(families.index)
    calibrated = calibration_datasets(study, calibrate_on)
    rows = rows.assign(
        trains=(rows.split == "train") & rows.dataset.isin(pool),
        calibrates=(rows.split == "validation") & rows.dataset.isin(calibrated),
        is_shown=rows.dataset.isin(own_datasets(study) or calibrated),
    )
    prompt = Prompt(
        **{name: parameters[name] for name in READING},
        conversations=any(map(is_conversation, inputs_of(rows[rows.trains]))),
        trained_on=list(families[pool].unique()),
        calibrated_on=list(families[calibrated].unique()),
    )
    return Examples(rows, prompt)


def calibration_datasets(study: Study, calibrate_on: str | list[str]) -> list[str]:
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


def _built_in(study: Study, n_facts: int, n_trivia: int) -> Examples:
    model, parameters = open_study_model(study), DEFAULTS | study.parameters
    parts = [built_in_examples(model, n_facts, study.seed)]
    if n_trivia:
        parts.append(trivia_answers(model, n_trivia, parameters["data_dir"], study.seed))
    for name in study.datasets("test_only").index:
        parts.append(
            pick(study.rows, dataset=name)[["dataset", "split", "unit", "text", "label", "answer_type"]]
        )
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.assign(trains=rows.split == "train", calibrates=rows.split == "validation", is_shown=True)
    rows = rows.assign(question=rows.text, group=None)  # each is judged alone
    prompt = Prompt(
        chat_template=False,
        position="end",
        template_options=without_thinking(model) | parameters["template_options"],
        conversations=bool(model.tokenizer.chat_template),
        trained_on=[BUILT_IN],
        calibrated_on=[BUILT_IN],
    )
    for trains, part in rows.groupby("trains"):
        keys = read_keys(model, inputs_of(part), prompt, recipe_layers(study), with_rivals=not trains)
        rows.loc[part.index, "key"] = keys
    return Examples(rows, prompt)
