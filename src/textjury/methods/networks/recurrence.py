"""An LSTM over many sequences at once, with its backward pass written by hand."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textjury.methods.networks import lstm_kernels
from textjury.methods.networks.bfloat import LANES
from textjury.methods.networks.stock_lstm import run_stock_lstm
from textjury.methods.pytorch.hardware import shared_with_kernels
from textjury.methods.pytorch.layers import rounded_up
from textjury.text.ragged import ranges


@dataclass(frozen=True)
class Schedule:
    """Tokens in the order in which they are run: every sequence's first, then every second, longest sequence first.

    The sequences that are still running at a step are then the first rows of the step before, and none is padded.
    """

    bounds: np.ndarray  # [steps + 1]: step t runs the slots from bounds[t] to bounds[t + 1]
    slots: np.ndarray  # [tokens]: where each token is run

    @classmethod
    def of(cls, lengths: np.ndarray, chop: int | None, backward: bool) -> Self:
        """The sequences are the texts, or pieces of `chop` tokens of them."""
        if chop:
            pieces = -(-lengths // chop)
            lengths = np.minimum(np.repeat(lengths, pieces) - chop * ranges(np.zeros_like(pieces), pieces), chop)
        running = len(lengths) - np.cumsum(np.bincount(lengths, minlength=2))[:-1]
        bounds = np.concatenate([[0], np.cumsum(running)])
        ranks = np.argsort(np.argsort(-lengths, kind="stable"))
        steps = ranges(np.zeros_like(lengths), lengths)
        if backward:
            steps = np.repeat(lengths - 1, lengths) - steps
        return cls(bounds, bounds[steps] + np.repeat(ranks, lengths))


def run_lstm(inputs: Tensor, which: np.ndarray, recurrent: Tensor, schedule: Schedule) -> Tensor:
    """Every h_t, [slots or more, units], in the type of `recurrent`.

    inputs [distinct words, gates * units] is W x + b, which [tokens] picks its rows, and recurrent is U transposed.
    """
    words = np.empty_like(which)
    words[schedule.slots] = which
    if not inputs.is_cpu:
        return run_stock_lstm(inputs, words, recurrent, schedule.bounds)
    units = len(recurrent)
    if spare := -units % LANES:  # units whose weights are all zero stay at zero
        inputs = functional.pad(inputs.unflatten(1, (-1, units)), (0, spare)).flatten(1)
        recurrent = functional.pad(recurrent.unflatten(1, (-1, units)), (0, spare, 0, 0, 0, spare)).flatten(1)
    hidden = _FusedLSTM.apply(inputs, words, recurrent, schedule.bounds)
    return hidden[:, :units] if spare else hidden


def _panels(matrix: Tensor) -> np.ndarray:
    """A matrix as the kernels multiply by it: in strips of columns, and with bfloat16 rows paired into 32 bits."""
    paired = matrix.detach().reshape(-1, 4 // matrix.itemsize, matrix.shape[1] // LANES, LANES).permute(2, 0, 3, 1)
    return paired.contiguous().flatten(2).view(torch.float32).numpy()


class _FusedLSTM(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, words: np.ndarray, recurrent: Tensor, bounds: np.ndarray) -> Tensor:
        units, width = recurrent.shape
        size = rounded_up(len(words) + lstm_kernels.ROWS)
        room, gated = size * any(context.needs_input_grad), width > 2 * units
        hidden = recurrent.new_empty(size, units)
        gates, faded, squashed = map(recurrent.new_empty, [(room, width), (room, units), (room * gated, units)])
        hidden[len(words) :] = gates[len(words) :] = 0
        results = map(shared_with_kernels, (hidden, gates, faded, squashed))
        lstm_kernels.forward(shared_with_kernels(inputs), words, bounds, _panels(recurrent), *results)
        context.save_for_backward(recurrent, hidden, gates, faded, squashed if gated else hidden)
        context.words, context.bounds, context.shape = words, bounds, inputs.shape
        return hidden

    @staticmethod
    def backward(context: Any, d_hidden: Tensor) -> tuple[Tensor, None, Tensor, None]:
        recurrent, hidden, gates, faded, squashed = context.saved_tensors
        words, bounds, d_inputs = context.words, context.bounds, torch.zeros(context.shape)
        kept = map(shared_with_kernels, (d_hidden.contiguous(), gates, faded, squashed))
        lstm_kernels.backward(d_inputs.numpy(), words, bounds, _panels(recurrent.T), *kept)
        # The gradient of U is one product over all steps. First steps follow a slot that holds zeros.
        earlier = np.full(len(gates), len(words))
        earlier[bounds[1] : len(words)] = ranges(bounds[:-2], np.diff(bounds[1:]))
        return d_inputs, None, hidden.index_select(0, torch.from_numpy(earlier)).T @ gates, None
