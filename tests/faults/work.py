"""What the `extract` and `train` chapters do, for processes that are to be harmed while they do it."""

import multiprocessing
import os
import signal
import sys
from itertools import count

import pandas as pd
import pytest

from repeng_nb import Study, UserError, make_probe, measurement
from repeng_nb.activations import jobs, passes, progress
from repeng_nb.evaluation import sweep
from repeng_nb.study.plan import extract_activations, record_parameters

resource = pytest.importorskip("resource", reason="these faults need a POSIX system")

PARAMETERS = {
    "datasets": "capitals_got,numbers_got",
    "layers": "0,1,2",
    "dtype": "float32",
    "n_train": 20,
    "n_validation": 10,
    "n_test": 10,
}
# Each process is forked from one that has imported torch but never used it, which saves seconds a process.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "transformers.models.llama.modeling_llama"])


def start(folder, cache, model, log, **faults):
    process = PROCESSES.Process(target=_work, args=(folder, cache, model, log), kwargs=faults)
    process.start()
    return process


def _work(folder, cache, model, log, killed_writing=None, largest_file=None, barrier=None):
    """`killed_writing` is (a folder's name, n): kill -9 comes in the middle of the n-th write under it."""
    os.environ["REPENG_NB_CACHE"] = str(cache)
    sys.stderr = log.open("w", buffering=1)
    progress.SECONDS_A_SHARD, passes.CPU_TOKENS_A_PASS = 0, 400
    if killed_writing:
        _die_while_writing(*killed_writing)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        study = Study(folder)
        record_parameters(study, model=model, **PARAMETERS)
        if barrier:
            _meet_before_computing(barrier)
        _extract_and_train(study, barrier)
    except UserError as error:
        sys.exit(str(error))


def _extract_and_train(study, barrier):
    extract_activations(study)
    if barrier:
        barrier.wait(120)

    @measurement(study)
    def evaluations(study, folder):
        print("Sweeping.", file=sys.stderr)
        return sweep(study, {name: make_probe(name) for name in ["dim", "lr", "ccs"]}, folder)


def _die_while_writing(folder_name, nth):
    writes, fsync = count(1), os.fsync

    def fsync_or_die(descriptor):
        if f"/{folder_name}/" in opened[-1] and next(writes) == nth:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(descriptor)

    opened = [""]
    sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
    os.fsync = fsync_or_die


def _meet_before_computing(barrier):
    """Both runs have then found the cache empty, and will write the same rows at the same time."""
    passes_of = jobs.Job.passes

    def together(job):
        barrier.wait(120)
        return passes_of(job)

    jobs.Job.passes = together


def assert_same_results(study, expected):
    pd.testing.assert_frame_equal(Study(study).table("evaluations"), Study(expected).table("evaluations"))
