"""The chapter where its comparison models cannot be had. The smoke preset runs it with them."""

import json

from tests.chapters.support import repeng, said
from tests.tiny_models import save_tiny_model


def test_absent_models_get_a_sentence_and_the_tables_alone_give_the_same_page(tmp_path):
    study, model = tmp_path / "study", save_tiny_model(tmp_path / "tiny", n_layers=1)
    absent = ["-p", "base_model", tmp_path / "absent", "-p", "other_model", tmp_path / "absent"]
    command = ["run", "cama", "--study", study, "--preset", "smoke", "--model", model, *absent]
    repeng(*command)
    page = said(study, "cama")
    assert page.count("could not be loaded") == 2
    assert "For `tiny`, the naive verdict is **not able**" in page

    model.rename(tmp_path / "gone")
    manifest = json.loads((study / "study.json").read_bytes())
    (study / "study.json").write_text(json.dumps(manifest | {"published": {"command": "", "chapters": {}}}))
    repeng(*command)
    assert said(study, "cama") == page
