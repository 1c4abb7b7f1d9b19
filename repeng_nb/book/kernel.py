"""Executes one chapter with papermill, in a kernel that never outlives it."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from repeng_nb.book.chapters import Chapter
from repeng_nb.errors import UserError
from repeng_nb.storage import write_atomically


def execute(chapter: Chapter, parameters: dict[str, Any], unfinished: Path) -> nbformat.NotebookNode:
    """The executed chapter. One that fails is written to `unfinished`, as far as it got."""
    started: list[nbformat.NotebookNode] = []
    try:
        return _papermill(chapter, parameters, on_notebook_start=lambda notebook: started.append(notebook))
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "UserError" else f"{error.ename}: {error.evalue}"
        place = f"in cell [{error.exec_count}]"
    except DeadKernelError:
        cause = "Python was killed, perhaps for lack of memory. Finished work is kept."
        place = "there"
    try:
        write_notebook(unfinished, started[0])
        record = f"see {unfinished}"
    except UserError:  # the first cause is the one to report
        record = "its notebook could not be saved."
    raise UserError(f"{cause}\nThe `{chapter.name}` chapter stopped {place}: {record}")


def write_notebook(path: Path, notebook: nbformat.NotebookNode) -> None:
    write_atomically(path, nbformat.writes(notebook).encode())


def _papermill(chapter: Chapter, parameters: dict[str, Any], **hooks: Any) -> nbformat.NotebookNode:
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's default one
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # Other users of the machine can reach a kernel's ports, so its traffic is encrypted.
    kernel = AsyncKernelManager(kernel_name="python3", transport_encryption="auto")
    try:
        return papermill.execute_notebook(
            str(chapter.path).replace("{", "{{").replace("}", "}}"),  # papermill formats the path
            None,
            parameters,
            km=kernel,
            progress_bar=False,
            stderr_file=sys.stderr,
            **hooks,
        )
    finally:
        if kernel.has_kernel:  # it is interrupted first, and so saves the activations that it holds
            run_sync(kernel.shutdown_kernel)()
