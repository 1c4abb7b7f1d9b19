"""The public sets that are only ever scored. No model reads them here."""

import pytest

from repeng_nb import UserError, load_dataset
from repeng_nb.datasets import describe, expand, sources
from repeng_nb.datasets.held_out import FILES
from tests.support import MIRROR

needs_the_mirror = pytest.mark.skipif(not MIRROR.is_dir(), reason="needs a folder of the public datasets")


def test_they_are_a_suite_of_their_own_and_never_trained_on():
    assert expand(["confirmation"]) == list(FILES)
    assert {describe(name).role for name in FILES} == {"test_only"}
    assert not set(FILES) & set(expand(["post", "builtin"]))


@needs_the_mirror
@pytest.mark.parametrize("name", FILES)
def test_each_has_enough_balanced_test_rows_and_no_others(name):
    rows = load_dataset(name, MIRROR, n_test=400)
    assert set(rows.split) == {"test"} and rows.question.nunique() == 400 and rows.unit.nunique() > 200
    assert rows.text.is_unique and 0.4 < rows.label.mean() < 0.6
    assert (rows.groupby("group").label.sum() == 1).all()
    for cue in [rows.claim.str.endswith("."), rows.answer_type.fillna("")]:
        assert rows.label.groupby(cue).transform("mean").between(0.35, 0.65).mean() > 0.95


@pytest.mark.parametrize("name", FILES)
def test_a_download_is_of_a_pinned_commit_and_is_checked(name, tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path))
    asked = []
    monkeypatch.setattr(sources, "_from_github", lambda file: asked.append(file.url) or b"another file")
    with pytest.raises(UserError, match="not the file that its authors published"):
        load_dataset(name)
    assert [len(url.split("/")[5]) for url in asked] == [40]
