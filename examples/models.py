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


class RmsNormResidual(torch.nn.Module):
    def forward(self, x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        hidden = x + residual
        wide = hidden.float()
        scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        return (wide * scale).to(x.dtype) * weight, hidden


class SwiGlu(torch.nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, up = x.chunk(2, dim=-1)
        return functional.silu(gate) * up


class Rotary(torch.nn.Module):
    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        half = x.shape[-1] // 2
        rotated = torch.cat((-x[..., half:], x[..., :half]), dim=-1)
        return x * cos + rotated * sin


class MaskedSoftmax(torch.nn.Module):
    def forward(self, scores: Tensor, mask: Tensor) -> Tensor:
        masked = (scores * 0.125).masked_fill(mask, float("-inf"))
        return torch.softmax(masked, dim=-1)


class CrossEntropy(torch.nn.Module):
    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(logits, target)


class BatchNormStats(torch.nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance, mean = torch.var_mean(x, dim=(0, 2, 3), correction=0)
        return mean, variance


class LayerNormBackward(torch.nn.Module):
    def forward(
        self, x: Tensor, grad: Tensor, weight: Tensor, mean: Tensor, rstd: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        normed = (x - mean) * rstd
        scaled = grad * weight
        shift = scaled.mean(-1, keepdim=True)
        slope = (scaled * normed).mean(-1, keepdim=True)
        grad_x = (scaled - shift - normed * slope) * rstd
        return grad_x, (grad * normed).sum(0), grad.sum(0)


class AdamStep(torch.nn.Module):
    def forward(
        self, param: Tensor, grad: Tensor, mean: Tensor, square: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        norm = torch.linalg.vector_norm(grad)
        clipped = grad * torch.clamp(1.0 / (norm + 1e-6), max=1.0)
        mean = 0.9 * mean + 0.1 * clipped
        square = 0.999 * square + 0.001 * clipped * clipped
        # The bias corrections are those of the tenth step.
        step = (mean / (1 - 0.9**10)) / ((square.abs() / (1 - 0.999**10)).sqrt() + 1e-8)
        return param - 1e-3 * step, mean, square


class TransformerBlock(torch.nn.Module):
    heads = 4

    def forward(self, x: Tensor, norms: Tensor, attend: Tensor, up: Tensor, down: Tensor) -> Tensor:
        batch, length, width = x.shape
        scale = width**-0.5
        normed = functional.layer_norm(x, (width,), norms[0], norms[1])
        packed = normed @ attend[:, : 3 * width] * scale
        q, k, v = packed.view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()
        scores = q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5
        future = torch.ones(length, length, dtype=torch.bool).triu(1)
        weights = torch.softmax(scores.masked_fill(future, float("-inf")), dim=-1)
        mixed = (weights @ v).transpose(1, 2).reshape(batch, length, width)
        x = x + mixed @ attend[:, 3 * width :] * scale
        normed = functional.layer_norm(x, (width,), norms[2], norms[3])
        return x + functional.gelu(normed @ up * scale) @ down * (scale / 2)


Shape = tuple[int, ...]
# Makes an argument from the shape of the first one.
Argument = Callable[[Shape, torch.Generator], Tensor]


def normal(shape_of: Callable[[Shape], Shape] = tuple) -> Argument:
    return lambda shape, generator: torch.randn(shape_of(shape), generator=generator)


def labels(shape: Shape, generator: torch.Generator) -> Tensor:
    return torch.randint(shape[-1], shape[:-1], generator=generator)


def padding_mask(shape: Shape, generator: torch.Generator) -> Tensor:
    return torch.rand((shape[0], 1, 1, shape[-1]), generator=generator) < 0.25


def weights(rows: int, columns: int) -> Argument:
    """A matrix whose sides are multiples of the model's width."""
    return normal(lambda shape: (rows * shape[-1], columns * shape[-1]))


SAME = normal()
ROW = normal(lambda shape: shape[-1:])
COLUMN = normal(lambda shape: (*shape[:-1], 1))
MATRIX = normal(lambda shape: shape[-2:])
NORMS = normal(lambda shape: (4, shape[-1]))


@dataclass(frozen=True)
class Example:
    """A model that takes a tensor of `shape`, then `others`. Its floats are of `dtype`."""

    model: Callable[[], torch.nn.Module]
    shape: Shape
    others: tuple[Argument, ...] = ()
    dtype: torch.dtype = torch.float32

    def inputs(self, shape: Shape | None = None) -> list[Tensor]:
        generator = torch.Generator().manual_seed(0)
        tensors = [make(shape or self.shape, generator) for make in (SAME, *self.others)]
        return [t.to(self.dtype) if t.is_floating_point() else t for t in tensors]


EXAMPLES = {
    "softmax": Example(Softmax, (512, 1024)),
    "layer_norm": Example(LayerNorm, (512, 1024), (ROW, ROW)),
    "bias_gelu": Example(BiasGelu, (512, 1024), (ROW,)),
    "sum": Example(Sum, (1024, 1024)),
    "sum_and_squares": Example(SumAndSquares, (1024, 1024)),
    "rms_norm": Example(RmsNormResidual, (128, 2048), (SAME, ROW), torch.bfloat16),
    "swiglu": Example(SwiGlu, (128, 4096), (), torch.bfloat16),
    "rotary": Example(Rotary, (2, 8, 128, 128), (MATRIX, MATRIX), torch.float16),
    "masked_softmax": Example(MaskedSoftmax, (2, 4, 128, 256), (padding_mask,), torch.float16),
    "cross_entropy": Example(CrossEntropy, (128, 2048), (labels,)),
    "batch_norm_stats": Example(BatchNormStats, (32, 8, 32, 32)),
    "layer_norm_backward": Example(LayerNormBackward, (256, 1024), (SAME, ROW, COLUMN, COLUMN)),
    "adam": Example(AdamStep, (256, 1024), (SAME, SAME, SAME)),
    "transformer_block": Example(
        TransformerBlock,
        (2, 64, 128),
        (NORMS, weights(1, 4), weights(1, 4), weights(4, 1)),
        torch.float16,
    ),
}
