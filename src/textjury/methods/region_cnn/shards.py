"""Gradient descent in shards: copies of a network each learn from their own texts, and now and then pool their steps.

A word that is rare in a round has moved in one copy, and keeps that step whole. A common one has been moved about as
far as it should go by every copy, so its steps are averaged, as are those of the layers above.
"""

import numpy as np

from textjury.methods.region_cnn.convolution import BLOCK, LARGEST_WEIGHT
from textjury.methods.region_cnn.weights import Weights
from textjury.runtime.crew import side_by_side
from textjury.runtime.jit import kernel
from textjury.runtime.simd import aligned_zeros, load, maximum, minimum, store, where, zeros

_COMMON = 100  # times in a round, at which a word is halfway from the sum to the mean
_DENSE = "bias", "top", "top_bias"


class Shards:
    def __init__(self, weights: Weights, count: int) -> None:
        self.weights, size = weights, len(weights.table)
        self._tables = aligned_zeros(count * size, np.int16).reshape(count, size)
        self.copies = [
            Weights(weights.layout, table, *(_aligned(getattr(weights, name)) for name in _DENSE))
            for table in self._tables
        ]
        side_by_side(lambda table: np.copyto(table, weights.table), list(self._tables))

    def pool(self, uses: np.ndarray, decay: float) -> None:
        """Give the weights and every copy the pooled steps. `uses[word]` is how often it occurs in a round."""
        layout, count = self.weights.layout, len(self.copies)
        for name in _DENSE:
            mean = np.mean([getattr(copy, name) for copy in self.copies], axis=0)
            for weights in (self.weights, *self.copies):
                getattr(weights, name)[:] = mean
        shares = (1 / (1 + (count - 1) * uses / (uses + _COMMON))).astype(np.float32)

        def pool_words(part: int) -> None:
            first, stop = (layout.words * n // count for n in (part, part + 1))
            for layer, own in zip(layout.layers, layout.tables(self.weights.table), strict=True):
                start = layer.first_weight + (1 + first) * own[0].size
                _pool(self.weights.table, self._tables, start, own[0].size, shares[first:stop], decay)

        side_by_side(pool_words, range(count))


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(array.size, np.float32).reshape(array.shape)
    copy[:] = array
    return copy


@kernel
def _pool(table: np.ndarray, copies: np.ndarray, start: int, width: int, shares: np.ndarray, decay: float) -> None:
    """`table = (table + share * sum(copies - table)) * decay`, for the rows from `start` on."""
    zero = zeros(np.float32, BLOCK)
    for row in range(len(shares)):
        for at in range(start + row * width, start + (row + 1) * width, BLOCK):
            old, steps = load(table, at, zero), zero
            for copy in range(len(copies)):
                steps += load(copies, copy * len(table) + at, zero) - old
            new = minimum(maximum((old + steps * shares[row]) * decay, -LARGEST_WEIGHT), LARGEST_WEIGHT)
            new += where(new > 0, 0.5, zero - 0.5)
            store(table, at, new)
            for copy in range(len(copies)):
                store(copies, copy * len(table) + at, new)
