"""Chapters claim no more than they have earned, on published studies and on studies where the answer was planted."""

import re
import shutil

import numpy as np
import pytest

from repeng_nb import Study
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


@pytest.mark.parametrize(
    ("name", "chapter", "sentences"),
    [
        # Two of 20 intervals miss 0, no gain beats its control, and a new subject has a cost too.
        (
            "135m",
            "biases",
            ["a bias is **not shown**", "above its control: none.", "across?** Both. Wording costs more."],
        ),
        ("360m", "biases", ["its control: `answer word`, `length` and `negation`."]),
        ("135m", "conjunctions", ["Here they trail", "No rewriting is shown to hurt"]),
        # All three rewritings hurt, but only one both beats its control and moves the single statements.
        (
            "1.7b",
            "conjunctions",
            ["(`other wording`, `half negated` and `paired`), `half negated` passed our checks for a cause."],
        ),
    ],
)
def test_a_published_study_gets_no_more_than_its_intervals_allow(tmp_path, name, chapter, sentences):
    study = Study(shutil.copytree(ROOT / "data" / "studies" / f"smollm2-{name}", tmp_path / "study"))
    said = run_here(chapter, study, **study.manifest["published"]["chapters"].get(chapter, {}))
    assert [sentence for sentence in sentences if sentence not in said] == []
