"""bfloat16 on a CPU without its instructions: widened, by torch's own fallback, and against float32."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from repeng_nb.activations import Encoder, extract, hardware, load_model
from repeng_nb.datasets import Context, load_quiz
from repeng_nb.generation.tuning import tune
from tests.benchmarks.trials import in_turns, print_table
from tests.support import SMALL_MODEL

WAYS = {"torch's bfloat16": ("bfloat16", False), "widened": ("bfloat16", True), "float32": ("float32", True)}


def main():
    if hardware.cpu_has_bfloat16():
        print("This CPU has bfloat16 instructions, so nothing is widened.\n")
        return
    chats = [
        Context("Answer in a few words.").conversation(f.question, f.answer)
        for f in load_quiz().head(64).itertuples()
    ]

    def extraction(model):
        return extract(model, chats, layers=[model.n_layers - 1])

    def tuning(model):
        with TemporaryDirectory() as folder:
            return tune(Encoder(model), [chats[:2]], Path(folder))

    def run(job, dtype, may_widen):
        with patch.object(hardware, "cpu_has_bfloat16", lambda: not may_widen):
            return job(models[dtype])

    models = {dtype: load_model(SMALL_MODEL, dtype, "cpu") for dtype in ("bfloat16", "float32")}
    rows = []
    for name, job in {"extraction, 64 chats": extraction, "a step of fine-tuning, 2 chats": tuning}.items():
        seconds, results = in_turns({way: partial(run, job, *how) for way, how in WAYS.items()}, 2)
        theirs, ours, _ = results.values()
        if not (worst := np.abs(ours - theirs).max() / np.abs(theirs).max()) < 0.1:
            sys.exit(f"The results differ by {worst:.2g} of the largest, so their timings mean nothing.")
        before, after, _ = seconds.values()
        rows.append([name, *(f"{time:.2f} s" for time in seconds.values()), f"{before / after:.1f}×"])
    print_table(["job", *WAYS, "speed-up"], rows)
