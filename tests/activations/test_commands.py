"""`repeng-nb extract`, alone and under `accelerate launch`, and `repeng-nb run --dry-run`."""

import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from repeng_nb.activations import ActivationCache, Model, rates
from repeng_nb.cli import main
from repeng_nb.study import Study
from repeng_nb.study.plan import make_plan, resolve_parameters
from tests.activations.reference import assert_same

SIZES = {"n_train": 30, "n_validation": 10, "n_test": 10}


@pytest.fixture
def parameters(folder):
    return SIZES | {
        "model": folder,
        "datasets": "capitals_dlk,numbers_got",
        "layers": "0,2",
        "dtype": "float32",
    }


@pytest.fixture
def options(parameters, tmp_path):
    pairs = [str(part) for pair in parameters.items() for part in ("-p", *pair)]
    return ["--study", str(tmp_path / "study"), *pairs]


@pytest.fixture
def plan(parameters, tmp_path):
    return make_plan(resolve_parameters(Study(tmp_path / "study"), **parameters))


def invoke(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_all(plan):
    cache = ActivationCache(plan.model.identity)
    return np.stack([cache.read(plan.rows.key, layer) for layer in plan.layers], axis=1)


@pytest.mark.slow
def test_two_launched_processes_give_what_one_gives(options, plan, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    command = [sys.executable, "-m", "accelerate.commands.launch", *launch, "-m", "repeng_nb", "extract"]
    output = subprocess.check_output([*command, *options], text=True)
    shares = re.findall(
        r"Process \d of 2: extracted ([\d,]+) rows \(([\d,]+) tokens", output.replace(",", "")
    )
    rows, tokens = np.array(shares, dtype=int).T
    assert len(rows) == 2
    assert rows.sum() == plan.rows.key.nunique()
    assert tokens.max() < 1.15 * tokens.min()
    assert "extracted 0 rows" in invoke("extract", *options)
    by_two = read_all(plan)

    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "another"))
    assert f"Process 1 of 1: extracted {rows.sum()} rows" in invoke("extract", *options)
    assert_same(by_two, read_all(plan))


def prefixes_with_prompts(plan):
    """An evaluated row is also asked about, as far as the last token but one of either answer."""
    claims = plan.rows.claim[plan.rows.split != "train"]
    texts = [*plan.rows.text, *(claims + "\nTrue or false? Tru"), *(claims + "\nTrue or false? Fals")]
    return {tuple(tokens[: end + 1]) for tokens in plan.model.encode(texts) for end in range(len(tokens))}


def test_a_dry_run_counts_without_weights_and_writes_nothing(options, plan, tmp_path, monkeypatch):
    n_weights = plan.model.network.num_parameters()
    sequences = {tuple(tokens) for tokens in plan.model.encode(plan.rows.text)}
    prefixes = prefixes_with_prompts(plan)
    monkeypatch.delattr(Model, "module")
    output = invoke("run", "--dry-run", *options)
    assert f"{n_weights:,} weights" in output
    assert f"{len(prefixes):,} as a prefix tree, {sum(map(len, sequences)):,} flat" in output
    assert float(re.search(r"([\d.]+)kB of activations", output)[1]) == pytest.approx(
        len(sequences) * 2 * 32 * 4 / 1000, rel=0.01
    )
    assert "unknown until an extraction has run" in output
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_gives_a_time_once_a_rate_is_measured(options, plan, monkeypatch):
    prefixes = prefixes_with_prompts(plan)
    rates.record_rate(plan.model, token_blocks=len(prefixes), seconds=60)
    rates.record_rate(plan.model, token_blocks=len(prefixes), seconds=600)
    assert "about 3.0 minutes" in invoke("run", "--dry-run", *options)  # through three blocks

    monkeypatch.setattr(rates, "LEAST_SECONDS", 0)
    invoke("extract", *options)
    assert "nothing to extract" in invoke("run", "--dry-run", *options)
    assert "about 2.0 minutes" not in invoke(
        "run", "--dry-run", *options, "-p", "layers", "1"
    )  # the real rate took over
