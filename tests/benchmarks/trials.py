"""Starts a contender's process and collects its timings."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from repeng_nb.study.plan import default_layers
from tests.support import ROOT

NNTERP_ENVIRONMENT = ROOT / ".venv-nnterp"


@dataclass(frozen=True)
class Timing:
    seconds: float
    batch_size: int | None
    result: np.ndarray
    peak_bytes: int  # of the whole process


def time_trials(way, model, trials):
    """The best `Timing` of each (texts, batch sizes to try), at the model's default layers."""
    job = {
        "way": way,
        "model": model.name,
        "dtype": model.dtype,
        "device": model.device,
        "layers": default_layers(model.n_layers),
        "threads": torch.get_num_threads(),
        "trials": trials,
    }
    python = peers_python() if way in ("nnterp", "lmprobe") else sys.executable
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.json").write_text(json.dumps(job))
        process = subprocess.run(
            [python, "-m", "tests.benchmarks.contenders", folder],
            cwd=ROOT,
            env=os.environ | {"REPENG_NB_CACHE": str(folder / "cache")},
            capture_output=True,
            text=True,
        )
        if process.returncode:
            sys.exit(f"{way} failed:\n{process.stderr}")
        report = json.loads((folder / "result.json").read_bytes())
        return [
            Timing(seconds, batch_size, np.load(folder / f"{index}.npy"), report["peak_bytes"])
            for index, (seconds, batch_size) in enumerate(report["best"])
        ]


def in_turns(ways, rounds):
    """Each way's best time and its result, with an empty cache each time."""
    seconds, results = dict.fromkeys(ways, np.inf), {}
    for _ in range(rounds):
        for name, way in ways.items():
            with TemporaryDirectory() as cache, patch.dict(os.environ, REPENG_NB_CACHE=cache):
                start = time.perf_counter()
                results[name] = way()
                seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds, results


def peers_python():
    """An environment with nnterp and lmprobe, and the same torch and transformers as this one."""
    python, installed = NNTERP_ENVIRONMENT / "bin" / "python", NNTERP_ENVIRONMENT / "requirements.txt"
    shared = [f"{package}=={version(package).split('+')[0]}" for package in ("torch", "transformers")]
    requirements = ["nnterp==1.3.0", "nnsight<0.8", "lmprobe==0.10.3", *shared]
    if not installed.exists() or installed.read_text().split() != requirements:
        subprocess.run([sys.executable, "-m", "venv", NNTERP_ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text("\n".join(requirements))
    return python


def print_table(header, rows):
    """As Markdown, ready for the manual."""
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
