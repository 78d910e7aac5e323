"""Texts as bags of numbered features."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from textjury.runtime.jit import kernel


class Bags(NamedTuple):
    """Sparse rows: row `i` has `values[k]` of `features[k]`, for `k` in `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray  # int64
    features: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def counted(cls, numbers: np.ndarray, offsets: np.ndarray) -> "Bags":
        """How often each number occurs in each row. Negative numbers are left out."""
        bags = cls(np.empty_like(offsets), np.empty_like(numbers), np.empty(len(numbers), np.float32))
        size = _count(numbers, offsets, *bags)
        return cls(bags.offsets, bags.features[:size], bags.values[:size])

    @classmethod
    def stacked(cls, parts: Iterable["Bags"], room: int) -> "Bags":
        """One part at a time, so that memory never holds everything twice. Unused `room` is never touched."""
        features, values = np.empty(room, np.int32), np.empty(room, np.float32)
        offsets, end = [np.zeros(1, np.int64)], 0
        for part in parts:
            offsets.append(part.offsets[1:] + end)
            place = slice(end, end + len(part.features))
            features[place], values[place], end = part.features, part.values, place.stop
        return cls(np.concatenate(offsets), features[:end], values[:end])

    def expanded(self, contents: "Bags", width: int) -> "Bags":
        """The matrix product: each feature gives way to its row of `contents`, whose features are below `width`."""
        return Bags(*_expand(*self, *contents, width))

    def scale(self, by_row: np.ndarray, by_feature: np.ndarray) -> float:
        """Multiply the values in place, and return the sum of their squares."""
        return _scale(*self, by_row, by_feature)

    def renumbered(self, numbers: np.ndarray) -> "Bags":
        """Feature `f` becomes `numbers[f]`, or goes if that is negative. This reuses the arrays."""
        size = _renumber(*self, numbers)
        return Bags(self.offsets, self.features[:size], self.values[:size])


@kernel
def _count(
    numbers: np.ndarray, offsets: np.ndarray, new_offsets: np.ndarray, features: np.ndarray, counts: np.ndarray
) -> int:
    # A small hash table of places in `features`, which stays in the cache. Places of earlier rows count as free.
    # Whether a number is negative, or new, cannot be predicted, so neither is a branch.
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    places = np.zeros(min(16 * longest, 2 * longest + 8192), np.int32)
    size = 0
    for row in range(len(offsets) - 1):
        first = end = new_offsets[row] = size
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            features[np.uint64(end)], counts[np.uint64(end)] = numbers[at], 0
            end += numbers[at] >= 0
        slots = np.uint64(min(len(places), 8192 + 4 * (end - first)))
        for at in range(np.uint64(first), np.uint64(end)):
            number = features[at]
            slot = np.uint64(np.uint32(number * 0x9E3779B1)) * slots >> np.uint64(32)
            while (places[slot] > first) & (features[np.uint64(max(places[slot] - 1, 0))] != number):
                slot = (slot + np.uint64(1)) % slots
            new = places[slot] <= first
            place = np.uint64(size if new else places[slot] - 1)
            features[place], counts[place], places[slot] = number, counts[place] + np.float32(1), place + np.uint64(1)
            size += new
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


@kernel
def _expand(
    offsets: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    inner_offsets: np.ndarray,
    inner_features: np.ndarray,
    inner_values: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = 1
    for feature in features:
        room += inner_offsets[feature + 1] - inner_offsets[feature]
    new_offsets, new_features = np.empty(len(offsets), np.int64), np.empty(room, np.int32)
    new_values, sums = np.empty(room, np.float32), np.zeros(width, np.float32)
    size = 0
    for row in range(len(offsets) - 1):
        new_offsets[row] = size
        for at in range(offsets[row], offsets[row + 1]):
            for inner in range(np.uint64(inner_offsets[features[at]]), np.uint64(inner_offsets[features[at] + 1])):
                feature = new_features[np.uint64(size)] = np.uint32(inner_features[inner])
                size += sums[feature] == 0
                sums[feature] += values[at] * inner_values[inner]
        for at in range(np.uint64(new_offsets[row]), np.uint64(size)):
            feature = np.uint32(new_features[at])
            new_values[at], sums[feature] = sums[feature], 0
    new_offsets[len(offsets) - 1] = size
    return new_offsets, new_features[:size], new_values[:size]


@kernel
def tally(numbers: np.ndarray, counts: np.ndarray) -> None:
    """`np.bincount` into `counts`, without its copy of `numbers` and without the GIL."""
    for number in numbers:
        counts[np.uint32(number)] += 1


@kernel
def _scale(
    offsets: np.ndarray, features: np.ndarray, values: np.ndarray, by_row: np.ndarray, by_feature: np.ndarray
) -> float:
    squares = 0.0
    for row in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            values[at] *= by_row[row] * by_feature[np.uint32(features[at])]
            squares += values[at] * values[at]
    return squares
