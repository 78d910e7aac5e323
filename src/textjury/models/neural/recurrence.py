"""An LSTM over many sequences at once, with its backward pass written by hand."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textjury.models.neural import lstm_kernels
from textjury.models.neural.bfloat import LANES
from textjury.models.neural.hardware import shared_with_kernels
from textjury.models.neural.layers import rounded_up
from textjury.text.ragged import ranges

_WIDE_OPEN = 30.0  # its sigmoid is 1 in float32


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


def run_stock_lstm(inputs: Tensor, words: np.ndarray, recurrent: Tensor, bounds: np.ndarray) -> Tensor:
    """The same through PyTorch's LSTM, which on a GPU is cuDNN's. A schedule is what it calls a packed sequence.

    Its input weights only put the gates in its own order. A gate that is absent is held open by its bias.
    """
    units, width = recurrent.shape
    if not len(words):
        return inputs[:0, :units].to(recurrent) @ recurrent[:, :units]  # no rows, but part of the graph
    choice = torch.eye(4 * units, width, device=inputs.device).unflatten(0, (4, units))
    choice = torch.cat([choice[gate] for gate in (2, 0, 1, 3)])  # from f, u, i, o to i, f, u, o
    bias = _WIDE_OPEN * (1 - choice.sum(dim=1))
    weights = [choice, choice @ recurrent.float().T, bias, torch.zeros_like(bias)]
    flat = torch.cat([weight.flatten() for weight in weights])  # cuDNN wants them in one block
    weights = [
        part.view_as(weight) for part, weight in zip(flat.split([*map(Tensor.numel, weights)]), weights, strict=True)
    ]

    steps, sizes = inputs[torch.as_tensor(words, device=inputs.device)], torch.from_numpy(np.diff(bounds))
    start = steps.new_zeros(1, int(sizes[0]), units)
    hidden, _, _ = torch.lstm(
        steps,
        sizes,
        (start, start),
        weights,
        True,
        num_layers=1,
        dropout=0,
        train=flat.requires_grad,
        bidirectional=False,
    )
    return hidden.to(recurrent)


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
