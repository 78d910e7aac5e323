"""A multilayer perceptron over a bag of words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from textjury.methods.pytorch.layers import Batch, Dense, Network, Table, Weights
from textjury.text.ragged import distinct_in_runs


class Perceptron(Network):
    """The bag is binary and has length 1."""

    def __init__(self, words: int, outputs: int, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.table = Table(words, hidden[0], spread=0.05)
        self.bias = Weights(hidden[0], spread=0)
        self.layers = nn.ModuleList(Dense(*sizes) for sizes in pairwise([*hidden, outputs]))

    def forward(self, batch: Batch) -> Tensor:
        rows, which = self.table(batch)
        texts, words = distinct_in_runs(which, batch.lengths, len(rows))
        sizes = np.bincount(texts, minlength=len(batch.lengths))
        sums = functional.embedding_bag(batch.tensor(words), rows, batch.tensor(np.cumsum(sizes) - sizes), mode="sum")
        values = sums * batch.tensor(np.maximum(sizes, 1)[:, None]).rsqrt() + self.bias.weight
        for layer in self.layers:
            values = layer(batch.dropout(values.relu(), self.dropout))
        return values
