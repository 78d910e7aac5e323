"""Texts as bags of numbered features."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from textjury.runtime.crew import waves
from textjury.runtime.jit import helper, kernel
from textjury.runtime.memory import Pile

BINARY, LOG, UNDAMPED = range(3)  # a count becomes 1, or 1 + log(count), or stays

_LOGS = 1 + np.log(np.arange(256, dtype=np.float32).clip(1))


class Bags(NamedTuple):
    """Sparse rows: row `i` has `values[k]` of `features[k]`, for `k` in `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray  # int64
    features: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def stacked(cls, parts: Iterable[Bags], expected: int) -> Bags:
        """A few parts at a time, so that memory never holds everything twice. About `expected` values will come."""
        features, values = Pile(np.int32, expected), Pile(np.float32, expected)
        offsets, end = [np.zeros(1, np.int64)], 0
        for wave in waves(parts):
            features.append(*(part.features for part in wave))
            values.append(*(part.values for part in wave))
            for part in wave:
                offsets.append(part.offsets[1:] + end)
                end += len(part.features)
        return cls(np.concatenate(offsets), features.array(), values.array())

    def expanded(self, contents: Bags, width: int) -> Bags:
        """The matrix product: each feature gives way to its row of `contents`, whose features are below `width`."""
        return Bags(*_expand(*self, *contents, width))

    def scale(self, by_row: np.ndarray, by_feature: np.ndarray) -> None:
        """Multiply the values in place."""
        _scale(*self, by_row, by_feature)

    def renumbered(self, numbers: np.ndarray) -> Bags:
        """Feature `f` becomes `numbers[f]`, or goes if that is negative. This reuses the arrays."""
        size = _renumber(*self, numbers)
        return Bags(self.offsets, self.features[:size], self.values[:size])


class Tallies(threading.local):
    """Each thread's zeros for `count`, which leaves them as it found them. Making them anew would cost more than it."""

    _zeros = np.zeros(0, np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tallies, ()

    def below(self, bound: int) -> np.ndarray:
        if len(zeros := self._zeros) < bound:
            zeros = self._zeros = np.zeros(bound + bound // 4, np.int32)
        return zeros

    def bags(self, numbers: np.ndarray, offsets: np.ndarray, bound: int, damping: int = UNDAMPED) -> Bags:
        return Bags(*count(numbers, offsets, self.below(bound), damping))


@kernel
def count(
    numbers: np.ndarray, offsets: np.ndarray, tallies: np.ndarray, damping: int | np.int64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts of `Bags`: how often each number occurs in each row. Negative numbers are left out."""
    new_offsets = np.empty(len(offsets), np.int64)
    features, values = np.empty(len(numbers), np.int32), np.empty(len(numbers), np.float32)
    size = 0
    for row in range(len(offsets) - 1):
        first = end = new_offsets[row] = size
        # Whether a number is negative, or new, cannot be predicted, so neither is a branch.
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            features[np.uint64(end)] = numbers[at]
            end += numbers[at] >= 0
        for at in range(np.uint64(first), np.uint64(end)):
            number = features[np.uint64(size)] = np.uint32(features[at])
            size += tallies[number] == 0
            tallies[number] += 1
        for at in range(np.uint64(first), np.uint64(size)):
            number = np.uint32(features[at])
            values[at], tallies[number] = _damped(np.uint32(tallies[number]), damping), 0
    new_offsets[len(offsets) - 1] = size
    return new_offsets, features[:size], values[:size]


@helper
def _damped(times: np.uint32, damping: int | np.int64) -> np.float32:
    if damping == LOG:
        return _LOGS[times] if times < len(_LOGS) else np.float32(1) + np.log(np.float32(times))
    return np.float32(1 if damping == BINARY else times)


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
) -> None:
    for row in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            values[at] *= by_row[row] * by_feature[np.uint32(features[at])]
