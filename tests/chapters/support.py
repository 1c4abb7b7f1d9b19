"""Running real chapters with papermill or in this process, and reading what they said."""

import re
import subprocess
import sys
import warnings
from unittest.mock import patch
from uuid import uuid4

import matplotlib.pyplot as plt
import nbformat
from IPython.display import Markdown

from repeng_nb.errors import NotShown
from repeng_nb.study.chapters import Chapter
from tests.support import ROOT

ON_THE_POST = ["train", "evaluate", "transfer", "truthfulqa", "lda", "audit"]


def repeng(*arguments, cwd=ROOT, succeeds=True, env=None, with_stderr=True):
    command = [sys.executable, "-m", "repeng_nb", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=env)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr * with_stderr


def said(study, chapter):
    """A chapter's computed sentences and tables, which never hold a NaN or follow a warning."""
    notebook = nbformat.read(study / "notebooks" / f"{chapter}.ipynb", as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
    shown = [
        output.get("data", {}).get(kind, "") for output in outputs for kind in ("text/markdown", "text/html")
    ]
    return _checked(shown)


def run_here(chapter, study, book=ROOT, **parameters):
    """Runs a chapter's own cells without a kernel, which is quicker, and returns what it said."""
    cells = Chapter(book / "notebooks" / f"{chapter}.ipynb").notebook.cells
    defaults, *others = [cell.source for cell in cells if cell.cell_type == "code"]
    given = f"globals().update({parameters | {'study': str(study.path)}!r})"
    variables = {"__name__": "chapter"}
    passed_over = (NotShown,)  # as a kernel does
    with (
        patch("repeng_nb.pages.prose.display") as display,
        patch("repeng_nb.pages.figures.display"),
        warnings.catch_warnings(action="error"),
    ):
        warnings.simplefilter("ignore", ResourceWarning)  # which a kernel does not show either
        for source in [defaults, given, *others]:
            script = study.path.with_name(f"{study.path.name}-{chapter}-{uuid4().hex}.py")
            script.write_text(source)  # a measurement reads its own source
            try:
                exec(compile(source, script, "exec"), variables)
            except passed_over as error:
                reason = (
                    error if isinstance(error, NotShown) else "this cell needs one above that is not shown."
                )
                display(Markdown(f"⚠ Not shown: {reason}"))
                plt.close("all")
                passed_over = (NotShown, NameError)
    return _checked(call.args[0].data for call in display.call_args_list)


def _checked(shown):
    text = "\n".join(part for part in shown if part and not part.startswith("```python"))
    assert not re.search(r"\b(nan|NaN|inf|None)\b", re.sub('href="data:.*?"', "", text)), text
    return text
