"""The `better` chapter, on studies where the answer was planted."""

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.pages import one, pick
from tests.chapters.support import run_here
from tests.planted import axis, planted, shared_and_private

FEW = {"n_resamples": 60}


@pytest.fixture(scope="module")
def partly_shared(tmp_path_factory):
    """Each dataset has a long direction of its own beside a short common one, which only pooling can find."""
    families = dict.fromkeys("abc", "DLK") | dict.fromkeys("def", "GoT")

    def negate(rows):
        return rows.assign(answer_type=rows.answer_type.map({"0": "affirmed", "1": "negated"}))

    return planted(
        tmp_path_factory.mktemp("shared"),
        shared_and_private(0.8, 1.6),
        ("dim", "lr", "ttpd"),
        sizes=(120, 80, 200),
        layers=(2, 3),
        families=families,
        edit=negate,
    )


def test_pooling_finds_the_common_direction_even_at_a_fixed_total(partly_shared):
    assert "datasets help?** On a new dataset, yes." in run_here("pooling", partly_shared, shrinkage=1, **FEW)
    table = pick(partly_shared.table("pooling_gain"), uses="nothing", left_out="dataset")
    # Pooling k datasets gives a pair's margin 2 * 0.64 / sqrt(2 * (0.64 + 2.56 / k)) standard deviations.
    assert one(table, trained_on="one").estimate == pytest.approx(0.39, abs=0.07)
    assert one(table, trained_on="all the others").estimate == pytest.approx(0.60, abs=0.07)
    curves = pick(partly_shared.table("pooling_curves"), uses="nothing", statistic="gain", k=5)
    assert one(curves, total="fixed").low > 0.1


def test_pooling_gains_nothing_without_a_common_direction_and_uses_nothing_of_the_target(
    tmp_path, monkeypatch
):
    study = planted(tmp_path, shared_and_private(0, 2, 4), sizes=(100, 60, 300))
    assert "datasets help?** On a new dataset, yes." not in run_here("pooling", study, **FEW)

    # A dataset that lies far along the common direction defeats the probe's own cut-off, and not strict's.
    read = Study.activations
    monkeypatch.setattr(
        Study,
        "activations",
        lambda self, rows, k: read(self, rows, k) + np.outer(rows.dataset == "a", axis(0, 32, 50)),
    )
    study = planted(tmp_path / "far", shared_and_private(3, 0, 3), choices=dict.fromkeys("abc", 1))
    run_here("pooling", study, **FEW)
    table = pick(study.table("pooling_gain"), left_out="dataset", trained_on="all the others")
    assert one(table, uses="nothing").estimate < 0.1 and one(table, uses="strict").estimate > 0.9


def test_the_search_beats_the_tournament_and_judges_lone_statements(partly_shared):
    said = run_here("better", partly_shared, **FEW)
    assert "the post's kind?** On a new dataset, yes." in said and "ttpd − dim" in said
    table = pick(partly_shared.table("better_scores"), left_out="dataset", probe="searched")
    assert 0.55 < one(table).estimate < 0.85 and pick(table, source="permuted").lead_low.item() > 0
    lone = pick(partly_shared.table("lone_statements"), source="probes")
    assert "which is above the nulls (p ≤ 0.05 against each)" in said
    context = (
        pick(partly_shared.table("searched_in_context"), left_out="dataset").set_index("reading").estimate
    )
    assert context.tolist() == pytest.approx([one(table).estimate] * 3)  # no dataset here needs a cut-off
    each = pick(partly_shared.table("searched_by_dataset"), left_out="dataset", source="probes").estimate
    assert len(each) == 6 and each.mean() == pytest.approx(one(table).estimate, abs=0.01)
    assert set(lone.statements) == {"affirmed", "negated", "both"} and lone.low.min() > 0.6


def test_the_search_reads_no_test_label_and_nothing_of_what_is_left_out(tmp_path):
    def searched(name, edit=None, last=1):
        directions = shared_and_private(1.5, 0, 4) | {"d": axis(0, 32, 1.5 * last)}
        study = planted(tmp_path / name, directions, edit=edit, families={"d": "GoT"})
        run_here("better", study, n_search_banks=0, **FEW)
        return study

    clean = searched("clean")
    flipped = searched("flipped", lambda rows: rows.assign(label=rows.label ^ (rows.split == "test")))
    assert pick(clean.table("search"), source="probes").equals(pick(flipped.table("search"), source="probes"))
    # Each family's truth is the other's falsehood, so only a leak could score above guessing.
    assert (
        one(searched("opposed", last=-1).table("better_scores"), left_out="family", probe="searched").estimate
        < -0.8
    )
