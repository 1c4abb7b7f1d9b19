"""The chapters that `repeng-nb init` copied into users' folders still run, and today's give the same tables."""

import re

import numpy as np
import pandas as pd
import pytest

from repeng_nb import Study, UserError, load_model
from repeng_nb.activations import Nudge, log_probabilities
from repeng_nb.book.chapters import chapters_of
from tests.chapters.support import repeng, run_here, said
from tests.support import ROOT

# These need only the sweep's stored outcomes, so no machine's rounding can move a question from right to wrong.
FROM_OUTCOMES = {
    "evaluate": ["doable", "thresholds", "chance", "mean_recovered", "generalisation"],
    "tournament": ["winners", "winner_scores", "sensitivity"],
    "transfer": ["by_algorithm", "algorithm_kinds", "by_dataset", "matrix", "from_and_to"],
    "variance": ["variance_shares"],
}


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, image, **_: image.write(b"\x89PNG")
    )


def parameters(chapter):
    return Study("published").manifest["published"]["chapters"].get(chapter, {})


def test_every_released_chapter_measures_a_new_study(stored, caplog):
    study, given = Study("new"), {"extract": Study("study").parameters, "sizes": {"studies": "new"}}
    for chapter in chapters_of(stored):
        run_here(chapter, study, book=stored, **parameters(chapter) | given.get(chapter, {}))
    assert not caplog.text
    for file in (stored / "study" / "tables").iterdir():
        assert set(study.table(file.stem)) >= set(pd.read_parquet(file)), file.stem


@pytest.mark.parametrize("book", ["released", "today's"])
def test_a_released_study_is_analysed_as_it_was(stored, book, caplog):
    study = Study("study")
    for chapter, tables in FROM_OUTCOMES.items():
        run_here(chapter, study, book=stored if book == "released" else ROOT, **parameters(chapter))
        for name in tables:
            assert study.record(name).call
            expected = pd.read_parquet(stored / "published" / "tables" / f"{name}.parquet")
            if (book, name) == ("today's", "generalisation"):
                # The first release counted a twin that tied with the bar in a resample as above it.
                expected.loc[15, "lead_high"] = 0.5
            pd.testing.assert_frame_equal(study.table(name), expected, atol=1e-5)


@pytest.mark.parametrize("book", ["released", "today's"])
def test_a_study_that_the_first_release_published_renders(stored, book):
    book, study = stored if book == "released" else ROOT, Study("published")
    for chapter in chapters_of(stored):
        text = run_here(chapter, study, book=book, **parameters(chapter))
        assert "This page's results" in text and (book == ROOT or "⚠" not in text)
        assert ("has no measurement 'worst_statements'" in text) == ((book, chapter) == (ROOT, "monitor"))
    with pytest.raises(UserError, match="n_resamples = 40, not 50"):
        run_here("variance", study, book=book, n_resamples=50)


def test_released_chapters_give_their_answers_on_the_study_that_is_read(stored):
    study = Study(ROOT / "data" / "studies" / "smollm2-1.7b")
    repeng("run", "evaluate", "better", "--study", study.path, cwd=stored)
    for chapter, table in {"evaluate": "generalisation", "better": "better_scores"}.items():
        text = said(stored / "studies" / "smollm2-1.7b", chapter)
        headline = study.table(table).query("source == 'probes' and estimate > 0").estimate.iloc[0]
        assert f"{headline:.0%} (" in text and "SmolLM2-1.7B" in text and "Not shown" not in text


def test_released_chapters_read_a_study_that_was_measured_again_and_say_so(stored):
    repeng("run", "--study", ROOT / "data" / "studies" / "smollm2-360m", cwd=stored)
    text = said(stored / "studies" / "smollm2-360m", "cama")
    assert re.search(r"for `SmolLM2-360M-Instruct`.* on 134 built-in queries", text)
    assert "`cama_conditions` is shown as it was published" in text


def test_an_old_keyword_reaches_its_new_parameter(stored):
    model, nudge = load_model("tiny", "float32"), Nudge(1, np.arange(16.0))
    found = [
        log_probabilities(model, [[0, 5, 6]], [1], **given)
        for given in ({"nudge": nudge}, {"steering": nudge}, {})
    ]
    assert found[0] == found[1] != found[2]
