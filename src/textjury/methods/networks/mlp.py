"""A multilayer perceptron over a bag of words."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from textjury.methods.networks.layers import Batch, Dense, Network, Table, Weights
from textjury.text.ragged import distinct_in_runs

if TYPE_CHECKING:
    from textjury.methods.networks.methods import MLP


class Perceptron(Network):
    """The bag is binary and has length 1."""

    def __init__(self, method: "MLP", words: int, outputs: int) -> None:
        super().__init__()
        self.method = method
        self.table = Table(words, method.hidden[0], spread=0.05)
        self.bias = Weights(method.hidden[0], spread=0)
        self.layers = nn.ModuleList(Dense(*sizes) for sizes in pairwise([*method.hidden, outputs]))

    def forward(self, batch: Batch) -> Tensor:
        rows, which = self.table(batch)
        texts, words = distinct_in_runs(which, batch.lengths, len(rows))
        sizes = np.bincount(texts, minlength=len(batch.lengths))
        sums = functional.embedding_bag(batch.tensor(words), rows, batch.tensor(np.cumsum(sizes) - sizes), mode="sum")
        values = sums * batch.tensor(np.maximum(sizes, 1)[:, None]).rsqrt() + self.bias.weight
        for layer in self.layers:
            values = layer(batch.dropout(values.relu(), self.method.dropout))
        return values
