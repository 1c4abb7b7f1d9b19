"""Runs bfloat16 models on a CPU that has no instructions for that type.

Those instructions multiply and sum in float32, and round the result. Doing the same with float32's own kernels is
many times faster than torch's fallback, and the weights still take half the memory.
"""

from typing import Any

import torch

from repeng_nb.activations import hardware

_ROWS = 512  # of a weight matrix, widened at a time, so that they stay in the processor's cache


def is_slow_bfloat16(tensor: torch.Tensor) -> bool:
    return tensor.dtype == torch.bfloat16 and tensor.is_cpu and not hardware.cpu_has_bfloat16()


def widen(network: torch.nn.Module) -> None:
    for module in network.modules():
        if type(module) is torch.nn.Linear and is_slow_bfloat16(module.weight):
            module.__class__ = WidenedLinear


class WidenedLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not is_slow_bfloat16(self.weight):  # it has been moved or converted since
            return super().forward(input)
        product = _Product.apply(input.float(), self.weight)
        return (product if self.bias is None else product + self.bias).to(input.dtype)


class _Product(torch.autograd.Function):
    """A matrix product in float32. Plain autograd would keep every widened weight until the backward pass."""

    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(inputs if weight.requires_grad else None, weight)
        return _widened_matmul(inputs, weight)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> "tuple[torch.Tensor, torch.Tensor | None]":
        inputs, weight = ctx.saved_tensors
        of_weight = None if inputs is None else torch.einsum("...o,...i->oi", gradient, inputs)
        return _widened_matmul(gradient, weight.T), of_weight


def _widened_matmul(inputs: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.cat([inputs @ rows.float().T for rows in weight.split(_ROWS)], dim=-1)
