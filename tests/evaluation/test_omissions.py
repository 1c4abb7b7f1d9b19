import numpy as np
import pytest

from repeng_nb import Study, UserError, make_probe
from repeng_nb.evaluation import RANDOM, Comparison, left_out
from repeng_nb.evaluation.probe_set import fit_probes
from repeng_nb.intervals import observed
from repeng_nb.pages import pick
from repeng_nb.probes.planted import planted_activations, planted_rows
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept
from tests.support import ROOT


def plant(folder, names=("polar", "untyped", "three", "lone", "telling")):
    def retype(rows):
        types = rows.answer_type.mask(rows.dataset == "untyped")
        return rows.assign(answer_type=types.mask(rows.dataset == "telling", rows.label.astype(str)))

    directions = dict.fromkeys(names, axis(0, length=0.7))
    return plant_study(folder, directions, choices={"three": 3, "lone": 1}, edit=retype)


def test_the_sweep_leaves_out_what_lacks_something_and_the_chapter_says_why(tmp_path):
    study = plant(tmp_path / "study")
    said = run_here("train", study, algorithms="dim,pca,lr-g,ttpd")
    trained = study.table("evaluations").groupby("algorithm").train_dataset.agg(set)
    assert trained.to_dict() == {
        "dim": {"polar", "untyped", "three", "lone", "telling"},
        "pca": {"polar", "untyped", "three", "lone"},
        "lr-g": {"polar", "untyped", "three", "telling"},
        "ttpd": {"polar"},
    }
    assert said.count("Left out") == 3
    assert "`pca` on `telling`, for lack of `answer_types` that do not give the label away" in said
    assert "`lr-g` on `lone`, for lack of `groups`" in said
    assert (
        "`ttpd` on `untyped`, `three`, `lone` and `telling`, for lack of `answer_types`: exactly two" in said
    )
    with pytest.raises(UserError, match="not trained on untyped: it needs `answer_types`"):
        study.scores("ttpd", "untyped", 2)


def test_the_chapter_is_silent_when_nothing_is_left_out(tmp_path):
    assert "Left out" not in run_here("train", plant(tmp_path / "study", ["polar"]))


def test_ttpd_is_set_against_dim_only_where_it_was_trained(tmp_path):
    results = swept(plant(tmp_path / "study"), {name: make_probe(name) for name in ["dim", "ttpd"]})
    run_here("better", results.study, n_resamples=40)
    recovered = observed(Comparison(results, "post", algorithms=["dim", "ttpd"]).recovered())
    expected = recovered["ttpd", "polar", 2] - recovered["dim", "polar", 2]
    found = pick(results.study.table("newer_algorithms"), protocol="post", source="probes")
    assert expected != 0 and found.estimate.item() == pytest.approx(expected, abs=1e-6)


def test_a_dataset_with_no_probe_is_still_scored_but_a_study_with_none_is_refused(tmp_path):
    study = plant(tmp_path / "some", ["untyped", "polar"])
    run_here("train", study, algorithms="ttpd")
    table = study.table("evaluations")
    assert (set(table.train_dataset), set(table.eval_dataset)) == ({"polar"}, {"untyped", "polar"})
    with pytest.raises(UserError, match="No probe can be trained.*`ttpd` needs `answer_types`.*`ccs` needs"):
        run_here("train", plant(tmp_path / "none", ["lone"]), algorithms="ttpd,ccs")


def test_a_probe_gets_its_twin_even_if_the_shuffled_labels_would_not_do():
    rows = planted_rows(4, choices=1).assign(
        dataset="a", label=[True, False, True, False], answer_type=["x", "x", "y", "y"]
    )
    X = planted_activations(rows, np.ones(3))
    for seed in "0123456789":  # a third of the shuffles give one type both true rows
        probes = fit_probes(rows, X, {"mine": make_probe("ttpd")}, True, seed).probes
        assert probes.source.tolist() == ["probes", RANDOM]


def test_a_published_study_gives_the_reason_without_its_rows():
    table = left_out(Study(ROOT / "data" / "studies" / "smollm2-135m"), {"ccs": make_probe("ccs")})
    assert table.train_dataset.tolist() == ["got_cities_cities_conj", "got_cities_cities_disj"]
    assert table.needs.str.startswith("`groups`").all()
