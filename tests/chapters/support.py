"""Running real chapters with real papermill, and reading what they said."""

import re
import subprocess
import sys

import nbformat

from tests.support import ROOT

ON_THE_POST = ["train", "evaluate", "tournament", "transfer", "truthfulqa", "lda", "headline"]


def repeng(*arguments, cwd=ROOT, succeeds=True, env=None):
    command = [sys.executable, "-m", "repeng_nb", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=env)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def said(study, chapter):
    """A chapter's computed sentences and tables, which never hold a NaN or follow a warning."""
    notebook = nbformat.read(study / "notebooks" / f"{chapter}.ipynb", as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
    shown = [
        output.get("data", {}).get(kind, "") for output in outputs for kind in ("text/markdown", "text/html")
    ]
    text = "\n".join(part for part in shown if part and not part.startswith("```python"))
    assert not re.search(r"\b(nan|NaN|inf|None)\b", text), text
    return text
