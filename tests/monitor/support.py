"""The monitor chapter's own cells, run in this process on a study that is ready for them."""

import runpy
from unittest.mock import patch

import pandas as pd

from repeng_nb.book.chapters import Chapter
from repeng_nb.evaluation import Comparison
from tests.planted import swept
from tests.support import ROOT


def hold_tournament(study):
    evidence = swept(study, n_resamples=40)

    @study.measurement(needs=["evaluations", "doable"])
    def winners():
        each = {name: Comparison(evidence, name).tournament()[0] for name in ["post", "strict"]}
        return pd.concat(each, names=["protocol", "draw"]).reset_index()

    return study


def run_monitor_chapter(study, **parameters):
    """Returns what it said."""
    cells = Chapter(ROOT / "notebooks" / "monitor.ipynb").notebook.cells
    defaults, *others = [cell.source for cell in cells if cell.cell_type == "code"]
    given = f"globals().update({parameters | {'study': str(study.path)}!r})"
    script = study.path.with_suffix(".py")
    script.write_text("\n\n".join([defaults, given, *others]))
    with patch("repeng_nb.pages.prose.display") as display, patch("repeng_nb.pages.figures.display"):
        runpy.run_path(str(script))
    return "\n".join(call.args[0].data for call in display.call_args_list if "```" not in call.args[0].data)
