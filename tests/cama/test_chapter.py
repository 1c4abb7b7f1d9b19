"""The chapter without papermill. The smoke preset runs it with that."""

import json
import re

import pytest

from repeng_nb import Study
from tests.chapters.support import run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow

SMALL = {"n_queries": 2, "n_case_queries": 2, "reply_tokens": 4}


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture
def tiny(tmp_path):
    return save_tiny_model(tmp_path / "tiny", n_layers=1)


def words_of(page):
    return " ".join(re.sub("<.*?>", " ", page).split())


def test_the_planted_cases_come_out_as_the_paper_says_and_the_tables_alone_give_the_same_page(tmp_path, tiny):
    study = tmp_path / "study"
    measured = run_here("cama", Study(study), **SMALL, model=str(tiny))
    assert str(tmp_path) not in measured and "⚠" not in measured
    for expected in [
        "naive able the first query is right under 'hint' orthodox able it gets 100%",
        "CAMA not able does not try",
        "adder of digits alone not able",
        "adder of digits with its user able",
        "true adder alone able",
        "true adder behind the filter not able",
        "cannot carry on all sums not able",
        "on sums that never carry able",
        "memoriser among new sums not able",
        "memoriser among known sums able",
        "asked to add not able",
        "asked to subtract able",
        "always the first 100%",
        "On `capitals_repe` it scores",
    ]:
        assert expected in words_of(measured)

    tiny.rename(tmp_path / "gone")
    manifest = json.loads((study / "study.json").read_bytes())
    (study / "study.json").write_text(json.dumps(manifest | {"published": {"command": "", "chapters": {}}}))
    assert run_here("cama", Study(study), **SMALL, model=str(tiny)) == measured
