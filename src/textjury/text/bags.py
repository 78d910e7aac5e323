"""Texts as bags of numbered features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textjury.runtime.jit import kernel


class Bags(NamedTuple):
    """Sparse rows: row `i` has `values[k]` of `features[k]`, for `k` in `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray  # int64
    features: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def count(cls, numbers: np.ndarray, offsets: np.ndarray) -> "Bags":
        """How often each number occurs in each row. Negative numbers are left out."""
        bags = cls(np.empty_like(offsets), np.empty_like(numbers), np.empty(len(numbers), np.float32))
        size = _count(numbers, offsets, *bags)
        return cls(bags.offsets, bags.features[:size], bags.values[:size])

    @classmethod
    def stacked(cls, parts: Sequence["Bags"]) -> "Bags":
        offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]))
        return cls(offsets, np.concatenate([p.features for p in parts]), np.concatenate([p.values for p in parts]))

    def renumbered(self, numbers: np.ndarray) -> "Bags":
        """Feature `f` becomes `numbers[f]`, or goes if that is negative. This reuses the arrays."""
        size = _renumber(*self, numbers)
        return Bags(self.offsets, self.features[:size], self.values[:size])


@kernel
def _count(
    numbers: np.ndarray, offsets: np.ndarray, new_offsets: np.ndarray, features: np.ndarray, counts: np.ndarray
) -> int:
    # A small hash table of places in `features`, which stays in the cache. Places of earlier rows count as free.
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    places = np.zeros(min(16 * longest, 2 * longest + 4096), np.int32)
    size = 0
    for row in range(len(offsets) - 1):
        first = new_offsets[row] = size
        slots = np.uint64(min(len(places), 4096 + 4 * (offsets[row + 1] - offsets[row])))
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            number = numbers[at]
            if number < 0:
                continue
            slot = np.uint64(np.uint32(number * 0x9E3779B1)) * slots >> np.uint64(32)
            while places[slot] > first and features[np.uint64(places[slot] - 1)] != number:
                slot = (slot + np.uint64(1)) % slots
            if places[slot] > first:
                counts[np.uint64(places[slot] - 1)] += 1
            else:
                features[np.uint64(size)], counts[np.uint64(size)] = number, 1
                size = places[slot] = size + 1
    new_offsets[len(offsets) - 1] = size
    return size


@kernel
def _renumber(offsets: np.ndarray, features: np.ndarray, values: np.ndarray, numbers: np.ndarray) -> int:
    size = start = 0
    for row in range(len(offsets) - 1):
        for at in range(np.uint64(start), np.uint64(offsets[row + 1])):
            number = numbers[np.uint32(features[at])]
            features[np.uint64(size)], values[np.uint64(size)] = number, values[at]
            size += number >= 0
        start, offsets[row + 1] = offsets[row + 1], size
    return size
