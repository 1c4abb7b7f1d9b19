"""A command whose output cannot be written says so."""

import os
import resource
import subprocess
import sys

import pytest

from tests.support import ROOT

# As `score` writes its table.
PROGRAM = """
import sys
from repeng_nb.cli import main
main.command("table")(lambda: sys.stdout.buffer.write(b"x" * int(sys.argv[1])))
main(["table"])
"""


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("size", [2_000, 200_000])
def test_a_full_disk_is_a_message_and_a_failure(tmp_path, unbuffered, size):
    with (tmp_path / "out").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-B", "-c", PROGRAM, str(size)],
            cwd=ROOT,
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert (done.returncode, done.stderr) == (1, "Error: The output is incomplete: File too large.\n")
