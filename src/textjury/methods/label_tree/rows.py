"""Choosing among the rows of a sparse matrix, and among the entries of each."""

import numpy as np

from textjury.runtime.jit import helper, kernel
from textjury.text.bags import Bags, Tallies


def narrowed(bags: Bags, rows: np.ndarray, width: int, tallies: Tallies) -> tuple[Bags, np.ndarray]:
    """Those rows, with just the features that they have, numbered afresh; and each one's old number."""
    offsets = np.concatenate([[0], np.cumsum(bags.offsets[rows + 1] - bags.offsets[rows])])
    part = Bags(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32))
    originals = np.empty(min(offsets[-1], width), np.int32)
    return part, originals[: _narrow(bags, rows, tallies.below(width), part, originals)]


@kernel
def _narrow(bags: Bags, rows: np.ndarray, numbers: np.ndarray, part: Bags, originals: np.ndarray) -> int:
    size = distinct = 0
    for row in rows:
        for at in range(np.uint64(bags.offsets[row]), np.uint64(bags.offsets[row + 1])):
            feature = np.uint32(bags.features[at])
            if numbers[feature] == 0:
                originals[distinct] = feature
                distinct += 1
                numbers[feature] = distinct
            part.features[size], part.values[size] = numbers[feature] - 1, bags.values[at]
            size += 1
    for at in range(distinct):
        numbers[originals[at]] = 0
    return distinct


def strongest(bags: Bags, most: int) -> Bags:
    """Each row's `most` largest values, scaled to unit length. This reuses the arrays."""
    size = keep_strongest(*bags, most)
    return Bags(bags.offsets, bags.features[:size], bags.values[:size])


@kernel
def keep_strongest(offsets: np.ndarray, features: np.ndarray, values: np.ndarray, most: int) -> int:
    size = start = 0
    for row in range(len(offsets) - 1):
        stop, squares = offsets[row + 1], np.float32(0)
        count = keep_largest(features[start:stop], values[start:stop], most)
        for at in range(start, start + count):
            squares += values[at] * values[at]
        for at in range(count):
            features[size + at], values[size + at] = features[start + at], values[start + at] / np.sqrt(squares)
        start, size = stop, size + count
        offsets[row + 1] = size
    return size


@helper
def keep_largest(items: np.ndarray, values: np.ndarray, most: int) -> int:
    """Move the `most` largest values to the front, in no order, with their items (Hoare's selection). Says how many."""
    low, high = 0, len(values) - 1
    while low < most <= high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                items[left], items[right] = items[right], items[left]
                left, right = left + 1, right - 1
        low, high = (low, right) if most <= right else (left, high)
    return min(most, len(values))
