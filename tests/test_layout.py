"""Imports point one way, and the chapters use only what the subpackages export."""

import re

import pytest

from repeng_nb.paths import PACKAGE
from repeng_nb.study.chapters import appendices_of, chapters_of, maker_of
from tests.support import ROOT

# Each may import those before it.
ORDER = [
    "intervals",
    "datasets",
    "probes",
    "activations",
    "generation",
    "study",
    "evaluation",
    "monitor",
    "cama",
    "pages",
    "book",
    "cli",
]
BOOK = chapters_of(ROOT)


@pytest.mark.parametrize("name", ORDER)
def test_a_subpackage_imports_none_that_is_built_on_it(name):
    source = "\n".join(path.read_text(encoding="utf-8") for path in (PACKAGE / name).rglob("*.py"))
    imports = re.findall(r"from repeng_nb(?:\.(\w+)| import (.*))", source)
    imported = set(re.findall(r"\w+", " ".join(part for groups in imports for part in groups)))
    assert name in imported
    assert not imported.intersection(ORDER[ORDER.index(name) + 1 :])


@pytest.mark.parametrize("name", BOOK)
def test_a_chapter_imports_from_no_file_inside_a_subpackage(name):
    source = "\n".join(cell.source for cell in BOOK[name].notebook.cells if cell.cell_type == "code")
    modules = re.findall(r"(?:from|import) repeng_nb\.([\w.]+)", source)
    assert not [module for module in modules if not (PACKAGE / module.replace(".", "/")).is_dir()]


def test_the_twelve_main_chapters_read_nothing_of_the_appendices():
    appendices = [BOOK[name] for name in appendices_of(ROOT)]
    main = [chapter for chapter in BOOK.values() if chapter not in appendices]
    assert len(main) == 12
    assert not [table for chapter in main for table in chapter.reads if maker_of(table, appendices)]
