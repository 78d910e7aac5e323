"""Updating weights: Adam or NAdam for dense layers, and a sparse step for tables of words."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from textjury.methods.pytorch.layers import Network, Table, Weights

_TABLE_MEMORY = 0.999
# This share of a table's whole squared gradient is added to each row's. Without it a word seen once takes as long a
# step as a common one, and the network learns its training texts by heart.
_FLOOR = 0.001


class Optimizer:
    """Tables move by RMSProp with one running mean square a row, so that a step touches only the rows in use."""

    def __init__(self, network: Network, kind: str) -> None:
        learning = [m for m in network.modules() if isinstance(m, Weights) and m.weight.requires_grad]
        self.parameters = [module.weight for module in learning]
        self.squares = {m.weight: m.weight.new_zeros(len(m.weight)) for m in learning if isinstance(m, Table)}
        dense = [module for module in learning if not isinstance(module, Table)]
        paces = dict.fromkeys(module.pace for module in dense)
        groups = [{"params": [m.weight for m in dense if m.pace == pace], "pace": pace} for pace in paces]
        self.dense = torch.optim.NAdam(groups) if kind == "nadam" else torch.optim.Adam(groups, fused=True)
        self.steps = 0

    @torch.no_grad()
    def step(self, shards: Sequence[Sequence[Tensor]], rate: float, table_rate: float) -> None:
        """Each shard of a batch gives a gradient for each of `self.parameters`. They are summed in order."""
        self.steps += 1
        for parameter, gradients in zip(self.parameters, zip(*shards, strict=True), strict=True):
            if parameter in self.squares:
                self._step_table(parameter, gradients, table_rate)
            else:
                parameter.grad = sum(gradients[1:], gradients[0]).contiguous()
        for group in self.dense.param_groups:
            group["lr"] = rate * group["pace"]
        self.dense.step()

    def _step_table(self, table: nn.Parameter, gradients: Sequence[Tensor], rate: float) -> None:
        squares = self.squares[table].mul_(_TABLE_MEMORY)
        parts = [(gradient.indices()[0], gradient.values()) for gradient in map(Tensor.coalesce, gradients)]
        for rows, values in parts:
            squares.index_add_(0, rows, torch.linalg.vector_norm(values, dim=1).square_())
        unbiased = (1 - _TABLE_MEMORY) / (1 - _TABLE_MEMORY**self.steps) / table.shape[1]
        floor = _FLOOR * squares.sum()
        for rows, values in parts:
            scales = ((squares[rows] + floor) * unbiased + 1e-20).rsqrt_()
            table.index_add_(0, rows, values.mul_(scales[:, None]), alpha=-rate)

    def state(self) -> dict[str, Tensor]:
        moments = self.dense.state_dict()["state"]
        return {
            "steps": torch.tensor(self.steps),
            **{f"squares.{number}": squares for number, squares in enumerate(self.squares.values())},
            **{f"dense.{number}.{name}": value for number in moments for name, value in moments[number].items()},
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        self.steps = int(state["steps"])
        for number, squares in enumerate(self.squares.values()):
            squares.copy_(state[f"squares.{number}"])
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            if key.startswith("dense."):
                _, place, name = key.split(".")
                moments[int(place)][name] = value
        self.dense.load_state_dict({**self.dense.state_dict(), "state": moments})
