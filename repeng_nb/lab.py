"""What a reader in JupyterLab needs, and a run by papermill does not."""

import os
import sys
from functools import cache

# The script runs before its output is on the page.
_SCROLL = "setTimeout(() => element.scrollIntoView({block: 'center'}), 300)"


def is_in_lab() -> bool:
    """Say whether this is a kernel of a Jupyter server, which names the notebook to the kernels that it starts."""
    return "JPY_SESSION_NAME" in os.environ and "ipykernel" in sys.modules


def is_watched() -> bool:
    """Say whether somebody is looking at what the code prints as it runs."""
    return is_in_lab() or sys.stderr.isatty()


def bring_into_view() -> None:
    """Scroll JupyterLab to the cell that is at work or has stopped, since Run All jumps to the notebook's end."""
    if is_in_lab():
        from IPython import get_ipython

        if shell := get_ipython():
            _scroll_once(shell.execution_count)


@cache
def _scroll_once(cell: int) -> None:
    from IPython.display import Javascript, display

    display(Javascript(_SCROLL))
