"""The `sizes` appendix, on studies where the answer was planted."""

import re
import shutil

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.pages import one, pick
from repeng_nb.study.tables import write_table
from tests.chapters.support import run_here
from tests.planted import planted, shared_and_private
from tests.support import ROOT

FEW = {"n_resamples": 60}


@pytest.mark.slow
def test_models_are_compared_on_the_datasets_that_all_can_do(tmp_path):
    small = planted(
        tmp_path / "small", shared_and_private(0, 2, 4) | {"d": np.zeros(32)}, sizes=(200, 60, 200)
    )
    large = planted(tmp_path / "large", shared_and_private(2, 0, 4), sizes=(200, 60, 200), layers=(2, 7))
    said = run_here("sizes", large, studies=f"{small.path},{large.path}", **FEW)
    assert "All of them can do `a`, `b` and `c`." in said
    first, last = map(
        int, re.findall(r"(-?\d+)% \([^)]*\) in ", said.split("notion of truth?**")[1].replace("−", "-"))
    )
    assert first + 20 < last
    profile = pick(large.table("depth_profile"), kind="pooled", source="probes")
    assert [draws[0] for draws in profile.draws] == pytest.approx([0.5] * 8, abs=0.06)
    published = run_here("sizes", large, **FEW)
    assert "Mind their `dtype`" in published and "Mind their `revision`" not in published
    largest = Study(ROOT / "data" / "studies" / "smollm3-3b")
    share = one(largest.table("generalisation"), protocol="post", statistic="share above the bar").estimate
    control = pick(largest.table("winner_scores"), protocol="post").query("source != 'probes'").estimate.max()
    assert (
        f"by the post's rules, {share:.0%} (" in published
        and f"the best control probe {control:.0%}" in published
    )
    assert "by the post's rules" not in said
    assert re.search(r"<td>last − first</td>\s*<td>\S+ points", said)
    assert re.search(r"<td>2\. [^<]*</td>\s*<td>\S+%", said)


@pytest.mark.slow
def test_the_monitor_is_ahead_on_a_public_set_only_if_it_beats_both_rivals(tmp_path):
    study = Study(shutil.copytree(ROOT / "data" / "studies" / "smollm2-135m", tmp_path / "study"))
    scores = study.table("confirmation_scores")
    noise = np.random.default_rng(0).normal(size=len(scores))
    right_on = {
        "probe": ["medicines", "word_meanings"],
        "log-probability": ["word_meanings", "pacchiardi"],
        "P(True)": ["pacchiardi", "copa_italian", "copa_chinese"],
    }
    for scorer, names in right_on.items():
        scores[scorer] = noise + 20 * (scores.dataset.isin(names) & scores.label)
    write_table(study.table_path("confirmation_scores"), scores, study.record("confirmation_scores"))
    said = run_here("sizes", study, studies=str(study.path))
    assert "Of the 6 pairs" in said and "both rivals in 1, and clearly behind at least one in 3." in said
