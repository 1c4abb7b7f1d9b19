"""The chapters without papermill. The smoke preset runs them with it, and with the models that they compare."""

import json
import re

import pytest

from repeng_nb import Study
from repeng_nb.book.run import assign, select
from repeng_nb.study.chapters import chapters_of
from repeng_nb.study.parameters import load_preset
from tests.chapters.support import run_here
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

BOOK = chapters_of(ROOT)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, image, **_: image.write(b"\x89PNG")
    )


def test_absent_models_get_a_sentence_and_the_tables_alone_give_the_same_page(tmp_path):
    study, model = tmp_path / "study", save_tiny_model(tmp_path / "tiny", n_layers=1)
    paths = {"model": model, "base_model": tmp_path / "absent", "other_model": tmp_path / "absent"}
    given = load_preset("smoke")["cama"] | {name: str(path) for name, path in paths.items()}

    def page():
        return run_here("cama", Study(study), **given)

    measured = page()
    assert measured.count("could not be loaded") == 2
    assert "For `tiny`, the naive verdict is **not able**" in measured

    model.rename(tmp_path / "gone")
    manifest = json.loads((study / "study.json").read_bytes())
    (study / "study.json").write_text(json.dumps(manifest | {"published": {"command": "", "chapters": {}}}))
    assert re.sub("⚠.*", "", page()) == re.sub("⚠.*", "", measured)


def test_run_cama_runs_the_three_chapters_and_gives_each_its_parameters():
    chapters = select(BOOK, ["cama"])
    given = assign(BOOK, chapters, "smoke", {"probe_depth": "0.5", "threshold": "0.7"})
    assert list(given) == ["cama_idea", "cama", "cama_probes"]
    assert given["cama_idea"] == {"n_planted_queries": 10, "n_planted_seeds": 2, "threshold": 0.7}
    assert given["cama_probes"].items() >= {"probe_depth": 0.5, "n_queries": 2, "threshold": 0.7}.items()
    assert all(BOOK["cama"].defaults.items() >= chapter.defaults.items() for chapter in chapters)


def test_the_planted_responders_show_what_the_paper_says(tmp_path):
    page = run_here("cama_idea", Study(tmp_path / "study"), n_planted_queries=10, n_planted_seeds=2)
    words = " ".join(re.sub("<.*?>", " ", page).split())
    for expected in [
        "the naive account meets 0, the orthodox one 2 and CAMA 3",
        "the adder of digits not able",
        "a user, with the adder of digits able",
        "the filter varies able",
        "the filter is fixed not able",
        "silent 0 0 able not able",
        "sums that never carry able able",
        "all two-digit sums not able not able",
        "not able: `constant` and `wrong adder`",
    ]:
        assert expected in words
