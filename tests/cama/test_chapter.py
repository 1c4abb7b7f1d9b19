"""The chapter where its comparison models cannot be had. The smoke preset runs it with them, through papermill."""

import json
import runpy

import nbformat

from repeng_nb.pages import figures, prose
from repeng_nb.parameters import load_preset
from tests.support import ROOT
from tests.tiny_models import save_tiny_model


def test_absent_models_get_a_sentence_and_the_tables_alone_give_the_same_page(tmp_path, monkeypatch):
    study, model, absent = (
        tmp_path / "study",
        save_tiny_model(tmp_path / "tiny", n_layers=1),
        tmp_path / "absent",
    )
    paths = {"study": study, "model": model, "base_model": absent, "other_model": absent}
    given = load_preset("smoke")["cama"] | {name: str(path) for name, path in paths.items()}
    notebook = nbformat.read(ROOT / "notebooks" / "cama.ipynb", as_version=4)
    parameters, *cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    script = tmp_path / "chapter.py"
    script.write_text("\n".join([parameters, f"globals().update({given!r})", *cells]), encoding="utf-8")
    monkeypatch.setattr(figures.Figure, "savefig", lambda figure, image, **options: image.write(b"\x89PNG"))
    monkeypatch.setattr(figures, "display", lambda image: None)

    def page():
        shown = []
        monkeypatch.setattr(prose, "display", lambda output, **_: shown.append(output.data))
        runpy.run_path(script)
        return "\n".join(shown)

    measured = page()
    assert measured.count("could not be loaded") == 2
    assert "For `tiny`, the naive verdict is **not able**" in measured

    model.rename(tmp_path / "gone")
    manifest = json.loads((study / "study.json").read_bytes())
    (study / "study.json").write_text(json.dumps(manifest | {"published": {"command": "", "chapters": {}}}))
    assert page() == measured
