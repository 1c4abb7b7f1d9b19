"""Chapters claim no more than they have earned, on published studies and on studies where the answer was planted."""

import re
import shutil

import numpy as np
import pytest

from repeng_nb import Study
from repeng_nb.study.tables import write_table
from tests.chapters.support import run_here
from tests.planted import planted
from tests.support import ROOT

FEW = {"n_resamples": 60}


@pytest.mark.parametrize("names", ["a", "abc"])
@pytest.mark.slow
def test_a_model_at_chance_gets_no_answer_that_it_has_not_earned(tmp_path, model, names):
    study = planted(
        tmp_path, dict.fromkeys(names, np.zeros(32)), sizes=(30, 30, 30), model=model, choices={"a": 1}
    )
    expected = {
        "geometry": "Not shown: the model can do fewer than two datasets",
        "biases": "Not shown: this study has no paired dataset that the model can do",
        "variance": "Under this protocol there is no variance to explain.",
        "conjunctions": "Not shown: this study does not have `capitals_conj`",
        "better": "the probe is untested on new ones",
        "asking": "the probe is untested on new ones",
        "sizes": "No dataset can be done by all of them",
    }
    for chapter, sentence in expected.items():
        said = run_here(chapter, study, studies=str(study.path), n_grid_questions=4, **FEW)
        assert sentence in said
        assert not re.search(
            r"\?\*\* (Yes|In part|It fits|Less so|More so|Both|(Wording|Content) costs more)\.", said
        )


@pytest.fixture
def published(tmp_path):
    return Study(shutil.copytree(ROOT / "data" / "studies" / "smollm2-135m", tmp_path / "study"))


def plant(study, name, where, **values):
    table = study.table(name)
    table.loc[table.eval(where), list(values)] = list(values.values())
    write_table(study.table_path(name), table, study.record(name))


@pytest.mark.parametrize(
    ("chapter", "sentences"),
    [
        # Two of 20 intervals miss 0, no gain beats its control, and a new subject has a cost too.
        ("biases", ["a bias is **not shown**", "its control: none.", "across?** Both. Wording costs more."]),
        ("conjunctions", ["Here they trail", "No rewriting is shown to hurt"]),
    ],
)
def test_a_published_study_gets_no_more_than_its_intervals_allow(published, chapter, sentences):
    said = run_here(chapter, published)
    assert [sentence for sentence in sentences if sentence not in said] == []


def test_a_feature_is_costly_only_if_its_gain_beats_its_controls(published):
    plant(published, "bias_cost", "source == 'probes'", estimate=0.2, low=0.19, high=0.21)
    plant(published, "bias_cost", "source == 'random' and feature != 'length'", lead_low=0.18, lead_high=0.22)
    assert "its control: `answer word` and `negation`." in run_here("biases", published)


def test_a_rewriting_is_a_cause_only_if_it_passes_every_check(published):
    # All three hurt, two beat their controls, and of those only one moves the single statements.
    conjunctions = "base == 'conjunctions' and statistic == 'change'"
    plant(published, "conjunction_versions", conjunctions, estimate=-0.2, low=-0.3, high=-0.1)
    plant(published, "conjunction_versions", f"{conjunctions} and version != 'paired'", lead_high=-0.1)
    said = run_here("conjunctions", published)
    assert "(`other wording`, `half negated` and `paired`), `half negated` passed our checks" in said
