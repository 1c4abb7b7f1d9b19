"""A chapter's parameters, as its set-up cell leaves them."""

import shutil

import pytest

from repeng_nb import UserError, open_chapter
from repeng_nb.study.chapters import chapters_of, copy_book
from repeng_nb.study.parameters import has_check
from tests.support import ROOT, SMALL_MODEL

BOOK = chapters_of(ROOT)


def opened(name, **given):
    variables = BOOK[name].defaults | given
    open_chapter(name, variables)
    return variables


@pytest.mark.parametrize("name", BOOK)
def test_every_parameter_has_a_check_that_its_default_passes_twice(name, tmp_path):
    assert not [parameter for parameter in BOOK[name].defaults.keys() - {"study"} if not has_check(parameter)]
    once = opened(name, study=tmp_path)
    assert opened(name, **once) == once


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [("evaluate", "bar", 80), ("evaluate", "min_depth", 13), ("cama", "threshold", 80), ("lda", "depth", 21)],
)
def test_a_value_in_another_unit_is_refused(name, parameter, value, tmp_path):
    with pytest.raises(UserError, match=f"`{parameter}` must be a number from 0 to 1"):
        opened(name, study=tmp_path, **{parameter: value})


def test_a_published_study_gives_its_own_value_to_a_parameter_that_is_as_saved(tmp_path, monkeypatch, caplog):
    assert opened("cama", study="published:smollm3-3b")["n_queries"] == 80
    assert "measured with `n_queries = 80`" in caplog.text
    assert opened("cama", study="published:smollm3-3b", n_queries=50)["n_queries"] == 50

    copy_book(tmp_path)
    chapter = tmp_path / "notebooks" / "evaluate.ipynb"
    chapter.write_text(chapter.read_text().replace("bar = 0.8", "bar = 0.7"))
    monkeypatch.chdir(tmp_path)
    variables = opened("evaluate", study="published:smollm2-360m", bar=0.7, protocol="post")
    assert (variables["bar"], variables["protocol"]) == (0.8, "post")


def test_only_a_chapter_that_a_published_study_may_leave_out_opens_the_small_one(tmp_path, caplog):
    def model_shown(name, study):
        return open_chapter(name, BOOK[name].defaults | {"study": study}).manifest["model"]["name"]

    ignored = shutil.ignore_patterns(*(f"{table}.parquet" for table in BOOK["lda"].tables))
    large = shutil.copytree(ROOT / "data" / "studies" / "smollm3-3b", tmp_path / "large", ignore=ignored)
    assert {model_shown(name, large) for name in ["lda", "geometry"]} == {"HuggingFaceTB/SmolLM3-3B"}
    assert "was not run on" not in caplog.text
    assert {model_shown(name, large) for name in ["sandbagging", "steering"]} == {SMALL_MODEL}
    assert f"was not run on `HuggingFaceTB/SmolLM3-3B`, so it shows `{SMALL_MODEL}`" in caplog.text
    assert opened("steering", study=large)["n_statements"] == 24  # as the small one measured it
    assert open_chapter("steering", {"study": tmp_path / "mine"}).path == tmp_path / "mine"
