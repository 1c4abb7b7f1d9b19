"""The published studies, and the book that `make read` builds from them, in a real browser with no network."""

import io
import json
import os
import re
import select
import shutil
import socket
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import numpy as np
import pandas as pd
import pytest
from marionette_driver.keys import Keys
from PIL import Image
from playwright.sync_api import expect

from repeng_nb import Study
from repeng_nb.evaluation.side_by_side import differences
from repeng_nb.monitor.exporting import probe_path
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.pages import pick
from repeng_nb.study.chapters import chapters_of, copy_book
from repeng_nb.study.published import find_published
from tests.chapters.support import repeng, said
from tests.support import ROOT

SHELF = ROOT / "data" / "studies"
NAMES = ["smollm2-135m", "smollm2-360m", "smollm2-1.7b", "smollm3-3b"]
COMPLETE = "smollm3-3b"
FROM_THE_SMALLEST = ["sandbagging", "biases", "steering", "cama_probes"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Built with an empty cache, and with every request sent to a port that never answers."""
    folder, empty = tmp_path_factory.mktemp("book"), tmp_path_factory.mktemp("empty")
    copy_book(folder)
    edited = folder / "notebooks" / "evaluate.ipynb"  # a reader's saved parameter must not stop it
    edited.write_text(edited.read_text(encoding="utf-8").replace("bar = 0.8", "bar = 0.7"), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as dead_end:
        proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
        cut_off = {"HF_HOME": str(empty), "REPENG_NB_CACHE": str(empty), "NO_PROXY": "", "no_proxy": ""}
        cut_off |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], proxy)
        repeng("read", cwd=folder, env=os.environ | cut_off)
        assert not select.select([dead_end], [], [], 0)[0]
    assert not list(empty.iterdir())
    return folder / "studies" / COMPLETE


def test_the_studies_are_small_alike_and_each_has_its_probe():
    assert sum(path.stat().st_size for path in SHELF.rglob("*")) < 15e6
    studies = [Study(SHELF / name) for name in NAMES]
    assert find_published(None).name == COMPLETE
    # The `sizes` chapter compares them, and does not use TruthfulQA.
    assert differences(*studies).keys() <= {
        "model",
        "revision",
        "dtype",
        "n_truthfulness",
        "template_options",
    }
    # A dataset's hash covers its tokens, so it is the same only under one tokenizer.
    hashes = {
        tuple(study.manifest["datasets"][name]["hash"] for name in study.datasets().index)
        for study in studies
        if "SmolLM2" in study.manifest["model"]["name"]
    }
    assert len(hashes) == 1
    for study in studies:
        assert len(study.datasets()) == 18 and not study.table_path("rows").exists()
        assert ProbeFile.read(probe_path(study)).card.model.name == study.manifest["model"]["name"]


def test_of_two_models_of_one_width_the_deeper_is_read(tmp_path, monkeypatch):
    copy_book(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name, n_layers in {"a": 40, "b": 50, "c": 40}.items():
        study = Study(shutil.copytree(SHELF / COMPLETE, tmp_path / "data" / "studies" / name))
        model = study.manifest["model"] | {"n_layers": n_layers, "hidden_size": 8192}
        (study.path / "study.json").write_text(json.dumps(study.manifest | {"model": model}))
    assert find_published(None).name == "b"


@pytest.mark.parametrize("chapter", chapters_of(ROOT))
def test_each_page_says_what_its_results_are_from(book, chapter):
    is_borrowed = chapter in FROM_THE_SMALLEST
    model = "SmolLM2-135M" if is_borrowed else "SmolLM3-3B"
    assert re.search(rf"This page's results[^#]*{model}", said(book, chapter))
    assert re.findall(r"⚠[^`\n]*", said(book, chapter)) == ["⚠ **This chapter was not run on "] * is_borrowed
    assert bool(list((book / "export" / "figures").glob(f"{chapter}-on-smollm2-135m-*"))) == is_borrowed


def test_every_page_is_whole_and_fits_a_phone(tab, book):
    pages = [path for part in ["book", "notebooks"] for path in (book / "html" / part).rglob("*.html")]
    assert len(pages) == len(re.findall(r"(?:file|root): ", (ROOT / "_toc.yml").read_text()))
    links, formulas = set(), 0
    for path in pages:
        tab.goto(path.as_uri())
        tab.evaluate("async () => { await window.MathJax?.startup?.promise }")
        formulas += (count := tab.locator("article .math").count())
        assert tab.locator("article .math:has(mjx-container)").count() == count, path.name
        assert not tab.locator("mjx-merror").count(), path.name
        assert tab.evaluate("[...document.images].every((image) => image.naturalWidth && image.alt)"), (
            path.name
        )
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375, path.name
        links.update(tab.evaluate("[...document.links].map((link) => link.href)"))
    assert formulas > 50
    for link in map(urlsplit, links):
        if link.scheme == "file":
            target = Path(url2pathname(link.path)).read_bytes()
            assert not link.fragment or f'id="{unquote(link.fragment)}"'.encode() in target, link.geturl()


def test_the_front_page_gives_its_findings_and_figure_in_one_screen_and_about_a_megabyte(tab, book):
    loaded = set()
    tab.on("request", lambda request: loaded.add(url2pathname(urlsplit(request.url).path)))
    tab.set_viewport_size({"width": 1366, "height": 768})
    tab.goto((book / "html" / "book" / "index.html").as_uri(), wait_until="networkidle")
    for part in ["img", "li"]:
        expect(tab.locator(f".verdicts {part}").last).to_be_in_viewport(ratio=0.99)
    for chapter in ["evaluate", "better", "monitor", "lies", "cama", "geometry", "lda", "sizes"]:
        assert tab.locator(f"article td a[href$='{chapter}.html']").count()
    expect(tab.locator("article tr:has(a[href$='steering.html'])").first).to_contain_text("On SmolLM2-135M")
    assert re.search(r"contributors \(20\d\d\)\. .* version \d", tab.inner_text("#how-to-cite"))
    assert sum(Path(path).stat().st_size for path in loaded) < 1.1e6
    assert sum(path.stat().st_size for path in (book / "html").rglob("*") if path.is_file()) < 50e6


@pytest.mark.parametrize("chapter", chapters_of(ROOT))
def test_a_chapter_opens_with_its_answer_figure_and_limit_and_every_figure_has_its_data(tab, book, chapter):
    tab.goto((book / "html" / "notebooks" / f"{chapter}.html").as_uri())
    opening = tab.locator("article > section").first
    assert opening.locator("> blockquote").count() and opening.locator("> .cell img").count() == 1
    expect(opening.locator("> p", has_text="The main limit.")).to_be_visible()
    captions = tab.locator("p.figure-caption").all()
    assert len(captions) == tab.locator("article img").count()
    numbers = [int(re.match(r"Figure (\d+)\. \w", caption.inner_text())[1]) for caption in captions[1:]]
    assert numbers == sorted(set(numbers)) and captions[0].inner_text().startswith("The main figure.")
    figures = list((book / "export" / "figures").glob(f"{chapter}-*.pdf"))
    assert len(figures) == len(numbers) and all(path.read_bytes().startswith(b"%PDF") for path in figures)
    for caption in captions:
        name = caption.locator("a.csv").get_attribute("download")
        assert name.startswith(f"{chapter}-") and not name.endswith("-table.csv")
        address = caption.locator("a.csv").get_attribute("href")
        assert len(pd.read_csv(book / "html" / "notebooks" / unquote(address)))


def test_no_table_is_cut_off_on_a_laptop(tab, book):
    tab.set_viewport_size({"width": 1280, "height": 800})
    cut_off = {}
    for chapter in chapters_of(ROOT):
        tab.goto((book / "html" / "notebooks" / f"{chapter}.html").as_uri())
        tables = tab.locator(".text_html:has(table)")
        cut_off[chapter] = tables.evaluate_all(
            "(all) => all.filter((x) => x.scrollWidth > x.clientWidth + 1).length"
        )
    assert not {chapter: count for chapter, count in cut_off.items() if count}


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("part", ["p.figure-caption", ".cell_output td"])
def test_captions_and_tables_can_be_read_in_both_themes(tab, book, theme, part):
    tab.emulate_media(color_scheme=theme)
    tab.goto((book / "html" / "notebooks" / "monitor.html").as_uri())
    expect(tab.locator("html")).to_have_attribute("data-theme", theme)
    shades = np.asarray(Image.open(io.BytesIO(tab.locator(part).first.screenshot())).convert("L")) / 255
    darkest, lightest = np.quantile(((shades + 0.055) / 1.055) ** 2.4, [0.002, 0.998])
    assert (lightest + 0.05) / (darkest + 0.05) > 4.5


def test_a_downloaded_notebook_has_its_outputs_and_the_chapters_own_cells(book):
    downloaded = nbformat.read(book / "html" / "_sources" / "notebooks" / "lda.ipynb", as_version=4)
    sources = [
        [cell.source for cell in each.cells] for each in (downloaded, chapters_of(ROOT)["lda"].notebook)
    ]
    assert sources[0][2:] == sources[1][2:] and sources[0][1].startswith('study = "studies/quick"')
    assert any(
        "image/svg+xml" in output.get("data", {})
        for cell in downloaded.cells
        for output in cell.get("outputs", [])
    )


@pytest.mark.parametrize(("query", "first"), [("LDA", "lda.html"), ("recovered accuracy", "")])
def test_search_puts_the_chapter_first_and_shows_excerpts(tab, book, query, first):
    tab.goto((book / "html" / "search.html").as_uri() + f"?q={query}")
    expect(tab.locator("ul.search li a").first).to_have_attribute("href", re.compile(first or "."))
    expect(tab.locator("ul.search p.context").first).to_contain_text(query.split()[-1][:6], ignore_case=True)
    box = tab.locator(".bd-search-container form").first
    icon, field = box.locator("i, svg").first.bounding_box(), box.locator("input[name=q]")
    indent = float(field.evaluate("(x) => parseFloat(getComputedStyle(x).paddingLeft)"))
    assert icon["x"] + icon["width"] <= field.bounding_box()["x"] + indent


def test_the_explorer_shows_another_model_and_keeps_the_chosen_cell_in_its_address(tab, book):
    page, study = (book / "html" / "book" / "explorer.html").as_uri(), Study(SHELF / NAMES[0])
    tab.goto(page)
    tab.select_option("select[name=study]", NAMES[0])
    expect(tab.locator(".readout")).to_contain_text("SmolLM2-135M")
    tab.click("td[title^='imdb → arc_easy']")
    tab.goto(tab.url)
    chosen = {"algorithm": "dim", "layer": study.layers[5], "protocol": "strict", "split": "test"}
    row = pick(study.table("evaluations"), train_dataset="imdb", eval_dataset="arc_easy", **chosen).iloc[0]
    expect(tab.locator(".readout")).to_contain_text(f"imdb → arc_easy: accuracy {row.accuracy:.1%}")
    tab.locator("td[aria-selected]").scroll_into_view_if_needed()
    expect(tab.locator(".readout")).to_be_in_viewport()
    tab.goto(f"{page}?layer=99&trained=imdb&tested=nothing")
    expect(tab.locator("#explorer .notice")).to_contain_text("no layer “99”, and no cell")


def test_the_explorer_shows_the_studys_numbers_and_offers_them(tab, book):
    tab.goto((book / "html" / "book" / "explorer.html").as_uri())
    study = Study(find_published(None))
    evaluations = pick(
        study.table("evaluations"), split="test", train_dataset="imdb", eval_dataset="arc_easy"
    )
    for choice in [("lr", study.layers[2], "post"), ("dim", study.layers[-1], "strict")]:
        chosen = dict(zip(["algorithm", "layer", "protocol"], choice, strict=True))
        for name, value in chosen.items():
            tab.select_option(f"select[name={name}]", str(value))
        tab.hover("td[title^='imdb → arc_easy']")
        row = pick(evaluations, **chosen).iloc[0]
        numbers = f"{row.accuracy:.1%} ({100 * row.low:.1f} to {100 * row.high:.1f}), n = {row.n}"
        expect(tab.locator(".readout")).to_contain_text(numbers)
    tab.select_option("select[name=algorithm]", "ccs")
    assert tab.locator("td.absent").count() == 2

    offered = {path.stem: path for path in (book / "html" / "_downloads").glob("*/*")}
    assert {path.stem for path in (book / "export" / "tables").iterdir()} == offered.keys()
    assert offered.keys() == {path.stem for path in (study.path / "tables").iterdir()}
    assert pd.read_csv(offered["evaluations"]).accuracy.tolist() == pytest.approx(
        study.table("evaluations").accuracy
    )


def test_the_explorer_keeps_its_choices_and_their_numbers_after_back_reload_and_in_a_link(tab, book):
    page, study = (book / "html" / "book" / "explorer.html").as_uri(), Study(find_published(None))
    chosen = {"algorithm": "lr", "layer": study.layers[-2], "protocol": "post"}
    row = pick(
        study.table("evaluations"), split="test", train_dataset="got_cities", eval_dataset="imdb", **chosen
    )

    def check():
        assert f"{row.accuracy.iloc[0]:.1%}" in tab.get_attribute("td[title^='got_cities → imdb']", "title")
        assert [tab.input_value(f"select[name={name}]") for name in chosen] == list(map(str, chosen.values()))

    tab.goto(page)
    for name, value in chosen.items():
        tab.select_option(f"select[name={name}]", str(value))
    link = tab.url
    tab.locator("article a[href*='reference.html']").last.click()
    tab.wait_for_url("**/reference.html*")
    tab.go_back()
    check()
    tab.reload()
    check()
    tab.goto(f"{page}?layer=no-such&algorithm=ccs")
    expect(tab.locator("select[name=layer]")).to_have_value(str(study.layers[len(study.layers) // 2]))
    tab.goto(link)
    check()


def test_the_explorers_grid_is_one_tab_stop_and_its_row_names_stay_in_view(tab, book):
    tab.goto((book / "html" / "book" / "explorer.html").as_uri())
    tab.wait_for_selector("#explorer td")
    tab.locator("#explorer select").last.focus()
    for key in ["Tab", "ArrowUp", "ArrowLeft", "ArrowDown", *["ArrowRight"] * 30]:
        tab.keyboard.press(key)
    row = tab.locator("#explorer tr").nth(2)
    expect(row.locator("td").last).to_be_focused()
    expect(tab.locator(".readout")).to_have_text(row.locator("td").last.get_attribute("title"))
    assert tab.locator("#explorer td[tabindex='0']").count() == 1
    assert tab.evaluate("document.querySelector('.matrix').scrollLeft") > 0
    assert row.locator("th").bounding_box()["x"] >= 0


def test_the_explorers_focus_shows_in_the_dark_theme(tab, book):
    tab.emulate_media(color_scheme="dark")
    tab.goto((book / "html" / "book" / "explorer.html").as_uri())
    expect(tab.locator("html")).to_have_attribute("data-theme", "dark")
    cell = tab.locator("#explorer td[tabindex='0']")

    def share_that_is_dark():
        return (np.asarray(Image.open(io.BytesIO(cell.screenshot())).convert("L")) < 40).mean()

    before = share_that_is_dark()
    cell.focus()
    assert share_that_is_dark() > before + 0.15


def test_in_firefox_too_the_explorer_keeps_its_numbers_and_is_one_tab_stop(firefox, book):
    chosen = {"algorithm": "lr", "layer": Study(book).layers[-2], "protocol": "post"}
    cell = {"split": "test", "train_dataset": "got_cities", "eval_dataset": "imdb"}
    accuracy = pick(Study(book).table("evaluations"), **cell, **chosen).accuracy.iloc[0]

    firefox.timeout.implicit = 5  # the matrix is drawn once its data have loaded

    def find(selector):
        return firefox.find_elements("css selector", selector)[-1]

    firefox.navigate((book / "html" / "book" / "explorer.html").as_uri())
    for name, value in chosen.items():
        firefox.find_element("xpath", f"//select[@name='{name}']/option[.='{value}']").click()
    link = firefox.get_url()
    find("article a[href*='reference.html']").click()
    for arrive in [firefox.go_back, firefox.refresh, lambda: firefox.navigate(link)]:
        arrive()
        assert f"{accuracy:.1%}" in find("td[title^='got_cities → imdb']").get_attribute("title")
        for name, value in chosen.items():
            assert find(f"select[name={name}]").get_property("value") == str(value)

    find("#explorer td[tabindex='0']").send_keys(Keys.ARROW_DOWN, *[Keys.ARROW_RIGHT] * 30)
    assert firefox.get_active_element() == find("#explorer tr:nth-child(3) td")
    assert len(firefox.find_elements("css selector", "#explorer td[tabindex='0']")) == 1
    assert find(".matrix").get_property("scrollLeft") > 0 <= find("#explorer tr:nth-child(3) th").rect["x"]


def test_a_page_opens_with_its_answer_and_shows_the_parameters_that_were_used(tab, book):
    tab.goto((book / "html" / "notebooks" / "steering.html").as_uri())
    opening, parameters = tab.inner_text("article").split("\nParameters", 1)
    answer = re.search(r"> \*\*(.*\?)\*\*", said(book, "steering"))[1].replace("'", "’")
    used = Study(SHELF / NAMES[0]).manifest["published"]["chapters"]["steering"]["n_statements"]
    assert used != chapters_of(ROOT)["steering"].defaults["n_statements"]
    assert answer in opening and f"n_statements = {used}  #" in parameters and str(book) not in parameters
