"""The chapter without papermill. The smoke preset runs it with that, and with the models that it compares."""

import json
import re
from pathlib import Path

import pytest

from repeng_nb import Study, UserError, activations
from tests.chapters.support import run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow

SMALL = {"n_queries": 2, "n_case_queries": 2, "reply_tokens": 4, "reasoning_tokens": 2, "n_refusal_steps": 2}


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, image, **_: image.write(b"\x89PNG")
    )


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    open_model = activations.open_model

    def open_local_model(name, *arguments):
        if not Path(name).is_absolute():
            raise UserError(f"{name} cannot be downloaded.")
        return open_model(name, *arguments)

    monkeypatch.setattr(activations, "open_model", open_local_model)


@pytest.fixture
def tiny(tmp_path):
    return save_tiny_model(tmp_path / "tiny", n_layers=1)


def words_of(page):
    return " ".join(re.sub("<.*?>", " ", page).split())


def test_absent_models_are_not_shown_and_the_tables_alone_give_the_same_page(tmp_path, tiny):
    study = tmp_path / "study"

    def page():
        return run_here("cama", Study(study), **SMALL, model=str(tiny), other_model=str(tmp_path / "absent"))

    measured = page()
    assert "Not shown: the model `SmolLM2-135M` could not be loaded" in measured
    assert "Not shown: the model `absent` could not be loaded" in measured
    assert "For `tiny`, CAMA's verdict" in measured and "The naive verdict is **not able**" in measured
    assert str(tmp_path) not in measured

    tiny.rename(tmp_path / "gone")
    manifest = json.loads((study / "study.json").read_bytes())
    (study / "study.json").write_text(json.dumps(manifest | {"published": {"command": "", "chapters": {}}}))
    assert page() == measured


def test_without_side_cases_the_page_keeps_its_answer_and_what_the_planted_responders_show(tmp_path, tiny):
    study = Study(tmp_path / "study")
    page = run_here("cama", study, **SMALL | {"n_queries": 20}, model=str(tiny), side_cases=False)
    assert page.count("-p side_cases true") == 3 and "Can a model add, if it tries?" in page
    assert not any(map(study.has, ["cama_refusal", "cama_tuning", "cama_comparison"]))
    assert not list(study.path.rglob("adapter_*"))

    words = words_of(page)
    for expected in [
        "the naive account meets 0, the orthodox one 2 and CAMA 3",
        "the adder of digits not able",
        "a user, with the adder of digits able",
        "the planted true adder the model able",
        "the planted true adder behind the filter not able",
        "silent 0 0 able not able",
        "sums that never carry able able",
        "all two-digit sums not able not able",
        "constant 100% 0% not able wrong adder 100% 100% not able",
    ]:
        assert expected in words
