"""Estimates what an extraction would cost, without the model's weights."""

import shutil
from collections.abc import Sequence

import torch
from tqdm import tqdm

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.cache import ActivationCache
from repeng_nb.activations.extraction import Branches, plan_jobs
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Tokens
from repeng_nb.activations.passes import tokens_a_pass
from repeng_nb.activations.rates import nearest_rate

_PROCESS_BYTES = 1e9  # Python, torch and transformers, and the rows that wait for their shard
_COPIES_IN_A_PASS = 32  # of the residual stream: an MLP's three tensors are each about four times as wide


def forecast(
    model: Model, sequences: Sequence[Tokens], layers: Sequence[int], branches: Branches
) -> dict[str, str]:
    """Estimate an extraction's cost, as the lines of a dry run keyed by their labels."""
    cache = ActivationCache(model.identity)
    missing, n_found = cache.missing_by_layers(sequences, layers)
    jobs = plan_jobs(model, missing, branches, model.window or float("inf"))
    lengths = [len(tokens) for job in jobs for tokens in job.sequences]
    weights, block_weights = architectures.count_weights(model.config)
    value_bytes = getattr(torch, model.dtype).itemsize

    download = weights * (model.config.dtype or torch.float32).itemsize
    disk = sum(len(job.layers) * len(job.sequences) for job in jobs) * model.hidden_size * value_bytes
    free_disk = shutil.disk_usage(next(folder for folder in cache.folder.parents if folder.exists())).free
    a_pass = max([tokens_a_pass(model), *lengths]) * model.hidden_size * _COPIES_IN_A_PASS
    memory = (weights + a_pass) * value_bytes + _PROCESS_BYTES
    token_blocks = sum(job.token_blocks for job in jobs)
    return {
        "model": f"{model.name}: {weights:,} weights, {model.dtype} on {hardware.describe(model.device)}",
        "layers": ", ".join(map(str, layers)),
        "rows": f"{len(lengths):,} to extract, {n_found:,} in the cache",
        "tokens": f"{sum(job.work for job in jobs):,} as a prefix tree, {sum(lengths):,} flat",
        "download": "none" if model.is_downloaded else f"about {_size(download)} of weights",
        "disk": f"{_size(disk)} of activations; {_size(free_disk)} is free",
        "memory": f"about {_size(memory)} to extract; {_size(hardware.free_memory(model.device))} is free",
        "time": _time(model, token_blocks, block_weights),
    }


def _time(model: Model, token_blocks: int, block_weights: int) -> str:
    if not token_blocks:
        return "nothing to extract"
    rate = nearest_rate(model, block_weights)
    if rate is None:
        return "unknown until an extraction has run on this device with this dtype"
    seconds = rate.seconds(token_blocks, block_weights)
    span = f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{seconds / 60:.1f} minutes"
    return f"about {span} to extract, at the best rate measured with {rate.model}"


def _size(n_bytes: float) -> str:
    return tqdm.format_sizeof(n_bytes, "B")
