"""What a reader in JupyterLab needs, and a run by papermill does not."""

import os
import sys
from functools import cache

# The script runs before its output is on the page.
_SCROLL = "setTimeout(() => element.scrollIntoView({block: 'center'}), 300)"


def is_in_lab() -> bool:
    """A Jupyter server names the notebook to the kernels that it starts."""
    return "JPY_SESSION_NAME" in os.environ and "ipykernel" in sys.modules


def is_watched() -> bool:
    """Whether somebody is looking at what the code prints as it runs."""
    return is_in_lab() or sys.stderr.isatty()


def bring_into_view() -> None:
    """Run All jumps to a notebook's end, away from the cell that is at work or has stopped."""
    if is_in_lab():
        from IPython import get_ipython

        if shell := get_ipython():
            _scroll_once(shell.execution_count)


@cache
def _scroll_once(cell: int) -> None:
    from IPython.display import Javascript, display

    display(Javascript(_SCROLL))
