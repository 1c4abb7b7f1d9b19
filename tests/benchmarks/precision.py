"""The error of bfloat16 activations, with the residual stream in bfloat16 and in float32."""

from functools import partial

import numpy as np
from ml_dtypes import bfloat16

from repeng_nb.activations import extract, open_model
from tests.benchmarks import texts
from tests.benchmarks.trials import in_turns, print_table

MODEL, LAYERS = "HuggingFaceTB/SmolLM2-360M-Instruct", [16, 20, 24]


def main():
    rows = texts.short_statements(100)
    exact = extract(open_model(MODEL, "float32", "cpu"), rows, LAYERS)
    models = {
        name: open_model(MODEL, "bfloat16", "cpu", float32_stream=name == "float32")
        for name in ("bfloat16", "float32")
    }
    seconds, results = in_turns(
        {name: partial(extract, model, rows, LAYERS) for name, model in models.items()}, 3
    )
    table = []
    for name, found in results.items():
        as_cached = found.astype(bfloat16).astype(np.float32)
        errors = np.sqrt(
            np.square(as_cached - exact).sum(axis=2).mean(axis=0) / exact.var(axis=0).sum(axis=1)
        )
        table.append([name, *(f"{error:.1%}" for error in errors), f"{seconds[name]:.2f} s"])
    print(
        f"{MODEL}, {len(rows)} statements: the error against float32, as a share of the spread between rows.\n"
    )
    print_table(["residual stream", *(f"layer {layer}" for layer in LAYERS), "time"], table)
