"""The PyTorch models behind the examples. The .mlir files point at these lines."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


class Softmax(torch.nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.softmax(x, dim=-1)


class LayerNorm(torch.nn.Module):
    def forward(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], weight, bias)


class BiasGelu(torch.nn.Module):
    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        biased = x + bias
        return functional.gelu(biased)


class Sum(torch.nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.sum()


class SumAndSquares(torch.nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        total = x.sum()
        squares = (x * x).sum()
        return total, squares


@dataclass(frozen=True)
class Example:
    """A model that takes a matrix, then `vectors` arguments as long as a row."""

    model: Callable[[], torch.nn.Module]
    shape: tuple[int, int]
    vectors: int = 0

    def inputs(self, shape: tuple[int, int] | None = None) -> list[Tensor]:
        rows, columns = shape or self.shape
        generator = torch.Generator().manual_seed(0)
        shapes = [(rows, columns), *[(columns,)] * self.vectors]
        return [torch.randn(s, generator=generator) for s in shapes]


EXAMPLES = {
    "softmax": Example(Softmax, (512, 1024)),
    "layer_norm": Example(LayerNorm, (512, 1024), vectors=2),
    "bias_gelu": Example(BiasGelu, (512, 1024), vectors=1),
    "sum": Example(Sum, (1024, 1024)),
    "sum_and_squares": Example(SumAndSquares, (1024, 1024)),
}
