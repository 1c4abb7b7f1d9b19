"""`repeng-nb read` against the same chapters run one at a time, each in a kernel that imports for itself."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from tests.benchmarks.trials import in_turns, print_table

ONE_AT_A_TIME = """
from repeng_nb.book import launching, run
run.cpu_count, run.Launcher = lambda: 1, lambda n_kernels: launching.Launcher()
"""


def read(preamble=""):
    with TemporaryDirectory() as folder:
        program = f"{preamble}from repeng_nb.cli import main; main()"
        subprocess.run(
            [sys.executable, "-c", program, "read"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )


def main():
    seconds, _ = in_turns({"one at a time": lambda: read(ONE_AT_A_TIME), "side by side": read}, 1)
    slow, fast = seconds.values()
    print_table([*seconds, "share"], [[f"{slow:.0f} s", f"{fast:.0f} s", f"{fast / slow:.0%}"]])
