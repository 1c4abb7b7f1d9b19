"""Chooses the device and the dtype, and prepares the machine."""

import ctypes
import logging
import platform
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import psutil
import torch
from accelerate.utils.environment import get_cpu_distributed_information
from accelerate.utils.memory import clear_device_cache
from torch.nn.attention import SDPBackend, sdpa_kernel

from repeng_nb.errors import UserError, unknown

DTYPES = ("float32", "bfloat16", "float16")
# Only CUDA's allocator has an error of its own. These are MPS's, the CPU's and CUDA's libraries'.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|Invalid buffer size|(can't|not enough) (allocate )?memory|ALLOC_FAILED"
)
_MEMORY_LIMIT = re.compile(r"(cpu|\d+)=(\d+(?:\.\d+)?[KMG]i?B)")


def choose_device(device: str) -> str:
    """Resolve a device to `cpu`, `mps`, `cuda:N`, `cuda` (all working GPUs) or limits like `0=20GiB,cpu=60GiB`."""
    n_gpus = torch.cuda.device_count()
    if device == "auto":
        try:
            return choose_device("cuda") if n_gpus else "cpu"
        except UserError as error:
            logging.getLogger(__name__).warning("%s Running on the CPU.", error)
            return "cpu"
    if device == "cuda":
        launch = get_cpu_distributed_information()  # processes that share a host take a GPU each
        in_turn = ((launch.local_rank + step) % n_gpus for step in range(n_gpus))
        if (usable := next((gpu for gpu in in_turn if not _fault_of(gpu)), None)) is not None:
            return f"cuda:{usable}" if launch.local_world_size > 1 else device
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
    for gpu in gpus:
        if fault := _fault_of(gpu):
            raise UserError(f"GPU {gpu} is there, but torch cannot use it: {fault}.")
    return device


def choose_dtype(dtype: str, device: str) -> str:
    """Resolve a dtype. `auto` takes bfloat16 only with hardware support: emulated, it saves memory but no time."""
    if dtype in DTYPES:
        return dtype
    if dtype != "auto":
        raise unknown("dtype", dtype, ["auto", *DTYPES])
    if uses_cuda(device):
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if device != "mps" and cpu_has_bfloat16() else "float32"


def fast_dtype_or_float32(dtype: str, device: str) -> str:
    """Return `dtype` if it is fast on the device, or else float32, which differs only by that type's rounding."""
    is_fast = dtype == choose_dtype("auto", device) or (dtype == "float16" and not device.startswith("cpu"))
    return dtype if is_fast else "float32"


def cpu_has_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def uses_cuda(device: str) -> bool:
    return device.startswith("cuda") or any(isinstance(place, int) for place in _memory_limits(device))


def describe(device: str) -> str:
    """Describe all that decides a device's speed, as far as torch can tell."""
    if uses_cuda(device):
        return f"{device} ({torch.cuda.get_device_name()})"
    return f"{device} (threads: {torch.get_num_threads()})"


def placement(device: str) -> dict[str, Any]:
    """Return the `from_pretrained` arguments that put the weights on the device, and offload what does not fit."""
    if limits := _memory_limits(device):
        return {"device_map": "auto", "max_memory": limits}
    gpus = range(torch.cuda.device_count()) if device == "cuda" else []
    if len(usable := [gpu for gpu in gpus if not _fault_of(gpu)]) < len(gpus):  # one is full or faulty
        free: dict[int | str, int] = {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in usable}
        return {
            "device_map": "auto",
            "max_memory": free | {"cpu": int(0.9 * psutil.virtual_memory().available)},
        }
    return {"device_map": "auto" if device == "cuda" else device}


def steady_attention() -> AbstractContextManager[None]:
    """Give a context without cuDNN's attention, which plans anew for each shape. No two of our passes have one."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
    )


@contextmanager
def explain_out_of_memory(purpose: str) -> Iterator[None]:
    """Turn running out of memory into a `UserError`, for work that cannot be done in smaller parts."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            f"Out of memory: there is too little to {purpose}. Set a 16-bit dtype, or leave room with a device "
            "such as 0=20GiB,cpu=60GiB."
        ) from None


def free_memory(device: str) -> int:
    """Count the bytes that are free on a device, with those that torch holds there and does not use."""
    if not uses_cuda(device):
        return psutil.virtual_memory().available
    every_gpu = [gpu for gpu in range(torch.cuda.device_count()) if not _fault_of(gpu)]
    gpus = [int(device.removeprefix("cuda:"))] if device.startswith("cuda:") else every_gpu
    unused = sum(torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu) for gpu in gpus)
    return unused + sum(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus)


def free_unused_memory() -> None:
    """Collect garbage and empty the device's cache.

    A model that is spread over devices refers to itself through its hooks, so only the collector frees it.
    """
    clear_device_cache(garbage_collection=True)


@cache
def keep_freed_memory() -> None:
    """Stop glibc handing each large tensor back to the system, since the next one must fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)


def _fault_of(gpu: int) -> str:
    """Say why a GPU cannot be used, if so. GPUs are counted even if the driver is broken or has no code for them."""
    if not torch.cuda.is_available():
        return "its driver is broken, or too old for this build of torch"
    try:
        torch.ones(1, device=f"cuda:{gpu}").add(1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().splitlines()[0].rstrip(".")
    return ""


def _memory_limits(device: str) -> dict[int | str, str]:
    matches = [_MEMORY_LIMIT.fullmatch(part.strip()) for part in str(device).split(",")]
    if not all(matches):
        return {}
    return {match[1] if match[1] == "cpu" else int(match[1]): match[2] for match in matches if match}
