"""Executing one chapter with papermill, in a kernel that never outlives it."""

import asyncio
import json
import logging
import sys
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from repeng_nb.book.launching import Launcher
from repeng_nb.errors import UserError
from repeng_nb.storage import write_atomically
from repeng_nb.study.chapters import Chapter

_READS = "repeng_nb.book.reads"
_SECONDS_TO_SAVE = 30
_ATTEMPTS_TO_START = 3  # a kernel's ports are chosen before it starts, and another program may take one


class _NotStarted(Exception):
    pass


def execute(
    chapter: Chapter,
    parameters: dict[str, Any],
    unfinished: Path,
    new_kernel: Callable[[], AsyncKernelManager] | None = None,
) -> nbformat.NotebookNode:
    """Execute a chapter and return its notebook. One that fails is written to `unfinished`, as far as it got."""
    started: list[nbformat.NotebookNode] = []
    try:
        for _ in range(_ATTEMPTS_TO_START):
            with suppress(_NotStarted):
                return _papermill(chapter, parameters, started, (new_kernel or Launcher().manager)())
        raise UserError(f"Python did not start for the `{chapter.name}` chapter. Its messages are above.")
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "UserError" else f"{error.ename}: {error.evalue}"
        place = f"in cell [{error.exec_count}]"
    except DeadKernelError:
        cause = "Python was killed, perhaps for lack of memory. Finished work is kept."
        place = "there"
    try:
        write_notebook(unfinished, started[0])
        record = f"see {unfinished}"
    except (UserError, IndexError):  # the first cause is the one to report
        record = "its notebook could not be saved."
    raise UserError(f"{cause}\nThe `{chapter.name}` chapter stopped {place}: {record}")


def write_notebook(path: Path, notebook: nbformat.NotebookNode) -> None:
    write_atomically(path, nbformat.writes(notebook).encode())


def _papermill(
    chapter: Chapter,
    parameters: dict[str, Any],
    started: list[nbformat.NotebookNode],
    kernel: AsyncKernelManager,
) -> nbformat.NotebookNode:
    """Run papermill, and add to `started` the notebook that is being filled, once its kernel answers."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        notebook = papermill.execute_notebook(
            str(chapter.path).replace("{", "{{").replace("}", "}}"),  # papermill formats the path
            None,
            parameters,
            km=kernel,
            progress_bar=False,
            stderr_file=sys.stderr,
            on_notebook_start=lambda notebook: started.append(notebook),
            extra_arguments=[f"--IPKernelApp.extra_extensions={_READS}"],
        )
        notebook.metadata.setdefault("repeng_nb", {})["read"] = run_sync(_what_was_read)(
            kernel, parameters["study"]
        )
        return notebook
    except KeyboardInterrupt:
        run_sync(_interrupt)(kernel if started else None)
        raise
    except RuntimeError as error:
        if started:
            raise
        raise _NotStarted from error
    finally:
        if kernel.has_kernel:
            run_sync(_stop)(kernel, now=not started or sys.exc_info()[0] is KeyboardInterrupt)


async def _what_was_read(kernel: AsyncKernelManager, study: str) -> Any:
    """Ask the kernel for its record of what the chapter read. Give None if it has none."""
    client = kernel.client()
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    asked = {"read": f"__import__('sys').modules[{_READS!r}].record({str(study)!r})"}
    try:
        reply = await client.execute(
            "", silent=True, user_expressions=asked, reply=True, timeout=_SECONDS_TO_SAVE
        )
        return json.loads(literal_eval(reply["content"]["user_expressions"]["read"]["data"]["text/plain"]))
    except (TimeoutError, KeyError):
        return None
    finally:
        client.stop_channels()


async def _stop(kernel: AsyncKernelManager, now: bool) -> None:
    """Stop a kernel. Unlike `shutdown_kernel`, send no interrupt to an idle one, which may report it as an error."""
    if now:
        await kernel.shutdown_kernel(now=True)
    else:
        await _silence(kernel)
        await kernel.request_shutdown()
        await kernel.finish_shutdown()
        await kernel.cleanup_resources()


async def _silence(kernel: AsyncKernelManager) -> None:
    """Turn off a kernel's logging: ipykernel closes sockets that its threads still use, and may log a traceback."""
    if await kernel.is_alive():
        client = kernel.client()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        with suppress(TimeoutError):
            await client.execute("import logging; logging.disable()", silent=True, reply=True, timeout=5)
        client.stop_channels()


async def _interrupt(kernel: AsyncKernelManager | None) -> None:
    """Interrupt the running cell and let it stop by itself, so that it saves the activations that it holds."""
    listeners = asyncio.all_tasks() - {asyncio.current_task()}
    for task in listeners:
        task.cancel()
    await asyncio.gather(*listeners, return_exceptions=True)
    if kernel:
        await kernel.interrupt_kernel()
        client = kernel.client()
        client.start_channels()
        with suppress(RuntimeError):  # it is too slow, or dead
            await client.wait_for_ready(_SECONDS_TO_SAVE)
        client.stop_channels()
