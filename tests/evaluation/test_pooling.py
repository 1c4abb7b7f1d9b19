import numpy as np
import pytest
from sklearn.linear_model import Ridge

from repeng_nb.evaluation import Comparison
from repeng_nb.evaluation.pooling import Pool
from repeng_nb.pages import pick
from tests.planted import axis, plant_study, swept


@pytest.mark.parametrize("n_train", [5, 80])  # fewer rows than dimensions, and more
@pytest.mark.parametrize("shrinkage", [0.1, 0.9])
def test_a_pooled_probe_is_ridge_regression_on_the_centred_datasets(tmp_path, n_train, shrinkage):
    directions = {name: axis(i, 48) for i, name in enumerate("abc")}
    study = plant_study(tmp_path, directions, (n_train, 4, 4), noise=np.geomspace(0.2, 5, 48))
    rows = pick(study.rows, split="train")
    probes = Pool(study, rows, 2).fit(["a", "c"], [shrinkage])

    used = rows[rows.dataset != "b"]
    X = study.activations(used, 2).astype(float)
    centred = np.concatenate([part - part.mean(axis=0) for part in np.split(X, 2)])
    alpha = len(X) * shrinkage / (1 - shrinkage) * centred.var(axis=0).mean()
    expected = Ridge(alpha).fit(centred, used.label).coef_
    assert probes.directions[0] == pytest.approx(expected / (centred @ expected).std(), abs=1e-4)
    assert (X @ probes.directions.T + probes.intercepts).mean(axis=0) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("protocol", ["strict", "post"])
def test_outside_scorers_are_judged_as_the_sweeps_own_probes_are(tmp_path, protocol):
    directions = {"a": axis(0), "b": axis(0) + axis(1), "c": axis(1), "d": np.zeros(24)}
    comparison = Comparison(swept(plant_study(tmp_path, directions, choices={"b": 1})), protocol)
    away = comparison.accuracy().query("train_dataset != eval_dataset")
    found = comparison.recovered_of(away, ["algorithm", "train_dataset", "layer"])
    assert found.to_numpy() == pytest.approx(comparison.recovered(with_own=False).to_numpy(), abs=1e-5)
