"""The two recurrent networks."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textjury.methods.base import Task
from textjury.methods.networks.bayes import bayes_liking
from textjury.methods.networks.recurrence import Schedule, run_lstm
from textjury.methods.pytorch.layers import EMBEDDING_SPREAD, Batch, Dense, Network, Table, Weights
from textjury.methods.pytorch.pooling import pool, pool_dynamically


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
    def __init__(
        self,
        words: int,
        outputs: int,
        units: int,
        gates: bool,
        chop: int | None,
        chop_predictions: bool,
        two_way: bool,
        pooling: str,
        pooling_units: int,
        bayes_start: float | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.units, self.chop, self.chop_predictions = units, chop, chop_predictions
        self.pooling, self.pooling_units, self.bayes_start = pooling, pooling_units, bayes_start
        self.dropout = dropout
        self.runs_whole_texts = chop is None
        parts, ways = 4 if gates else 2, range(1 + two_way)
        self.tables: Any = nn.ModuleList(Table(words, parts * units, spread=0.01) for _ in ways)
        # Every token adds to their gradient, and at the full rate they soon saturate the cells.
        self.directions: Any = nn.ModuleList(_Direction(units, parts, bool(way), pace=0.25) for way in ways)
        self.top = Dense(len(ways) * pooling_units * units, outputs)

    def prime(self, task: Task, rows: np.ndarray) -> None:
        """Each unit starts out liking the words of the classes that it will vote for."""
        if self.bayes_start:
            units, words = self.units, len(self.tables[0].weight) - 1
            votes = self.top.weight.detach().unflatten(1, (len(self.tables), -1, units)).mean(dim=2)
            for way, table in enumerate(self.tables):
                liking = bayes_liking(task, rows, words, votes[:, way])
                table.weight.detach()[1:, units : 2 * units] += liking * self.bayes_start

    def forward(self, batch: Batch) -> Tensor:
        pooled = []
        chop = self.chop if batch.noise or self.chop_predictions else None
        for table, direction in zip(self.tables, self.directions, strict=True):
            hidden, slots = direction(*table(batch), batch, chop)
            if self.pooling == "last":
                pooled.append(direction.last(hidden, slots, batch.lengths))
            else:
                pooled.append(pool_dynamically(hidden, slots, batch.lengths, self.pooling_units, self.pooling))
        return self.top(batch.dropout(torch.cat(pooled, dim=1).float(), self.dropout))


class LastOutputLSTM(Network):
    runs_whole_texts = True

    def __init__(
        self, words: int, outputs: int, embedding_size: int, units: int, two_way: bool, dropout: float
    ) -> None:
        super().__init__()
        self.units, self.dropout = units, dropout
        ways = range(1 + two_way)
        self.embedding = Table(words, embedding_size, spread=EMBEDDING_SPREAD)
        self.projections = nn.ModuleList(Dense(embedding_size, 4 * units) for _ in ways)
        self.directions: Any = nn.ModuleList(_Direction(units, 4, bool(way)) for way in ways)
        self.top = Dense(len(ways) * units, outputs)

    def prime(self, task: Task, rows: np.ndarray) -> None:
        """Memories start with spans up to a text's length, or the last output would know only the last few words."""
        memory = torch.linspace(0, float(np.log1p(task.corpus.lengths.mean())), self.units)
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
        return self.top(batch.dropout(torch.cat(lasts, dim=1).float(), self.dropout))
