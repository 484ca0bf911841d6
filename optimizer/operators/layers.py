"""A pruned `torch.nn.Linear` as a specialized module for inference."""

from __future__ import annotations

from typing import Any

import torch
from scipy import sparse

from optimizer.operators.kernel import SparseKernel


def sparse_linear(layer: torch.nn.Linear, *, threads: int | None = None) -> torch.nn.Module:
    """With a copy of the layer's weights that are not zero. Raises `CompilerError` if there is no C compiler."""
    if not isinstance(layer, torch.nn.Linear):
        raise TypeError(f"expected a torch.nn.Linear, not {type(layer).__name__}")
    weight = _pruned(layer, "weight")
    if weight is None or weight.dtype not in (torch.float32, torch.float64) or weight.device.type != "cpu":
        raise ValueError("the layer must hold float32 or float64 weights, on the CPU")
    return SparseLinear(sparse.csr_array(weight.numpy()), _pruned(layer, "bias"), threads)


def _pruned(layer: torch.nn.Module, name: str) -> torch.Tensor | None:
    """`torch.nn.utils.prune` renews the masked tensor only as the layer runs."""
    mask = getattr(layer, f"{name}_mask", None)
    value = getattr(layer, name) if mask is None else getattr(layer, f"{name}_orig") * mask
    return None if value is None else value.detach().clone()


class SparseLinear(torch.nn.Module):
    def __init__(self, weights: Any, bias: torch.Tensor | None, threads: int | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weights.shape
        self._parts = (weights, bias, threads)
        self._kernel = SparseKernel(weights, threads)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.requires_grad and torch.is_grad_enabled():
            raise RuntimeError("a specialized layer has no gradient; run it under torch.inference_mode()")
        rows = x.detach().reshape(x.shape[:-1].numel(), x.shape[-1]).numpy()
        if rows.dtype != self._kernel.dtype:
            raise TypeError(f"the layer holds {self._kernel.dtype}, and the input {rows.dtype}")
        y, bias = torch.from_numpy(self._kernel.times(rows.T)).T, self._parts[1]
        return (y if bias is None else y.add_(bias)).contiguous().reshape(*x.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, weights={self._parts[0].nnz}"

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseLinear, self._parts
