"""The running kernel, if there is one: messages in its cells, and passing over what a study cannot show."""

import logging
import sys
from functools import cache
from typing import Any

from repeng_nb.errors import NotShown, UserError
from repeng_nb.lab import bring_into_view
from repeng_nb.study.source_code import names_written, without_magics

_said: set[str] = set()  # in the running cell
_ABSENT = object()


def notify(message: str) -> None:
    """Show Markdown in the running cell, once. Outside a kernel, log it."""
    if message and message not in _said:
        _said.add(message)
        if shell := _shell():
            shell.display_pub.publish({"text/markdown": f"> ⚠ {message}", "text/plain": message})
        else:
            logging.getLogger("repeng_nb").warning(message.replace("**", ""))


def handle_errors_in_kernel() -> None:
    """Set up the kernel so that a cell that raises `NotShown` says why, and the chapter goes on."""
    if shell := _shell():
        skipping = _skipping(shell)
        shell.set_custom_exc((UserError, NameError), lambda _, *error, **__: skipping.on_error(*error))


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


class _Skipping:
    """Kernel hooks that skip a cell that cannot be shown, and each later one that needs a variable of that cell."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.variables = shell, shell.user_ns
        self.lacking: set[str] = set()  # the variables that this study could not give
        # The values that the running cell may replace. The first is under way, as it is what opens the study.
        self.before_cell = dict.fromkeys(_written_by(shell.history_manager.input_hist_raw[-1]), _ABSENT)
        self.is_skipped = False
        shell.events.register("pre_run_cell", self.before)
        shell.events.register("post_run_cell", self.after)

    def before(self, info: Any) -> None:
        _said.clear()
        self.before_cell = {name: self.variables.get(name, _ABSENT) for name in _written_by(info.raw_cell)}
        self.is_skipped = False

    def on_error(self, kind: type, error: Exception, traceback: Any) -> None:
        if isinstance(error, NotShown):
            self._skip(str(error))
        elif isinstance(error, NameError) and error.name in self.lacking:
            self._skip("this cell needs one above that is not shown.")
        else:
            bring_into_view()
            self.shell.showtraceback((kind, error, traceback))

    def _skip(self, reason: str) -> None:
        self.is_skipped = True
        notify(f"**Not shown:** {reason}")
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # or the notebook would show the figure that the cell had begun

    def after(self, result: Any) -> None:
        for name, earlier in self.before_cell.items():
            self.lacking.discard(name)
            # No later cell may take an older value for one that this cell did not make.
            if self.is_skipped and self.variables.get(name, _ABSENT) is earlier:
                self.variables.pop(name, None)
                self.lacking.add(name)
        if self.is_skipped and result is not None:
            result.error_in_exec = None
        self.before_cell = {}


_skipping = cache(_Skipping)


def _written_by(cell: str) -> set[str]:
    try:
        return names_written(without_magics(cell))
    except SyntaxError:
        return set()
