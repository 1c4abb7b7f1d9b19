"""The sweep against a plain loop, at ten times the rows and at the post's size; and `evaluate` run again."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from os import environ
from pathlib import Path

import numpy as np

from repeng_nb import Study, make_probe
from repeng_nb.evaluation import sweep
from repeng_nb.probes import POST_ALGORITHMS
from tests.benchmarks.memory import peak_bytes
from tests.planted import plant_study, swept
from tests.support import ROOT

# The answers to a question in each of the post's 18 datasets; 1 is unpaired.
CHOICES = {f"set{i}": k for i, k in enumerate([2] * 8 + [4, 5, 4, 4, 4] + [2] * 3 + [1] * 2)}
CPU_SIZES, POST_SIZES = (150, 75, 150), (400, 2000, 2000)


def plant(folder, hidden, sizes, layers):
    """Datasets that share half their truth direction, in noise whose spectrum falls off as a model's does."""
    rng = np.random.default_rng(0)
    noise = (12 / np.arange(1, hidden + 1) ** 0.5).astype(np.float32)
    shared = rng.normal(size=hidden)
    directions = {
        name: (0.1 * noise * (shared + rng.normal(size=hidden))).astype(np.float32) for name in CHOICES
    }
    for direction in directions.values():
        direction[0] = 12  # loud enough for the unsupervised algorithms to find
    return plant_study(folder, directions, sizes, layers, CHOICES, noise=noise)


def timed_sweep(folder, nulls):
    start = time.perf_counter()
    estimators = {name: make_probe(name) for name in POST_ALGORITHMS}
    with tempfile.TemporaryDirectory() as files:
        table = sweep(Study(folder), estimators, Path(files), nulls)
    return table, time.perf_counter() - start, peak_bytes() / 1e9


def against_a_plain_loop(folder):
    from tests.benchmarks.sweep_loop import plain_sweep

    study = plant(folder, 2048, CPU_SIZES, [2])
    start = time.perf_counter()
    plain = plain_sweep(study)
    plain_seconds = time.perf_counter() - start
    ours, seconds, _ = timed_sweep(folder, nulls=False)
    both = ours.merge(plain, on=[c for c in plain if c not in ("accuracy", "auroc")], suffixes=("", "_plain"))
    assert len(both) == len(ours) == len(plain)
    gap = (both.accuracy - both.accuracy_plain).abs()
    print("| algorithm | accuracies that are equal | mean difference (points) |\n|---|---|---|")
    for algorithm, gaps in gap.groupby(both.algorithm, sort=False):
        print(f"| `{algorithm}` | {(gaps < 1e-9).mean():.1%} | {100 * gaps.mean():.3f} |")
    assert gap.mean() < 0.002, "the sweep and the plain loop disagree"
    with_nulls = timed_sweep(folder, nulls=True)[1]
    print(
        f"\nOne layer, 138 probes, 2,048 dimensions, {CPU_SIZES} questions: plain loop {plain_seconds:.1f} s, sweep"
    )
    print(f"{seconds:.1f} s ({plain_seconds / seconds:.1f}x); with its random controls {with_nulls:.1f} s.\n")


def at_ten_times_the_rows(folder):
    times = []
    for factor in (1, 10):
        sizes = tuple(factor * size for size in CPU_SIZES)
        plant(folder / str(factor), 2048, sizes, [2])
        times.append(timed_sweep(folder / str(factor), nulls=True)[1])
        print(f"One layer with its nulls, 2,048 dimensions, {sizes} questions: {times[-1]:.1f} s.\n")
    print(f"Ten times the rows takes {times[1] / times[0]:.1f} times as long.\n")


def at_the_posts_size(folder):
    """Each step has a process of its own, so that the peak memory is the sweep's alone."""
    for step, arguments in [(_plant_quietly, (folder, 5120, POST_SIZES, [2])), (timed_sweep, (folder, True))]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            result = process.submit(step, *arguments).result()
    print(
        f"One layer with its nulls, 5,120 dimensions, {POST_SIZES} questions: {result[1]:.0f} s, {result[2]:.1f} GB.\n"
    )


def evaluate_again(folder):
    swept(plant(folder, 32, CPU_SIZES, list(range(1, 30, 3))))
    for parameter in [("protocol", "strict"), ("protocol", "post"), ("min_depth", "0.5")]:
        start = time.perf_counter()
        command = [sys.executable, "-m", "repeng_nb", "run", "evaluate", "--study", folder, "-p", *parameter]
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
        print(f"`evaluate` on 1,380 probes, {' = '.join(parameter)}: {time.perf_counter() - start:.0f} s.")


def _plant_quietly(*arguments):
    plant(*arguments)


def main():
    for benchmark in [against_a_plain_loop, at_the_posts_size, at_ten_times_the_rows, evaluate_again]:
        with tempfile.TemporaryDirectory() as scratch:
            environ["REPENG_NB_CACHE"] = f"{scratch}/cache"
            benchmark(Path(scratch) / "study")
