import base64
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from repeng_nb import Study, UserError, make_probe
from repeng_nb.cli import main
from repeng_nb.evaluation import RANDOM, Comparison, compare
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.pages import pick
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept

OURS = {name: make_probe(name) for name in ["dim", "pca-g"]}
OWN = {
    "svm": make_pipeline(StandardScaler(), LinearSVC(C=0.01)),
    "rbf": SVC(),
    "near": KNeighborsClassifier(),
}


def planted(folder, estimators):
    return swept(
        plant_study(folder, dict.fromkeys("abc", axis(0)), layers=(2, 3), choices={"c": 1}), estimators
    )


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return planted(tmp_path_factory.mktemp("own") / "study", OURS | OWN)


def plain_scores(sweep, algorithm, dataset, layer):
    study, training = sweep.study, sweep.rows(dataset, "train")
    fitted = (OURS | OWN)[algorithm].fit(study.activations(training, layer), training.label)
    X = study.activations(study.rows, layer)
    return fitted.predict_proba(X)[:, 1] - 0.5 if algorithm == "near" else fitted.decision_function(X)


@pytest.mark.parametrize("algorithm", ["dim", *OWN])
def test_any_probe_gives_scikit_learns_score_for_each_row(sweep, algorithm):
    scores = sweep.study.scores(algorithm, "b", 3)
    assert list(scores) == ["dataset", "split", "text", "label", "score"]
    np.testing.assert_allclose(scores.score, plain_scores(sweep, algorithm, "b", 3), atol=1e-3)


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        (("svn", "a", 2), "Did you mean 'svm'"),
        (("dim", "a", 1), "Unknown layer 1"),
        (("pca-g", "c", 2), "not trained on c"),
    ],
)
def test_a_probe_that_the_sweep_lacks_is_named(sweep, probe, message):
    with pytest.raises(UserError, match=message):
        sweep.study.scores(*probe)


@pytest.mark.slow
def test_each_gets_its_nulls_and_its_place_and_changes_none_of_the_posts_figures(sweep, tmp_path):
    said = run_here("transfer", sweep.study, n_resamples=60)
    (link,) = re.findall(r'transfer-by-algorithm.csv" href="data:text/csv;base64,(.*?)"', said)
    drawn = pd.read_csv(io.BytesIO(base64.b64decode(link)))  # what the figure was drawn from
    for name in OWN:
        table = pick(sweep.study.table("by_algorithm"), protocol="strict", algorithm=name).set_index("source")
        assert table.estimate["probes"] > 0.8 and abs(table.estimate["random"]) < 0.45
        assert set(table.index) == {"probes", RANDOM} and name in set(drawn.algorithm)
    without = swept(Study(shutil.copytree(sweep.study.path, tmp_path / "study")), OURS)
    pd.testing.assert_frame_equal(
        compare(sweep, Comparison.recovered), compare(without, Comparison.recovered)
    )


def test_a_linear_one_is_exported_and_another_gets_a_message(sweep, tmp_path):
    def export(*options):
        return CliRunner().invoke(
            main, ["export", "--study", str(sweep.study.path), str(tmp_path / "probe"), *options]
        )

    assert export("--algorithm", "svm", "--train-dataset", "a").exit_code == 0
    file = ProbeFile.read(tmp_path / "probe")
    (layer,) = file.card.layers
    found = sweep.study.activations(sweep.study.rows, layer) @ file.directions[0] + file.card.intercept
    np.testing.assert_allclose(found, plain_scores(sweep, "svm", "a", layer), atol=1e-3)
    assert (file.card.algorithm, file.card.train_datasets) == ("svm", ["a"])
    assert "rbf is not linear" in export("--algorithm", "rbf").output
