"""Chooses the device and the dtype, and prepares the machine."""

import ctypes
import platform
import re
from functools import cache
from typing import Any

import torch
from accelerate.utils.environment import get_cpu_distributed_information

from repeng_nb.errors import UserError, unknown

DTYPES = ("float32", "bfloat16", "float16")
_MEMORY_LIMIT = re.compile(r"(cpu|\d+)=(\d+(?:\.\d+)?[KMG]i?B)")


def choose_device(device: str) -> str:
    """`cpu`, `mps`, `cuda:N`, `cuda` (all GPUs), or memory limits such as `0=20GiB,cpu=60GiB`."""
    n_gpus = torch.cuda.device_count()
    if device == "auto":
        device = "cuda" if n_gpus else "cpu"
    launch = get_cpu_distributed_information()
    if device == "cuda" and n_gpus and launch.local_world_size > 1:
        return f"cuda:{launch.local_rank % n_gpus}"  # processes that share a host take a GPU each
    if limits := _memory_limits(device):
        gpus = [place for place in limits if isinstance(place, int)]
    elif match := re.fullmatch(r"cuda(?::(\d+))?", str(device)):
        gpus = [int(match[1] or 0)]
    elif device in ("cpu", "mps"):
        gpus = []
    else:
        raise UserError(
            f"Unknown device {device!r}. Choose from: auto, cpu, cuda, cuda:N, mps, "
            "or memory limits such as 0=20GiB,cpu=60GiB."
        )
    if any(gpu >= n_gpus for gpu in gpus) or (device == "mps" and not torch.backends.mps.is_available()):
        raise UserError(f"The device {device!r} is not available: torch sees {n_gpus} CUDA GPUs. Use auto.")
    return device


def choose_dtype(dtype: str, device: str) -> str:
    """bfloat16 where the hardware has instructions for it: emulated, it is slower than float32."""
    if dtype in DTYPES:
        return dtype
    if dtype != "auto":
        raise unknown("dtype", dtype, ["auto", *DTYPES])
    if uses_cuda(device):
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if device != "mps" and cpu_has_bfloat16() else "float32"


def cpu_has_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def uses_cuda(device: str) -> bool:
    return device.startswith("cuda") or any(isinstance(place, int) for place in _memory_limits(device))


def describe(device: str) -> str:
    """All that decides a device's speed, as far as torch can tell."""
    if uses_cuda(device):
        return f"{device} ({torch.cuda.get_device_name()})"
    return f"{device} (threads: {torch.get_num_threads()})"


def placement(device: str) -> dict[str, Any]:
    """The arguments of `from_pretrained` that put the weights there; what does not fit is offloaded."""
    if limits := _memory_limits(device):
        return {"device_map": "auto", "max_memory": limits}
    return {"device_map": "auto" if device == "cuda" else device}


@cache
def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, whose pages the next one must fault in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)


def _memory_limits(device: str) -> dict[int | str, str]:
    matches = [_MEMORY_LIMIT.fullmatch(part.strip()) for part in str(device).split(",")]
    if not all(matches):
        return {}
    return {match[1] if match[1] == "cpu" else int(match[1]): match[2] for match in matches if match}
