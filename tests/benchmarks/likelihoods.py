"""What answers' log-probabilities add to an extraction, in its own pass and in another."""

import sys

import numpy as np

from repeng_nb.activations import fill_cache, load_model, log_probabilities
from repeng_nb.study.plan import answers_in, default_layers
from tests.benchmarks import texts
from tests.benchmarks.trials import in_turns, print_table
from tests.support import SMALL_MODEL


def main(data_dir):
    model = load_model(SMALL_MODEL, device="cpu")
    rows, layers = texts.mix_rows(model, data_dir, 4), default_layers(model.n_layers)
    sequences = model.encode(rows.text)
    answers = answers_in(sequences, rows, model, {})
    scored = [(tokens[: at.stop], at.start) for tokens, at in zip(sequences, answers, strict=True) if at]

    def with_likelihoods(answers):
        fill_cache(model, sequences, layers, answers)
        return log_probabilities(model, *zip(*scored, strict=True))

    ways = {
        "extraction alone": lambda: fill_cache(model, sequences, layers),
        "in the same pass": lambda: with_likelihoods(answers),
        "in a pass of their own": lambda: with_likelihoods(None),
    }
    seconds, results = in_turns(ways, 3)
    together, apart = list(results.values())[1:]
    if not (worst := np.abs((together - apart) / [len(at) for at in answers if at]).max()) < 0.5:
        sys.exit(f"Log-probabilities differ by {worst:.2g} a token, so their timings mean nothing.")
    print(f"{model.name}, {model.dtype}: {len(scored)} answers, which agree within {worst:.2g} a token.\n")
    alone, *others = seconds.values()
    print_table(
        list(ways), [[f"{alone:.2f} s", *(f"{time:.2f} s, {time / alone - 1:+.0%}" for time in others)]]
    )
