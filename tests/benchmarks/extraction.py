"""Extraction against its peers, against the machine's limit, and at ten times the rows."""

import sys
import time

import numpy as np
import torch

from repeng_nb.activations import open_model
from repeng_nb.activations.packing import pack_tree
from repeng_nb.activations.passes import total_work
from repeng_nb.study.plan import default_layers
from tests.benchmarks import texts
from tests.benchmarks.trials import print_table, time_trials
from tests.support import SMALL_MODEL

LARGE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TOLERANCES = {"float32": 1e-4, "bfloat16": 0.05}  # as a share of a layer's largest value


def against_peers(data_dir):
    model = open_model(SMALL_MODEL, device="cpu")
    workloads = {  # texts, and the batch sizes that the peers try
        "18-dataset mix": (texts.mix(model, data_dir, 4), [4, 8]),
        "short statements": (texts.short_statements(100), [32, 128]),
        "nothing shared": (texts.unrelated(model, 64, 20, 100), [4, 16]),
    }
    trials = list(workloads.values())
    timings = zip(
        time_trials("prefix_tree", model, [(rows, [None, None]) for rows, _ in trials]),
        time_trials("padded_batches", model, trials),
        time_trials("nnterp", model, trials),
        time_trials("lmprobe", model, trials),
        time_trials("padded_batches", model, [(rows, [1]) for rows, _ in trials]),
        strict=True,
    )
    table, worst = [], 0.0
    for (name, (rows, _)), (tree, *peers, single) in zip(workloads.items(), timings, strict=True):
        worst = max(worst, *(disagreement(run.result, single.result) for run in (tree, *peers)))
        sequences = model.encode(rows)
        table.append(
            [
                name,
                f"{len(rows):,}",
                f"{sum(map(len, sequences)):,} / {total_work(sequences):,}",
                f"{tree.seconds:.2f} s",
                *(f"{peer.seconds:.2f} s ({peer.batch_size})" for peer in peers),
                f"{single.seconds:.2f} s",
                f"{min(peer.seconds for peer in (*peers, single)) / tree.seconds:.2f}×",
            ]
        )
    if not worst <= TOLERANCES[model.dtype]:
        sys.exit(f"Activations differ by {worst:.2g} of the largest value, so their timings mean nothing.")
    print(
        f"{model.name}, {model.dtype}. All agree with one pass a row within {worst:.2g} of the largest value.\n"
    )
    ways = ["prefix tree", "padded batches (size)", "nnterp (size)", "lmprobe (size)", "one pass a row"]
    print_table(["texts", "rows", "tokens, flat / tree", *ways, "speed-up"], table)


def with_a_system_prompt():
    model = open_model(SMALL_MODEL, device="cpu")
    chats, transcripts = texts.conversations(model, 24, 500)
    (tree,) = time_trials("prefix_tree", model, [(chats, [None, None])])
    (peer,) = time_trials("nnterp", model, [(transcripts, [2, 8])])
    if not (worst := disagreement(tree.result, peer.result)) <= TOLERANCES[model.dtype]:
        sys.exit(f"Activations differ by {worst:.2g} of the largest value, so their timings mean nothing.")
    sequences = model.encode(transcripts, control_tokens=True)
    print(f"{model.name}, {model.dtype}. They agree within {worst:.2g} of the largest value.\n")
    print_table(
        ["conversations", "tokens, flat / tree", "prefix tree", "nnterp (size)", "speed-up"],
        [
            [
                str(len(chats)),
                f"{sum(map(len, sequences)):,} / {total_work(sequences):,}",
                f"{tree.seconds:.2f} s",
                f"{peer.seconds:.2f} s ({peer.batch_size})",
                f"{peer.seconds / tree.seconds:.1f}×",
            ]
        ],
    )


def against_the_limit(data_dir):
    model = open_model(LARGE_MODEL, device="cpu")
    rows = texts.mix(model, data_dir, 2)
    sequences = model.encode(rows)
    rate = matrix_multiply_rate(model)
    runs = time_trials("prefix_tree", model, [(rows, [None])] * 2)
    seconds = min(run.seconds for run in runs)
    rate = max(rate, matrix_multiply_rate(model))
    flops = necessary_flops(model.config, sequences, max(default_layers(model.n_layers)))
    print(f"{model.name}, {model.dtype}, the 18-dataset mix.\n")
    print_table(
        [
            "tree tokens",
            "necessary TFLOP",
            "matrix-multiply rate",
            "limit",
            "measured",
            "share",
            "peak memory",
        ],
        [
            [
                f"{total_work(sequences):,}",
                f"{flops / 1e12:.2f}",
                f"{rate / 1e9:.0f} GFLOP/s",
                f"{flops / rate:.1f} s",
                f"{seconds:.1f} s, {total_work(sequences) / seconds:.0f} tokens/s",
                f"{flops / rate / seconds:.0%}",
                f"{runs[0].peak_bytes / 1e9:.1f} GB",
            ]
        ],
    )


def at_ten_times_the_rows():
    model = open_model(SMALL_MODEL, device="cpu")
    table = []
    for n_rows in (800, 8000):
        (run,) = time_trials("into_the_cache", model, [(texts.unrelated(model, n_rows, 4, 8), [None])])
        table.append([f"{int(run.result):,}", f"{run.seconds:.1f} s", f"{run.peak_bytes / 1e6:,.0f} MB"])
    print(f"{model.name}, {model.dtype}, texts that share nothing, into an empty cache.\n")
    print_table(["rows", "time", "peak memory"], table)


def disagreement(found, expected):
    largest = np.abs(expected).max(axis=(0, 2), keepdims=True)
    return np.nan_to_num(np.abs(found - expected) / largest, nan=np.inf).max()


def necessary_flops(config, sequences, deepest):
    """For a Llama. In the deepest block, all but the last tokens need only their keys and values."""
    tree = pack_tree(sorted(sequences))
    last = np.unique(tree.last_tokens)
    width = config.num_attention_heads * config.head_dim
    keys_and_values = 2 * config.hidden_size * config.num_key_value_heads * config.head_dim
    other_weights = config.hidden_size * (2 * width + 3 * config.intermediate_size)
    rest = other_weights + 2 * width * (tree.positions + 1)  # and attention over a token's ancestors
    return 2 * ((deepest + 1) * keys_and_values * tree.tokens.size + deepest * rest.sum() + rest[last].sum())


def matrix_multiply_rate(model):
    """FLOP/s of the fastest of the model's own matrix shapes, each at its median of many runs."""
    hidden, wide, dtype = model.hidden_size, model.config.intermediate_size, getattr(torch, model.dtype)
    rates = []
    for shape in ((hidden, hidden), (wide, hidden), (hidden, wide)):
        weights, inputs = torch.randn(shape, dtype=dtype), torch.randn(512, shape[1], dtype=dtype)
        seconds = []
        for _ in range(20):
            start = time.perf_counter()
            torch.nn.functional.linear(inputs, weights)
            seconds.append(time.perf_counter() - start)
        rates.append(2 * len(inputs) * weights.numel() / np.median(seconds))
    return max(rates)
