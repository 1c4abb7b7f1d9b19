import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_the_gpu_check_runs_on_a_cpu_with_no_network():
    offline = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "tests.benchmarks", "gpu"]
    done = subprocess.run(command, cwd=ROOT, env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"\d+ passed in", done.stdout), "no check may be skipped"
    assert "| padded batches of 64 |" in done.stdout
