"""The appendices on geometry, biases, variance and conjunctions, on studies where the answer was planted."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from repeng_nb import Study, make_probe, measurement
from repeng_nb.intervals import rng_for
from repeng_nb.pages import one, pick, with_range
from repeng_nb.study import record_parameters
from tests.chapters.support import run_here
from tests.planted import axis, planted, shared_and_private, swept
from tests.support import ROOT

FEW = {"n_resamples": 60}


@pytest.mark.parametrize(("shared", "private", "dimensions"), [(0.7, 0, 1), (0.7, 0.7, 36 / 13.5), (0, 1, 6)])
def test_the_span_is_the_planted_one_however_noisy(tmp_path, shared, private, dimensions):
    study = planted(tmp_path, shared_and_private(shared, private), sizes=(60, 100, 60))
    said = run_here("geometry", study, **FEW)
    span = study.table("span")
    assert one(span, statistic="dimensions").estimate == pytest.approx(dimensions, rel=0.15)
    assert one(span, statistic="dimensions", source="one direction").estimate == pytest.approx(1, abs=0.15)
    assert (one(span, statistic="dimensions", source="one direction").lead_low > 0) == bool(private)
    assert "They may still share one truth direction." in said


@pytest.mark.slow
@pytest.mark.parametrize("loud", [1, 12])
def test_interference_is_found_where_only_the_noise_differs(tmp_path, loud):
    """All the directions are equally far apart, but each dataset is loud along every second other one's."""
    directions = shared_and_private(1, 1, 8)
    noise = {name: np.r_[1, np.where((np.arange(31) + i) % 2, loud, 1)] for i, name in enumerate(directions)}
    study = planted(tmp_path, directions, sizes=(200, 100, 200), noise=noise)
    low = re.search(r"changes that by \S+ \((\S+) to", run_here("geometry", study, **FEW))[1]
    assert (float(low.replace("−", "-")) > 0) == (loud > 1)


@pytest.mark.slow
def test_a_surface_feature_and_a_grid_with_planted_answers(tmp_path, model, monkeypatch):
    read = Study.activations

    def activations(self, rows, layer):
        if rows.dataset.isin(list("abc")).all():  # length is loud, and lies partly along truth
            return read(self, rows, layer) + np.outer(rows.tokens, axis(0, 32, 1))
        # In the grid, truth depends on the format alone.
        truth = np.stack(
            [axis(["dlk", "repe", "got"].index(name.split("_")[-1]), 32, 3) for name in rows.dataset]
        )
        noise = np.stack([rng_for(key, layer).normal(size=32) for key in rows["key"]])
        return noise + truth * np.where(rows.label, 1, -1)[:, None]

    def lengthen(rows):
        jitter = np.random.default_rng(0).integers(12, size=len(rows))
        return rows.assign(tokens=rows.tokens + jitter + 5 * (rows.label & (rows.dataset == "b")))

    monkeypatch.setattr(Study, "activations", activations)
    study = planted(
        tmp_path, dict.fromkeys("abc", axis(0, 32, 1.5)), sizes=(150, 100, 150), model=model, edit=lengthen
    )
    said = run_here("biases", study, n_grid_questions=16, **FEW)
    assert "For length: `b`." in said
    costs = pick(study.table("bias_cost"), protocol="strict")
    assert one(costs, feature="length").low > 0.02 and abs(one(costs, feature="answer word").estimate) < 0.02
    grid = pick(study.table("grid"), protocol="strict")
    found = [one(grid, changed=f"cost of new {name}").estimate for name in ["format", "content", "token"]]
    assert found == pytest.approx([0.5, 0, 0], abs=0.06)
    assert "fail across?** Wording costs more." in said and "guess about tokens is not shown" in said
    assert "above its control: `length`." in said


@pytest.mark.slow
def test_variance_goes_to_the_planted_interaction_or_else_to_resampling(tmp_path):
    kin = {name: axis(int(name in "abc"), 32, 1.5) for name in "abcdef"}
    study = planted(tmp_path / "kin", kin, layers=(2, 3), sizes=(300, 60, 200))
    assert "the largest term beyond noise is training set × test set" in run_here("variance", study, **FEW)
    shares = (
        pick(study.table("variance_shares"), protocol="strict", part="observed").set_index("term").estimate
    )
    # Half of the cells are high, and a third of those are at home: that explains (1/6) / (5/6) of the variance.
    assert shares[["at home", "training set × test set"]].tolist() == pytest.approx([0.2, 0.8], abs=0.05)
    assert shares.sum() == pytest.approx(1, abs=1e-4)

    study = planted(
        tmp_path / "alike", dict.fromkeys("abcdefgh", axis(0, 32, 0.6)), layers=(2, 3), sizes=(2000, 200, 60)
    )
    run_here("variance", study, **FEW)
    noise = pick(study.table("variance_shares"), protocol="strict", part="resampling alone").estimate.sum()
    assert 0.6 < noise < 1.7


def test_the_answer_on_variance_names_the_largest_term_even_if_it_is_the_remainder(tmp_path):
    study = Study(shutil.copytree(ROOT / "data" / "studies" / "smollm2-135m", tmp_path / "study"))
    shares = pick(study.table("variance_shares"), protocol="strict", part="observed")
    largest = shares.loc[shares.estimate.idxmax()]
    assert largest.term == "three or four together"
    assert f"is what three or four choices do together, with {with_range(largest)}" in run_here(
        "variance", study
    )


@pytest.mark.slow
def test_conjunctions_that_owe_their_lead_to_wording(tmp_path, model, monkeypatch):
    """Rows that start "It is" hold every other dataset's direction; the rest hold only their own."""

    def activations(self, rows, layer):
        own = np.stack(
            [axis(0 if "animals" in name else 1 if "numbers" in name else 2, 32, 2) for name in rows.dataset]
        )
        truth = np.where(
            rows.text.str.startswith("It is").to_numpy()[:, None], np.r_[2, 2, 2, np.zeros(29)], own
        )
        noise = np.stack([rng_for(key, layer).normal(size=32) for key in rows["key"]])
        return noise + truth * np.where(rows.label, 1, -1)[:, None]

    study, sizes = Study(tmp_path / "study"), {"n_train": 80, "n_validation": 30, "n_test": 60}
    record_parameters(
        study, model=model, datasets="capitals_conj,capitals_got,animals_got,numbers_got", layers=[2], **sizes
    )
    monkeypatch.setattr(Study, "activations", activations)

    @measurement(study)
    def extraction(study):
        return pd.DataFrame()

    swept(study, {name: make_probe(name) for name in ["dim", "lr"]})
    said = run_here("conjunctions", study, **FEW)
    assert "They lead here too." in said and "which is above its control" in said
    assert re.search(r"hurts? them \(`other wording`", said)
    # Its row of the checks: it hurts the conjunctions, whatever the nulls do, and the single statements match.
    assert re.search(r"other wording</th>\s*<td>yes</td>\s*<td>[\w ]+</td>\s*<td>yes</td>", said)
    changes = pick(
        study.table("conjunction_versions"), protocol="strict", statistic="change", source="probes"
    )
    changes = changes.set_index(["base", "version"]).estimate
    assert (
        changes["conjunctions", "other wording"] < -0.5 < 0.5 < changes["single statements", "other wording"]
    )
    assert changes["conjunctions"][["half negated", "paired"]].abs().max() < 0.15
