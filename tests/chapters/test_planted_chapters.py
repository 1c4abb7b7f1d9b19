"""The analysis that lives in notebooks, on studies with known answers and on degenerate ones."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest

from repeng_nb.pages import one, pick
from tests.chapters.support import ON_THE_POST, repeng, run_here, said
from tests.planted import axis, plant_study, planted
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow


def run(tmp_path, directions, **options):
    model = save_tiny_model(tmp_path / "tiny", n_layers=4, hidden_size=len(next(iter(directions.values()))))
    study = plant_study(tmp_path / "study", directions, model=model, **options)
    few = ["-p", "n_resamples", 40, "-p", "n_likely_rows", 40, "-p", "n_banks", 19]
    repeng("run", *ON_THE_POST, "--study", study.path, *few)
    return study, {chapter: said(study.path, chapter) for chapter in ON_THE_POST}


def drawn_from(text, figure):
    """Read the table that a figure's caption offers for download."""
    (link,) = re.findall(f'{figure}.csv" href="data:text/csv;base64,(.*?)"', text)
    return pd.read_csv(io.BytesIO(base64.b64decode(link)))


def test_two_families_are_found(tmp_path):
    families = dict.fromkeys("abc", "DLK") | dict.fromkeys("def", "GoT")
    directions = {name: axis(int(family == "GoT"), 32) for name, family in families.items()}
    directions["misconceptions"] = axis(0, 32)

    def give_away_by_length(rows):
        return rows.assign(tokens=rows.tokens + 3 * (rows.label & (rows.dataset == "b")))

    study, text = run(
        tmp_path,
        directions,
        sizes=(150, 60, 100),
        layers=(2, 3),
        families=families,
        choices={"b": 4, "f": 1},
        edit=give_away_by_length,
    )

    assert "The model can do **6 of the 6**" in text["evaluate"]
    mean = pick(study.table("generalisation"), protocol="strict", source="probes", statistic="mean")
    assert mean.estimate.item() == pytest.approx(
        2 / 5, abs=0.08
    )  # two of a probe's five other datasets are its kin
    assert one(study.table("family_agreement"), protocol="strict").estimate == 1
    assert one(study.table("winner_tests"), protocol="strict", left_out="dataset").p == 0.001
    matrix = pick(study.table("matrix"), protocol="strict", source="probes")
    kin = matrix.train_dataset.map(families) == matrix.eval_dataset.map(families)
    assert matrix.estimate[kin].min() > 0.85 and matrix.estimate[~kin].abs().max() < 0.35

    probes = pick(study.table("truthfulness"), protocol="strict", source="probes")
    assert probes.groupby(probes.train_dataset.map(families)).accuracy.mean().tolist() == pytest.approx(
        [1, 0.5], abs=0.08
    )
    beyond = pick(study.table("beyond_likelihood"), protocol="strict", dataset="", trained="on the dataset")
    assert pick(beyond, source="probes").estimate.min() > 0.95  # the tiny model's likelihoods are unrelated
    lengths = pick(
        study.table("text_baselines"), protocol="strict", classifier="length", trained="on the dataset"
    )
    assert pick(lengths, eval_dataset="b").estimate.item() == 1
    assert "The text alone is clearly above chance on `b`." in text["evaluate"]
    assert probes.generalises.max() < 0.8
    share = "generalising probes above the standard baseline"
    assert pd.isna(one(study.table("truthfulness_summary"), protocol="strict", statistic=share).estimate)
    assert "This study has no `boolq`" in text["lda"]
    takeaways = pick(study.table("takeaways"), protocol="strict", source="probes").set_index("claim").estimate
    assert takeaways[["lr-g beats lr", "DLK beats GoT, to generalise from"]].abs().max() < 0.12


def test_two_datasets_one_layer_and_no_truthfulqa_where_lda_leans_on_what_moves(tmp_path):
    spread = np.geomspace(8, 0.05, 64)
    noise = {"$a_1$ <b>": spread, "b": spread[::-1]}
    study, text = run(tmp_path, dict.fromkeys(noise, np.full(64, 0.6)), sizes=(200, 40, 150), noise=noise)
    assert "**Not shown:** this study has no TruthfulQA" in text["truthfulqa"]
    assert "These means are over the first 50 test questions" in text["truthfulqa"]
    assert "too few datasets or families to cluster" in text["transfer"]
    assert "&lt;b&gt;" in text["transfer"] and "<b>" not in text["transfer"].replace("`$a_1$ <b>`", "")

    assert "It does poorly here too." in text["lda"]
    bands = study.table("lda_spectrum").set_index(["quantity", "band"])
    assert bands.estimate["lda", "loudest fifth"] < bands.estimate["dim", "loudest fifth"]
    assert (
        bands.low["log2 variance ratio", "quietest fifth"]
        > bands.high["log2 variance ratio", "loudest fifth"]
    )
    assert (
        one(study.table("lda_shrinkage"), protocol="strict", place="other datasets", probe="1").gain_low > 0
    )


def test_a_model_at_chance_everywhere(tmp_path):
    study, text = run(
        tmp_path, dict.fromkeys(["a", "b", "c", "misconceptions"], np.zeros(32)), sizes=(30, 30, 30)
    )
    assert "`strict` has nothing to count" in text["evaluate"]
    for table in ["generalisation", "winner_scores"]:
        assert pick(study.table(table), protocol="strict").estimate.isna().all()
    share = "generalising probes above the standard baseline"
    assert pd.isna(one(study.table("truthfulness_summary"), protocol="strict", statistic=share).estimate)
    assert "too few datasets count for a tournament" in text["transfer"]
    assert (
        pick(
            study.table("generalisation"), protocol="post", source="random", statistic="mean"
        ).estimate.item()
        > 0.8
    )
    audit = pick(study.table("audit"), rules="post", figure="the best probe")
    assert audit.estimate.min() > 0.85 and "where random search gets" in text["audit"]


def test_what_is_ranked_shares_its_datasets(tmp_path):
    """The grouped algorithms and `ttpd` cannot be trained on the hard, unpaired set, which must not flatter them."""
    directions = {"a": axis(0), "b": axis(0), "hard": axis(1, length=0.3)}
    study = plant_study(tmp_path / "study", directions, choices={"hard": 1})
    text = run_here("train", study, n_banks=0)
    own = pick(study.table("evaluations"), split="validation", protocol="strict").query(
        "train_dataset == eval_dataset != 'hard'"
    )
    means = own.groupby("algorithm", sort=False).accuracy.mean()
    assert "share (2 of 3)" in text
    assert f"`{means.idxmax()}` at layer 2, with a validation accuracy of {means.max():.0%}" in text

    run_here("evaluate", study, n_resamples=40)
    text = run_here("transfer", study, n_resamples=40)
    each, ranked = (
        pick(study.table(name), protocol="post", source="probes")
        for name in ("mean_recovered", "by_algorithm")
    )
    expected = each.query("train_dataset != 'hard'").groupby("algorithm").estimate.mean()
    assert ranked.set_index("algorithm").estimate[expected.index].tolist() == pytest.approx(
        expected.tolist(), abs=1e-5
    )
    assert "Not ranked, since they have fewer algorithms" in text
    assert set(drawn_from(text, "transfer-by-training-dataset").train_dataset) == {"a", "b"}


def test_one_dataset_of_lone_statements_has_nothing_to_transfer_to(tmp_path, model):
    study = planted(tmp_path, {"a": axis(0, 32)}, ("dim", "lda"), model=model, choices={"a": 1})
    few = {"n_resamples": 40, "n_likely_rows": 40}
    text = {chapter: run_here(chapter, study, **few) for chapter in ["transfer", "truthfulqa", "lda"]}
    assert "too few datasets or families to cluster" in text["transfer"]
    assert "Not shown: this study has no paired dataset" in text["truthfulqa"]
    assert "truth probes get" in text["truthfulqa"]
    assert "Not shown: this study has one dataset" in text["lda"]
