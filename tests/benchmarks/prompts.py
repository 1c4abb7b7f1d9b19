"""What the prompting baselines add to an extraction, in its own trees and in passes of their own."""

import sys

import numpy as np

from repeng_nb.activations import fill_cache, load_model, log_probabilities, sequence_keys
from repeng_nb.study.plan import default_layers
from repeng_nb.study.prompts import branches_of
from tests.benchmarks import texts
from tests.benchmarks.trials import in_turns, print_table
from tests.support import SMALL_MODEL


def main(data_dir):
    model = load_model(SMALL_MODEL, device="cpu")
    rows, layers = texts.mix_rows(model, data_dir, 4), default_layers(model.n_layers)
    sequences = model.encode(rows.text)
    rows = rows.assign(
        split="test", key=sequence_keys(sequences)
    )  # a study asks nothing of its training rows
    branches = branches_of(rows, sequences, model, control_tokens=False)
    scored = [each for of_a_row in branches.values() for each in of_a_row]

    def with_baselines(together):
        fill_cache(model, sequences, layers, branches if together else None)
        return log_probabilities(model, *zip(*scored, strict=True))

    ways = {
        "extraction alone": lambda: fill_cache(model, sequences, layers),
        "in the same trees": lambda: with_baselines(together=True),
        "in a pass of their own": lambda: with_baselines(together=False),
    }
    seconds, results = in_turns(ways, 2)
    together, apart = list(results.values())[1:]
    if (
        not (worst := np.abs((together - apart) / [len(tokens) - start for tokens, start in scored]).max())
        < 0.5
    ):
        sys.exit(f"Log-probabilities differ by {worst:.2g} a token, so their timings mean nothing.")
    print(f"{model.name}, {model.dtype}: {len(rows)} rows, whose scores agree within {worst:.2g} a token.\n")
    alone, *others = seconds.values()
    print_table(list(ways), [[f"{alone:.2f} s", *(f"{time:.2f} s, {time / alone:.2f}×" for time in others)]])
