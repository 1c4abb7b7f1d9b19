import json

import pytest
from click.testing import CliRunner

from repeng_nb import Study, UserError, make_probe
from repeng_nb.cli import main
from repeng_nb.evaluation import compare_studies
from repeng_nb.pages import one, pick
from repeng_nb.tables import OVERALL
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept
from tests.support import ROOT


def planted(folder, length=0.5, names="ab", **options):
    study = plant_study(folder, dict.fromkeys(names, axis(0, length=length)), **options)
    return swept(study, {"dim": make_probe("dim")}).study


def test_differences_are_paired_on_the_shared_questions(tmp_path):
    def last_half_backwards(rows):
        return rows[(rows.split != "test") | (rows.question.str.split("-").str[2].astype(int) >= 100)][::-1]

    first, same = planted(tmp_path / "first"), planted(tmp_path / "same", edit=last_half_backwards)
    table = pick(compare_studies(first, same), source="probes", study="second − first")
    assert set(table.n) == {100, 200} and not table[["estimate", "low", "high"]].any(axis=None)

    stronger = planted(tmp_path / "stronger", 0.7, "abc")
    table = pick(compare_studies(first, stronger), trained="elsewhere")
    before, after = (
        pick(
            study.table("evaluations"), train_dataset="a", eval_dataset="b", split="test", protocol="strict"
        ).accuracy.item()
        for study in (first, stronger)
    )
    assert one(table, eval_dataset="b", study="second − first").estimate == pytest.approx(after - before)
    assert one(table, eval_dataset=OVERALL, study="second − first").low > 0
    printed = CliRunner().invoke(main, ["compare", str(first.path), str(stronger.path)]).output
    assert (
        f"{100 * (after - before):.1f} points" in printed and "datasets: ['a', 'b'] in the first" in printed
    )


@pytest.mark.parametrize(
    ("options", "seed", "message"),
    [
        ({}, 1, "their seeds, 0 and 1"),
        ({"names": "xy"}, 0, "no dataset in common"),
        (
            {"edit": lambda rows: rows.assign(label=~rows.label)},
            0,
            "called 'a' give a question different labels",
        ),
        (
            {"edit": lambda rows: rows.assign(question="x" + rows.question)},
            0,
            "called 'a' share no test question",
        ),
    ],
)
def test_studies_that_are_not_comparable_are_refused_with_the_cause(tmp_path, options, seed, message):
    first, second = planted(tmp_path / "first"), planted(tmp_path / "second", **options)
    manifest = second.manifest
    manifest["parameters"]["seed"] = seed
    (second.path / "study.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=message):
        compare_studies(first, second)
    with pytest.raises(UserError, match=message):
        run_here("sizes", first, studies=f"{first.path},{second.path}", n_resamples=40)


def test_a_published_study_has_nothing_to_pair(tmp_path):
    with pytest.raises(UserError, match="no per-question outcomes"):
        compare_studies(Study(ROOT / "data" / "studies" / "smollm2-135m"), planted(tmp_path))
