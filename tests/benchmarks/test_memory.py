import subprocess
import sys

import pytest

from tests.support import ROOT

CHILD = "from tests.benchmarks.memory import peak_bytes; len(b'x' * 100_000_000); print(peak_bytes())"


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need Linux or macOS")
def test_a_peak_counts_freed_memory_but_not_the_parents():
    ballast = b"x" * 300_000_000
    peak = int(subprocess.check_output([sys.executable, "-c", CHILD], cwd=ROOT))
    assert 100e6 < peak < len(ballast) / 2
