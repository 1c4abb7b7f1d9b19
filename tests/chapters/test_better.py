"""The `better` chapter, on studies where the answer was planted."""

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.pages import one, pick
from tests.chapters.support import run_here
from tests.planted import axis, planted, shared_and_private

pytestmark = pytest.mark.slow
FEW = {"n_resamples": 60}
POOLED = {"probe": "the pooled probe", "measure": "normalised accuracy"}


def pooling_helps(study, k):
    gain = pick(study.table("pooling_curves"), statistic="gain", total="growing", k=k)
    return one(gain).low > 0


@pytest.fixture(scope="module")
def partly_shared(tmp_path_factory):
    """Each dataset has a long direction of its own beside a short common one, which only pooling can find."""
    families = dict.fromkeys("abc", "DLK") | dict.fromkeys("def", "GoT")

    def negate(rows):
        return rows.assign(answer_type=rows.answer_type.map({"0": "affirmed", "1": "negated"}))

    study = planted(
        tmp_path_factory.mktemp("shared"),
        shared_and_private(0.8, 1.6),
        ("dim", "lr", "ttpd"),
        sizes=(120, 80, 200),
        layers=(2, 3),
        families=families,
        edit=negate,
    )
    return study, run_here("better", study, **FEW)


def test_pooling_finds_the_common_direction_even_at_a_fixed_total(partly_shared):
    study, _ = partly_shared
    curves = study.table("pooling_curves")
    growing = pick(curves, statistic="normalised accuracy", total="growing")
    # The common direction alone gives a margin of 1.6 / sqrt(2) standard deviations: 0.75 of what is possible.
    assert one(growing, k=1).high < one(growing, k=5).estimate == pytest.approx(0.72, abs=0.07)
    assert pooling_helps(study, k=5)
    assert one(curves, statistic="gain", total="fixed", k=5).low > 0


def test_pooling_gains_nothing_without_a_common_direction_and_uses_nothing_of_the_target(
    tmp_path, monkeypatch
):
    study = planted(tmp_path, shared_and_private(0, 2, 4), sizes=(100, 60, 300))
    run_here("better", study, **FEW)
    assert not pooling_helps(study, k=3)

    # A dataset that lies far along the common direction defeats the probe's own cut-off, and not strict's.
    read = Study.activations
    monkeypatch.setattr(
        Study,
        "activations",
        lambda self, rows, k: read(self, rows, k) + np.outer(rows.dataset == "a", axis(0, 32, 6)),
    )
    study = planted(tmp_path / "far", shared_and_private(3, 0, 3), choices=dict.fromkeys("abc", 1))
    run_here("better", study, **FEW)
    table = pick(study.table("pooled_results"), measure="normalised accuracy", left_out="dataset")
    assert one(table, probe="with its own cut-off").high < one(table, probe="the pooled probe").low


def test_the_pooled_probe_beats_the_tournament_and_chance_and_is_stable(partly_shared):
    study, said = partly_shared
    table = pick(study.table("pooled_results"), left_out="dataset")
    assert 0.55 < one(table, **POOLED).estimate < 0.85 and one(table, probe="lead").low > 0
    assert one(table, probe="the pooled probe", measure="AUROC").low > 0.65
    assert (study.table("pooled_tests").p == 0.001).all() and "ttpd − dim" in said
    across = one(study.table("pooled_across_datasets"), left_out="dataset")
    assert across.estimate == pytest.approx(one(table, **POOLED).estimate, abs=1e-5)
    areas = study.table("refits").groupby("refit").auroc.mean()
    assert len(areas) == 5 and 0 < np.ptp(areas) < 0.04


def test_a_study_of_one_dataset_says_that_none_can_be_left_out(tmp_path):
    study = planted(tmp_path, {"a": axis(0)})
    said = run_here("better", study, **FEW)
    assert "the probe is untested on new ones" in said


def test_the_probe_reads_no_held_out_label_and_nothing_of_what_is_left_out(tmp_path):
    def measured(name, edit=None, last=1):
        directions = shared_and_private(1.5, 0, 4) | {"d": axis(0, 32, 1.5 * last)}
        study = planted(tmp_path / name, directions, edit=edit, families={"d": "GoT"})
        run_here("better", study, n_refits=2, **FEW)
        return study

    clean = measured("clean")
    flipped = measured("flipped", lambda rows: rows.assign(label=rows.label ^ (rows.split == "test")))
    assert clean.table("left_out_scores").equals(flipped.table("left_out_scores"))
    # Each family's truth is the other's falsehood, so only a leak could score above guessing.
    opposed = measured("opposed", last=-1)
    assert one(opposed.table("pooled_results"), left_out="family", **POOLED).estimate < -0.8
    assert one(opposed.table("pooled_tests"), left_out="family").p == 1
