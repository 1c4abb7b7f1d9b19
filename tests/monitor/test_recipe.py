"""The default probe, against scikit-learn and on planted studies."""

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from repeng_nb.cli import main
from repeng_nb.monitor import ProbeFile, Trainer, default_probe, fit_layer, recipe, recipe_layers
from repeng_nb.tables import pick
from tests.planted import axis, plant_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directions = {"a": axis(0), "b": axis(0) + axis(1)}
    noise = np.geomspace(0.2, 5, 24)
    return plant_study(tmp_path_factory.mktemp("recipe"), directions, layers=(2, 5, 8, 9), noise=noise)


def test_it_is_the_mean_of_scikit_learns_standardised_regressions_from_half_to_four_fifths_of_the_depth(
    study,
):
    training, test = pick(study.rows, split="train"), pick(study.rows, split="test")
    assert recipe_layers(study) == [5, 8]
    each = []
    for layer in (5, 8):
        scaler = StandardScaler().fit(values := study.activations(training, layer).astype(float))
        model = LogisticRegression(C=1 / (recipe.PENALTY * len(training)), tol=1e-8)
        model.fit(scaler.transform(values), training.label)
        each.append(model.decision_function(scaler.transform(study.activations(test, layer).astype(float))))
    assert default_probe(study).scores(study, test).to_numpy() == pytest.approx(
        np.mean(each, axis=0), abs=0.01
    )


def test_a_dataset_weighs_no_more_for_having_more_rows(study):
    trainer = Trainer(study)
    more_of_a = trainer.pool.loc[trainer.pool.index.repeat(np.where(trainer.pool.dataset == "a", 10, 1))]
    assert trainer.fit(more_of_a).directions[5] == pytest.approx(
        trainer.fit(trainer.pool).directions[5], abs=1e-3
    )


@pytest.mark.parametrize("constant", [0.0, 1234.567])
def test_a_feature_that_never_varies_gets_no_weight(study, constant):
    rows = pick(study.rows, split="train")
    values = study.activations(rows, 5)
    values[:, 3] = constant
    direction, intercept = fit_layer(values, rows)
    assert direction[3] == 0 and np.isfinite(intercept)


def test_export_needs_no_chapter_but_extract(study, tmp_path):
    result = CliRunner().invoke(
        main, ["export", "--study", str(study.path), str(tmp_path / "probe.safetensors")]
    )
    assert result.exit_code == 0, result.output
    card = ProbeFile.read(tmp_path / "probe.safetensors").card
    assert (card.layers, card.train_datasets) == ([5, 8], ["a", "b"])
    assert min(test.auroc for test in card.test) > 0.95
