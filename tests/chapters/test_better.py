"""The `better` chapter, on studies where the answer was planted."""

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.monitor import chosen_probe_of
from repeng_nb.pages import beats_nulls, one, pick
from repeng_nb.storage import write_json
from tests.chapters.support import run_here
from tests.planted import axis, planted, shared_and_private

pytestmark = pytest.mark.slow
FEW = {"n_resamples": 60}
NO_SEARCH = {"shrinkages": "1", "n_search_banks": 0, **FEW}


def pooling_helps(study, k):
    gain = pick(study.table("pooling_curves"), uses="nothing", statistic="gain", total="growing", k=k)
    return one(gain).low > 0 and beats_nulls(gain)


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
    return study, run_here("better", study, shrinkage=1, **FEW)


def test_pooling_finds_the_common_direction_even_at_a_fixed_total(partly_shared):
    study, _ = partly_shared
    curves = pick(study.table("pooling_curves"), uses="nothing")
    growing = pick(curves, statistic="recovered", total="growing")
    # Pooling k datasets gives a pair's margin 2 * 0.64 / sqrt(2 * (0.64 + 2.56 / k)) standard deviations.
    assert one(growing, k=1).estimate == pytest.approx(0.39, abs=0.07)
    assert one(growing, k=5).estimate == pytest.approx(0.60, abs=0.07)
    assert pooling_helps(study, k=5)
    assert one(curves, statistic="gain", total="fixed", k=5).low > 0.1


def test_pooling_gains_nothing_without_a_common_direction_and_uses_nothing_of_the_target(
    tmp_path, monkeypatch
):
    study = planted(tmp_path, shared_and_private(0, 2, 4), sizes=(100, 60, 300))
    run_here("better", study, **NO_SEARCH)
    assert not pooling_helps(study, k=3)

    # A dataset that lies far along the common direction defeats the probe's own cut-off, and not strict's.
    read = Study.activations
    monkeypatch.setattr(
        Study,
        "activations",
        lambda self, rows, k: read(self, rows, k) + np.outer(rows.dataset == "a", axis(0, 32, 50)),
    )
    study = planted(tmp_path / "far", shared_and_private(3, 0, 3), choices=dict.fromkeys("abc", 1))
    run_here("better", study, **NO_SEARCH)
    table = pick(study.table("pooling_curves"), statistic="recovered", total="growing", k=2)
    assert one(table, uses="nothing").estimate < 0.1 and one(table, uses="strict").estimate > 0.9


def test_the_search_beats_the_tournament(partly_shared):
    study, said = partly_shared
    assert "transfer better?** On a new dataset, yes." in said and "ttpd − dim" in said
    table = pick(study.table("better_scores"), left_out="dataset", probe="searched")
    assert 0.55 < one(table).estimate < 0.85 and pick(table, source="permuted").lead_low.item() > 0
    assert "which is above the nulls (p ≤ 0.05 against each)" in said
    context = pick(study.table("searched_in_context"), left_out="dataset").estimate
    assert context.tolist() == pytest.approx([one(table).estimate] * 3)  # no dataset here needs a cut-off


def test_a_study_with_no_model_has_its_pooled_probe_but_no_statement_probe(partly_shared):
    study, said = partly_shared
    assert "Not shown: this study's activations did not come from a model" in said
    assert study.has("chosen_probe") and not study.has("statement_probe")


def test_a_study_of_one_file_has_its_pooled_probe_and_does_not_read_the_built_in_facts(tmp_path):
    study = planted(tmp_path, {"a": axis(0)})
    manifest = study.manifest
    manifest["datasets"]["a"]["origin"] = "file"
    write_json(study.path / "study.json", manifest)
    said = run_here("better", study, **FEW)
    assert "the probe is untested on new ones" in said and "this study has only your own files" in said
    assert chosen_probe_of(study).train_datasets == ["a"] and not study.has("statement_probe")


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
