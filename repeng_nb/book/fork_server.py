"""A program that imports the libraries once, and forks a kernel for each request on its input.

It imports nothing of this package, so each kernel reads that code afresh. When its input closes it ends, and its
kernels with it.
"""

import gc
import json
import os
import runpy
import signal
import sys
from importlib import import_module
from typing import Any

_LIBRARIES = [
    *["ipykernel.kernelapp", "ml_dtypes", "pyarrow.parquet", "pydantic", "seaborn", "xarray"],
    *["sklearn.decomposition", "sklearn.linear_model", "pandas.io.formats.style"],
]


def serve() -> dict[str, Any]:
    """Fork for each request on standard input, and return the request in the forked process."""
    if not sys.flags.safe_path:  # `-P` would do this, but IPython then leaves out the user's folder too
        del sys.path[0]  # this file's folder
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # as a kernel would
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a kernel that has ended is gone
    for line in sys.stdin:
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return json.loads(line)
        print(pid, flush=True)
    os._exit(0)


def become_kernel(arguments: list[str], env: dict[str, str], threads: int | None) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.update(env)
    if threads:
        import_module("threadpoolctl").threadpool_limits(threads)
    sys.path.insert(0, "")  # as `python -m` does; the launcher takes it out again
    sys.argv[1:] = [*arguments, f"--IPKernelApp.parent_handle={os.getppid()}"]
    runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    become_kernel(**serve())
