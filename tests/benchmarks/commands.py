"""The commands that people wait on, each timed from its start to its exit."""

import subprocess
import sys
import timeit
from functools import partial
from tempfile import TemporaryDirectory

from repeng_nb.paths import DATA
from tests.benchmarks.trials import in_turns, print_table
from tests.support import SMALL_MODEL

SENTENCE = "Paris is in France."
BARE_SCRIPT = f"""
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained({SMALL_MODEL!r}, local_files_only=True)
model = AutoModelForCausalLM.from_pretrained({SMALL_MODEL!r}, dtype="float32", local_files_only=True)
with torch.inference_mode():
    model(**tokenizer({SENTENCE!r}, return_tensors="pt"), output_hidden_states=True)
"""


def python(folder, *arguments):
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)


def main():
    with TemporaryDirectory() as folder:
        command = partial(python, folder, "-m", "repeng_nb")
        probe = DATA / "studies" / "smollm2-135m" / "best.safetensors"
        ways = {
            "score": partial(command, "score", probe, SENTENCE),
            "bare": partial(python, folder, "-c", BARE_SCRIPT),
        }
        score, bare = in_turns(ways, 3)[0].values()
        read = timeit.timeit(partial(command, "read"), number=1)
        three = ["run", "extract", "train", "evaluate", "--study", f"{folder}/study", "--preset", "smoke"]
        command(*three)
        again = timeit.timeit(partial(command, *three), number=1)
    print_table(
        ["command", "time"],
        [
            ["`score`, one sentence", f"{score:.1f} s, {score / bare:.2f}× a bare transformers script"],
            ["`read`", f"{read:.0f} s"],
            ["`run` of three chapters, with nothing to do", f"{again:.1f} s"],
        ],
    )
