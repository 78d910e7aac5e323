"""The two recurrent networks."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from textjury.methods.base import Task
from textjury.methods.networks.bayes import bayes_liking
from textjury.methods.networks.layers import EMBEDDING_SPREAD, Batch, Dense, Network, Table, Weights
from textjury.methods.networks.pooling import pool, pool_dynamically
from textjury.methods.networks.recurrence import Schedule, run_lstm

if TYPE_CHECKING:
    from textjury.methods.networks.methods import LSTM, LSTMLast


class _Direction(Weights):
    """One direction's recurrent weights and biases."""

    def __init__(self, units: int, gates: int, backward: bool, pace: float = 1.0) -> None:
        super().__init__(units, gates * units, spread=0.3 / units**0.5, pace=pace)
        self.bias = Weights(gates * units, spread=0, pace=pace / 2)
        self.backward = backward

    def forward(self, inputs: Tensor, which: np.ndarray, batch: Batch, chop: int | None) -> tuple[Tensor, np.ndarray]:
        """Every h_t, and the row of each token's."""
        schedule = Schedule.of(batch.lengths, chop, self.backward)
        return run_lstm(inputs + self.bias.weight, which, self.weight.to(batch.dtype), schedule), schedule.slots

    def last(self, hidden: Tensor, slots: np.ndarray, lengths: np.ndarray) -> Tensor:
        ends = np.cumsum(lengths)
        return pool(hidden, slots[(ends - lengths if self.backward else ends - 1)[lengths > 0]], lengths > 0)


class PooledLSTM(Network):
    def __init__(self, method: "LSTM", words: int, outputs: int) -> None:
        super().__init__()
        self.method = method
        self.runs_whole_texts = method.chop is None
        gates, ways = 4 if method.gates else 2, range(1 + method.two_way)
        self.tables: Any = nn.ModuleList(Table(words, gates * method.units, spread=0.01) for _ in ways)
        # Every token adds to their gradient, and at the full rate they soon saturate the cells.
        self.directions: Any = nn.ModuleList(_Direction(method.units, gates, bool(way), pace=0.25) for way in ways)
        self.top = Dense(len(ways) * method.pooling_units * method.units, outputs)

    def prime(self, task: Task, rows: np.ndarray) -> None:
        """Each unit starts out liking the words of the classes that it will vote for."""
        if self.method.bayes_start:
            units, words = self.method.units, len(self.tables[0].weight) - 1
            votes = self.top.weight.detach().unflatten(1, (len(self.tables), -1, units)).mean(dim=2)
            for way, table in enumerate(self.tables):
                liking = bayes_liking(task, rows, words, votes[:, way])
                table.weight.detach()[1:, units : 2 * units] += liking * self.method.bayes_start

    def forward(self, batch: Batch) -> Tensor:
        method, pooled = self.method, []
        chop = method.chop if batch.noise or method.chop_predictions else None
        for table, direction in zip(self.tables, self.directions, strict=True):
            hidden, slots = direction(*table(batch), batch, chop)
            if method.pooling == "last":
                pooled.append(direction.last(hidden, slots, batch.lengths))
            else:
                pooled.append(pool_dynamically(hidden, slots, batch.lengths, method.pooling_units, method.pooling))
        return self.top(batch.dropout(torch.cat(pooled, dim=1).float(), method.dropout))


class LastOutputLSTM(Network):
    runs_whole_texts = True

    def __init__(self, method: "LSTMLast", words: int, outputs: int) -> None:
        super().__init__()
        self.method = method
        ways = range(1 + method.two_way)
        self.embedding = Table(words, method.embedding_size, spread=EMBEDDING_SPREAD)
        self.projections = nn.ModuleList(Dense(method.embedding_size, 4 * method.units) for _ in ways)
        self.directions: Any = nn.ModuleList(_Direction(method.units, 4, bool(way)) for way in ways)
        self.top = Dense(len(ways) * method.units, outputs)

    def prime(self, task: Task, rows: np.ndarray) -> None:
        """Memories start with spans up to a text's length, or the last output would know only the last few words."""
        memory = torch.linspace(0, float(np.log1p(task.corpus.lengths.mean())), self.method.units)
        for direction in self.directions:
            forget, _, admitted, _ = direction.bias.weight.detach().chunk(4)
            forget += memory
            admitted -= memory / 2

    def forward(self, batch: Batch) -> Tensor:
        vectors, which = self.embedding(batch)
        lasts = [
            direction.last(*direction(projection(vectors), which, batch, None), batch.lengths)
            for projection, direction in zip(self.projections, self.directions, strict=True)
        ]
        return self.top(batch.dropout(torch.cat(lasts, dim=1).float(), self.method.dropout))
