"""In a notebook, lets the cells that open one model use one copy of its weights.

The copy is let go when another model loads or the kernel falls idle, so that it leaves the GPU to the next chapter.
"""

import sys
from collections.abc import Callable, Hashable
from functools import cache
from threading import Timer
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from repeng_nb.activations import hardware

IDLE_SECONDS = 5.0

_latest: dict[Hashable, Any] = {}  # one network at most
_users: WeakKeyDictionary[Any, WeakSet[object]] = WeakKeyDictionary()
_timers: list[Timer] = []


def shared(key: Hashable, user: object, load: Callable[[], Any]) -> Any:
    """Give the network that was loaded last, if it has this key, or else load it."""
    if not (shell := sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None):
        return load()
    _let_go_when_idle(shell)
    if (network := _latest.get(key)) is None:
        _latest.clear()
        network = _latest[key] = load()
    _users.setdefault(network, WeakSet()).add(user)
    return network


def claim(network: Any, user: object) -> bool:
    """Stop sharing a network, so that its user may change it. If others use it too, return False."""
    others = _users.get(network, WeakSet())
    others.discard(user)
    if not others and network in _latest.values():
        _latest.clear()
    return not others


@cache
def _let_go_when_idle(shell: Any) -> None:
    shell.events.register("pre_run_cell", _stop_timer)
    shell.events.register("post_run_cell", _start_timer)


def _stop_timer(_cell: object) -> None:
    while _timers:
        _timers.pop().cancel()


def _start_timer(_result: object) -> None:
    _timers.append(timer := Timer(IDLE_SECONDS, _let_go))
    timer.daemon = True
    timer.start()


def _let_go() -> None:
    _latest.clear()
    hardware.free_unused_memory()
