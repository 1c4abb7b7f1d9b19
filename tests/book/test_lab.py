"""A reader who edits: JupyterLab in a real browser, a published study by its name, and saved edits in the HTML."""

import os
import re
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from repeng_nb import Study
from repeng_nb.errors import UserError
from repeng_nb.study.chapters import chapters_of, copy_book
from repeng_nb.study.plan import record_parameters
from tests.chapters.support import repeng
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

PATIENCE = 120_000  # milliseconds
slow = pytest.mark.slow


@pytest.fixture
def lab(tmp_path):
    """The address of a chapter in a JupyterLab that is set up as `make lab` does."""
    copy_book(book := tmp_path / "book")
    own = {f"JUPYTER_{part}_DIR": str(tmp_path / part) for part in ["RUNTIME", "CONFIG"]}
    options = ["--no-browser", "--allow-root", "--IdentityProvider.token=secret", "--expose-app-in-browser"]
    no_news = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options, *no_news, "--LabApp.extension_manager=readonly"],
        cwd=book,
        env=os.environ | own | {"JUPYTER_CONFIG_PATH": str(ROOT / "book" / "lab")},
    ) as server:
        while not (found := list(tmp_path.glob("RUNTIME/jpserver-*.html"))):
            assert server.poll() is None
            time.sleep(0.5)
        time.sleep(0.5)
        yield (
            re.search(r"http://[\w.:]+", found[0].read_text())[0]
            + "/lab/tree/notebooks/{}.ipynb?token=secret"
        )
        server.terminate()


@slow
@pytest.mark.parametrize("chapter", ["evaluate", "lies"])
def test_after_run_all_the_missing_chapter_is_named_on_screen_and_links_open_rendered(browser, lab, chapter):
    tab = browser.new_page()
    tab.set_default_timeout(PATIENCE)
    tab.goto(lab.format(chapter))
    tab.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    tab.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    message = tab.locator(".jp-OutputArea-output", has_text="chapter first")
    expect(message).to_contain_text("published:smollm2-360m", timeout=PATIENCE)
    tab.wait_for_timeout(1500)  # JupyterLab's own scrolling comes last
    expect(message).to_be_in_viewport()
    cells = tab.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    assert sum(bool(cell.get("execution_count")) for cell in cells) == 2  # the parameters and the set-up

    tab.locator(".jp-Notebook a[href*='glossary.md']").first.click()
    expect(tab.locator(".jp-MarkdownViewer h1")).to_contain_text("Glossary", timeout=PATIENCE)
    assert not re.search(r"\{(glossary|term)\}|:sorted:", tab.inner_text(".jp-MarkdownViewer"))
    tab.close()


def test_no_chapter_has_a_role_that_jupyterlab_would_show_raw():
    for chapter in chapters_of(ROOT).values():
        prose = [cell.source for cell in chapter.notebook.cells if cell.cell_type == "markdown"]
        assert not re.findall(r"(?<!`)\{[\w:]+\}`.*|```\{.*", "\n".join(prose)), chapter.name
    for page in ("glossary.md", "method.md"):
        assert not re.findall(
            r"(?<!`)\{[\w:]+\}`.*|```\{.*", (ROOT / "book" / page).read_text(encoding="utf-8")
        )


def test_a_published_study_opens_by_name():
    assert Study("published:smollm2-135m").manifest["model"]["name"].endswith("135M-Instruct")
    with pytest.raises(UserError, match="smollm2-360m"):
        Study("published:no-such")


@slow
def test_one_command_takes_a_saved_edit_into_the_pages(tmp_path):
    copy_book(tmp_path)
    repeng("run", "variance", "--study", "published:smollm2-135m", "-p", "protocol", "post", cwd=tmp_path)
    chapter, study = tmp_path / "notebooks" / "variance.ipynb", tmp_path / "studies" / "smollm2-135m"
    chapter.write_text(chapter.read_text().replace("**The question.**", "**The question.** My own words."))
    repeng("build", "--update", "--study", study, cwd=tmp_path)
    page = (study / "html" / "notebooks" / "variance.html").read_text()
    assert "My own words." in page and re.search(
        r"protocol = (&#39;|&quot;|['\"])post", re.sub("<.*?>", "", page)
    )
    assert "None of them has an answer" not in (study / "html" / "book" / "index.html").read_text()


@slow
def test_an_update_takes_a_saved_parameter_and_keeps_the_others(tmp_path):
    copy_book(tmp_path)
    model = ["--model", save_tiny_model(tmp_path / "tiny"), "--datasets", "capitals_got"]
    given = ["-p", "n_train", 12, "-p", "n_test", 8, "-p", "algorithms", "dim", "-p", "n_banks", 0]
    repeng(
        "run",
        "extract",
        "train",
        "--study",
        "study",
        *model,
        *given,
        cwd=tmp_path,
    )
    for name, old, new in [
        ("extract", "n_train = None", "n_train = 16"),
        ("train", "lat,ccs,dim,", "lat,ccs,"),
    ]:
        chapter = tmp_path / "notebooks" / f"{name}.ipynb"
        chapter.write_text(chapter.read_text().replace(old, new))
    study = Study(tmp_path / "study")
    record_parameters(study, n_test=10)  # as a cell that was run in JupyterLab, and not saved
    repeng("build", "--update", "--study", "study", cwd=tmp_path)
    assert (study.parameters["n_train"], study.parameters["n_test"]) == (16, 10)
    swept = set(study.table("evaluations").algorithm)
    assert "lr" in swept and "dim" not in swept and study.record("null_banks").parameters["n_banks"] == 0
