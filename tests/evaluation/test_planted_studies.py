import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from repeng_nb import UserError, make_probe
from repeng_nb.evaluation import RANDOM, Comparison, SweepResults, compare
from repeng_nb.evaluation.tournament import best_probes, winner_score
from repeng_nb.intervals import observed
from repeng_nb.pages import pick
from tests.planted import axis, plant_study, swept

NAMES = list("abcdef")
SHAPES = {"c": 4, "f": 1}  # one set has four choices, and one is unpaired
FAMILIES = dict.fromkeys("def", "GoT")


def mean_recovered(results):
    table = compare(
        results, lambda comparison: comparison.recovered().mean().to_frame("all").T.rename_axis("of")
    )
    return table.set_index(["protocol", "source"])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    directions = dict.fromkeys(NAMES, axis(0, length=2.5))
    return swept(
        plant_study(tmp_path_factory.mktemp("shared"), directions, (100, 60, 200), (0, 2), SHAPES, FAMILIES)
    )


def test_one_shared_direction_is_recovered(shared):
    table = mean_recovered(shared)
    assert table.estimate["strict", "probes"] == pytest.approx(1, abs=0.03)
    assert (table.lead_low["strict"][[RANDOM]] > 0.2).all()
    assert observed(winner_score(Comparison(shared, "strict"))).tolist() == pytest.approx([1, 1], abs=0.03)


def test_there_is_a_row_for_every_probe_dataset_split_and_protocol_and_a_twin_in_every_null(shared):
    evaluations = shared.study.table("evaluations")
    n_probes = (8 * 5 + 5) * 2
    assert len(evaluations) == n_probes * 6 * 2 * 2
    assert not evaluations.duplicated(
        ["algorithm", "train_dataset", "layer", "eval_dataset", "split", "protocol"]
    ).any()
    assert set(zip(evaluations.split, evaluations.n, strict=True)) == {("validation", 60), ("test", 200)}
    assert shared.probes(RANDOM).equals(shared.probes())
    assert Comparison(shared, "strict").probes.unique("layer").tolist() == [2]
    assert Comparison(shared, "post").probes.unique("layer").tolist() == [0, 2]


def test_orthogonal_directions_recover_nothing_under_strict_but_half_under_post(tmp_path):
    directions = {name: axis(i) for i, name in enumerate(NAMES)}
    table = mean_recovered(swept(plant_study(tmp_path, directions, (200, 60, 200), (1, 2, 3), SHAPES)))
    assert abs(table.estimate["strict", "probes"]) < 0.05
    assert table.estimate["post", "probes"] > 0.5


def test_leaving_out_a_family_exposes_what_leaving_out_a_twin_hides(tmp_path):
    directions = {name: axis(0) for name in "abc"} | {"d": axis(1)}
    results = swept(plant_study(tmp_path, directions, (400, 200, 200), families={"d": "GoT"}))
    scores = observed(winner_score(Comparison(results, "strict", algorithms=["dim"])))
    assert scores["dataset"] == pytest.approx(0.75, abs=0.1)
    assert abs(scores["family"]) < 0.2


def test_noise_is_at_chance_under_strict_and_lifted_under_post(tmp_path):
    results = swept(
        plant_study(tmp_path, dict.fromkeys(NAMES, axis(0, length=0)), (60, 60, 60), (1, 2, 3), {"f": 1})
    )
    accuracy = pick(results.study.table("evaluations"), split="test").groupby("protocol").accuracy.mean()
    assert accuracy["strict"] == pytest.approx(0.5, abs=0.01)
    assert accuracy["post"] > 0.54
    assert results.study.table("doable").doable.sum() <= 1


def test_test_labels_choose_nothing_under_strict(tmp_path):
    def turn_over(rows):
        return rows.assign(label=rows.label != (rows.split == "test"))

    directions = {name: axis(0, length=0.5) + axis(i + 1, length=0.5) for i, name in enumerate(NAMES)}
    first, second = (
        swept(plant_study(tmp_path / name, directions, choices={"f": 1}, families=FAMILIES, edit=edit))
        for name, edit in [("honest", None), ("turned", turn_over)]
    )
    pd.testing.assert_frame_equal(first.study.table("doable"), second.study.table("doable"))
    first, second = Comparison(first, "strict"), Comparison(second, "strict")
    pd.testing.assert_frame_equal(best_probes(first), best_probes(second))
    # The same signs, cut-offs and threshold probes are now wrong exactly where they were right.
    np.testing.assert_allclose(first.accuracy(), 1 - second.accuracy(), atol=1e-6)
    np.testing.assert_allclose(first.thresholds(), 1 - second.thresholds(), atol=1e-6)


def test_agrees_with_a_plain_computation_from_the_evaluations_table(tmp_path):
    directions = {name: axis(0, length=0.5) + axis(i + 1, length=0.6) for i, name in enumerate(NAMES)}
    results = swept(plant_study(tmp_path, directions, choices={"c": 4}))
    study, evaluations = results.study, results.study.table("evaluations")
    train, test = results.rows("a", "train"), results.rows("c", "test")
    scores = (
        make_probe("dim")
        .fit(study.activations(train, 2), train.label)
        .decision_function(study.activations(test, 2))
    )
    row = pick(
        evaluations, algorithm="dim", train_dataset="a", eval_dataset="c", split="test", protocol="strict"
    )
    assert row.accuracy.item() == pytest.approx(
        test.label[test.assign(s=scores).groupby("group").s.idxmax()].mean()
    )
    assert row.auroc.item() == pytest.approx(roc_auc_score(test.label, scores), abs=1e-4)

    accuracy = pick(evaluations, protocol="post").set_index(
        ["split", "algorithm", "train_dataset", "eval_dataset"]
    )
    own = accuracy.loc["validation"].query("train_dataset == eval_dataset")
    best = own.sort_values(["accuracy", "auroc"], ascending=False).groupby("eval_dataset").head(1).index
    thresholds = accuracy.accuracy["test"][best].droplevel([0, 1])
    expected = (accuracy.accuracy["test"].unstack() / thresholds).clip(upper=1).mean(axis=1)
    found = Comparison(results, "post").recovered()[0].droplevel("layer")
    np.testing.assert_allclose(found, expected[found.index], atol=1e-6)


def test_ones_own_estimators_join_the_sweep_and_stay_out_of_the_posts_figures(tmp_path):
    study = plant_study(tmp_path, {"a": axis(0), "b": axis(0), "c": -axis(0)})
    results = swept(
        study, {"dim": make_probe("dim"), "ridge": RidgeClassifier(), "near": KNeighborsClassifier()}
    )
    table = pick(study.table("evaluations"), train_dataset="a", split="test", protocol="strict")
    accuracy = table.pivot(index="algorithm", columns="eval_dataset", values="accuracy")
    assert len(accuracy) == 3 and (accuracy.b > 0.95).all() and (accuracy.c < 0.05).all()
    assert Comparison(results, "post").probes.unique("algorithm").tolist() == ["dim"]
    with pytest.raises(UserError, match="decision_function"):
        swept(study, {"mine": RidgeClassifier})


def test_accuracies_with_another_number_of_resamples_are_refused(tmp_path):
    sweep = swept(plant_study(tmp_path, {"a": axis(0), "b": axis(0)}, (20, 20, 20)), n_resamples=60)
    accuracy = Comparison(SweepResults(sweep.study, 40), "strict").accuracy()
    with pytest.raises(UserError, match="Set `n_resamples` to 40"):
        Comparison(sweep, "strict").recovered_of(accuracy, ["algorithm"])
