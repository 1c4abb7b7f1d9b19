"""What has been done to a model since it was loaded. The caches hold only the plain model's results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from repeng_nb.activations.widening import WidenedLinear
from repeng_nb.errors import UserError
from repeng_nb.storage import digest, hash_text

# Their hooks are part of the plain model, or leave its results alone.
_HARMLESS = (
    "transformers.",
    "accelerate.",
    "repeng_nb.activations.forward",
    "repeng_nb.activations.precision",
)


def checksum(network: torch.nn.Module) -> str:
    """Checksum a network's modules and each row of its weights. Exact sums are far faster than a pass or a hash."""
    weights = [torch.atleast_1d(weight.data) for weight in network.parameters() if not weight.is_meta]
    sums = [_as_integers(weight).sum(-1, dtype=torch.int16).cpu() for weight in weights]
    return digest([hash_text(rows.numpy().tobytes()) for rows in sums], structure(network))


def structure(network: torch.nn.Module) -> list[tuple[str, bool, bool]]:
    """Describe each module but for its weights: its kind, whether it is training, and whether it is patched."""
    return [(_kind(module), module.training, _is_patched(module)) for module in network.modules()]


def hooks(network: torch.nn.Module) -> list[tuple[dict[int, Callable[..., Any]], int]]:
    """List the forward hooks that a user has put on the network, each as one of torch's registries and its key."""
    registries = [
        torch.nn.modules.module._global_forward_hooks,
        torch.nn.modules.module._global_forward_pre_hooks,
    ]
    for module in network.modules():
        registries += [module._forward_hooks, module._forward_pre_hooks]
    return [
        (registry, key)
        for registry in registries
        for key, hook in list(registry.items())
        if _is_user_code(hook)
    ]


@contextmanager
def read_only_hooks(network: torch.nn.Module) -> Iterator[None]:
    """Raise an error within this context if a user's hook changes what passes through it."""
    originals = [(registry, key, registry[key]) for registry, key in hooks(network)]
    for registry, key, hook in originals:
        registry[key] = partial(_watch, hook)
    try:
        yield
    finally:
        for registry, key, hook in originals:
            if key in registry:
                registry[key] = hook


def uncacheable_error(what: str) -> UserError:
    return UserError(
        f"This model has {what}, and the cache holds only the plain model's activations. "
        "Use `repeng_nb.extract`, which has no cache, or save the changed model in a folder of its own."
    )


def _as_integers(weight: torch.Tensor) -> torch.Tensor:
    """View a weight as integers. Quantised weights are single bytes, and at 4 bits they all stand in one column."""
    if weight.element_size() == 1:
        return weight.contiguous().view(torch.uint8).squeeze(-1)
    return weight.contiguous().view(torch.int16)


def _watch(hook: Callable[..., Any], module: torch.nn.Module, *passing: Any) -> Any:
    before = [tensor.clone() for tensor in _tensors(passing)]
    returned = hook(module, *passing)
    replaced = _tensors(returned)
    pairs = [*zip(before, _tensors(passing), strict=True), *zip(before[::-1], replaced[::-1], strict=False)]
    if not all(torch.equal(old, new) for old, new in pairs):
        raise uncacheable_error("a hook that changes its activations")
    return returned


def _tensors(value: Any) -> list[torch.Tensor]:
    if isinstance(value, tuple | list | dict):
        return [
            tensor
            for item in (value.values() if isinstance(value, dict) else value)
            for tensor in _tensors(item)
        ]
    return [value] if isinstance(value, torch.Tensor) else []


def _kind(module: torch.nn.Module) -> str:
    """Name a module's class. A widened layer counts as `Linear`, as it is still the one that transformers loaded."""
    return "Linear" if type(module) is WidenedLinear else type(module).__name__


def _is_patched(module: torch.nn.Module) -> bool:
    return "forward" in vars(module) and _is_user_code(vars(module)["forward"])


def _is_user_code(function: Any) -> bool:
    return not str(getattr(getattr(function, "func", function), "__module__", "")).startswith(_HARMLESS)
