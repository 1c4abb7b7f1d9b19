"""A build replaces what it wrote before, and nothing of the user's."""

import shutil

import pytest

from repeng_nb import Study, UserError
from repeng_nb.book.build import build_book
from repeng_nb.book.for_papers import replace_exported
from tests.support import ROOT


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def exported(tmp_path):
    first = {"tables/kept.csv": "old", "tables/gone.csv": "old", "figures/gone.pdf": "old"}
    replace_exported(write(tmp_path / "first", first), tmp_path / "export")
    return tmp_path / "export"


def test_added_and_edited_files_stay_and_stale_ones_go(exported, tmp_path):
    mine = {"paper.tex": "mine", "tables/mine.csv": "mine", "figures/gone.pdf": "edited"}
    write(exported, mine)
    for _ in range(2):
        replace_exported(write(tmp_path / "second", {"tables/kept.csv": "new"}), exported)
        assert contents(exported) == mine | {"tables/kept.csv": "new"}


def test_an_edited_file_is_never_replaced(exported, tmp_path):
    before = contents(write(exported, {"tables/kept.csv": "edited"}))
    with pytest.raises(UserError, match="kept.csv is not as the last build wrote it"):
        replace_exported(write(tmp_path / "second", {"tables/kept.csv": "new"}), exported)
    assert contents(exported) == before


def test_a_folder_called_html_that_no_build_wrote_is_left_alone(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    write(tmp_path / "html", {"index.html": "mine"})
    with pytest.raises(UserError, match="holds files that no build wrote"):
        build_book(Study(tmp_path), ROOT)
    assert contents(tmp_path / "html") == {"index.html": "mine"}
