"""Pooling over bags of rows. Texts lie end to end, so there is no padding to leak into a result."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textjury.methods.pytorch.hardware import shared_with_kernels
from textjury.runtime.jit import helper, kernel


def pool(values: Tensor, rows: np.ndarray, sizes: np.ndarray, kind: str = "max") -> Tensor:
    """[bags, columns]: the "max" or "average" of `values[rows]`, cut into bags of these sizes. Empty bags give zero."""
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    if kind == "max" and values.is_cpu:
        return _FusedMaxima.apply(values, rows, bounds)
    return pool_plainly(values, rows, bounds, kind)


def pool_plainly(values: Tensor, rows: np.ndarray, bounds: np.ndarray, kind: str) -> Tensor:
    indices, offsets = (torch.as_tensor(array, device=values.device) for array in (rows, bounds[:-1]))
    return functional.embedding_bag(indices, values.float(), offsets, mode=kind.replace("average", "mean")).to(values)


def pool_dynamically(values: Tensor, rows: np.ndarray, lengths: np.ndarray, units: int, kind: str) -> Tensor:
    """[texts, units * columns]: each text's rows are shared among `units` bags, which do not overlap."""
    edges = lengths[:, None] * np.arange(units + 1) // units
    return pool(values, rows, np.diff(edges).ravel(), kind).view(len(lengths), -1)


class _FusedMaxima(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, rows: np.ndarray, bounds: np.ndarray) -> Tensor:
        out = values.new_zeros(len(bounds) - 1, values.shape[1])
        context.winners, context.bounds, context.shape = np.zeros(out.shape, np.int32), bounds, values.shape
        source = shared_with_kernels(values.contiguous())
        _maxima(source, rows, bounds, shared_with_kernels(out), context.winners)
        return out

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor, None, None]:
        d_values = d_out.new_zeros(context.shape)
        source = shared_with_kernels(d_out.contiguous())
        _maxima_back(source, context.bounds, context.winners, shared_with_kernels(d_values))
        return d_values, None, None


@helper
def _read(stored: Any) -> Any:
    """A float32, or the bits of a bfloat16, as a float32."""
    if isinstance(stored, np.int16):
        return np.int32(np.int32(stored) << 16).view(np.float32)
    return stored


@helper
def _as_stored(value: Any, like: Any) -> Any:
    if isinstance(like, np.int16):
        return np.int16(np.int32(np.float32(value).view(np.int32) + 0x8000) >> 16)
    return value


@kernel
def _maxima(values: np.ndarray, rows: np.ndarray, bounds: np.ndarray, out: np.ndarray, winners: np.ndarray) -> None:
    """out[bag] = the maximum of values[rows[bounds[bag]:bounds[bag + 1]]], and winners[bag] the rows that gave it.

    Both come as zeros, which an empty bag keeps.
    """
    for bag in range(len(out)):
        for place in range(bounds[bag], bounds[bag + 1]):
            row, first = rows[place], place == bounds[bag]
            for column in range(values.shape[1]):
                value, best, winner = values[row, column], out[bag, column], winners[bag, column]
                wins = first | (_read(value) > _read(best))
                out[bag, column], winners[bag, column] = value if wins else best, np.int32(row) if wins else winner


@kernel
def _maxima_back(d_out: np.ndarray, bounds: np.ndarray, winners: np.ndarray, d_values: np.ndarray) -> None:
    for bag in range(len(d_out)):
        for column in range(d_out.shape[1] if bounds[bag + 1] > bounds[bag] else 0):
            row = np.uint32(winners[bag, column])
            held = d_values[row, column]
            d_values[row, column] = _as_stored(_read(held) + _read(d_out[bag, column]), held)
