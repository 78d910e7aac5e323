"""The recurrence through PyTorch's own LSTM, which on a GPU is cuDNN's."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

_WIDE_OPEN = 30.0  # its sigmoid is 1 in float32
_MOST_SLOTS = 2**18  # in a block, padding included
_MOST_STEPS = 2**15  # cuDNN refuses much longer sequences


def run_stock_lstm(inputs: Tensor, words: np.ndarray, recurrent: Tensor, bounds: np.ndarray) -> Tensor:
    """Steps are padded into blocks, which cuDNN runs several times faster than packed sequences."""
    units, sizes = len(recurrent), np.diff(bounds)
    if not len(words):
        return inputs[:0, :units].to(recurrent) @ recurrent[:, :units]  # no rows, but part of the graph
    weights, hidden, step = _weights(recurrent), [], 0
    state = [inputs.new_zeros(1, int(sizes[0]), units)] * 2
    while step < len(sizes):
        running = int(sizes[step])
        real = np.arange(running) < sizes[step : step + min(_MOST_SLOTS // running + 1, _MOST_STEPS), None]
        padded = np.zeros(real.size, np.int64)
        padded[real.ravel()] = words[bounds[step] : bounds[step + len(real)]]
        block = inputs.index_select(0, torch.as_tensor(padded, device=inputs.device)).unflatten(0, real.shape)
        out, *state = torch.lstm(
            block,
            [part[:, :running] for part in state],
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0,
            train=weights[0].requires_grad,
            bidirectional=False,
            batch_first=False,
        )
        hidden.append(out.flatten(0, 1).index_select(0, torch.as_tensor(np.flatnonzero(real), device=out.device)))
        step += len(real)
    return torch.cat(hidden).to(recurrent)


def _weights(recurrent: Tensor) -> list[Tensor]:
    choice, bias = _gate_wiring(*recurrent.shape, recurrent.device)
    weights = [choice, choice @ recurrent.float().T, *bias]
    flat = torch.cat([weight.flatten() for weight in weights])  # cuDNN wants them in one block
    parts = flat.split([weight.numel() for weight in weights])
    return [part.view_as(weight) for part, weight in zip(parts, weights, strict=True)]


@cache
@torch.inference_mode(False)
def _gate_wiring(units: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Input weights that only put the gates in PyTorch's order, and biases that hold absent gates open."""
    choice = torch.eye(4 * units, width, device=device).unflatten(0, (4, units))
    choice = torch.cat([choice[gate] for gate in (2, 0, 1, 3)])  # from f, u, i, o to i, f, u, o
    return choice, (_WIDE_OPEN / 2 * (1 - choice.sum(dim=1))).expand(2, -1)
