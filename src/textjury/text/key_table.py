"""Numbering integer keys: words, word n-grams and character n-grams all go through this hash table.

A bucket is one cache line: eight 32-bit fingerprints, then their eight numbers. A lookup compares all eight at once,
so it takes the same path whether it hits or misses. Two keys that share a bucket and a fingerprint count as one,
which happens about once in a billion lookups.
"""

from typing import Any

import numpy as np

from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import aligned_zeros, load, prefetch, total, where, zeros

_SLOTS = 8
_BUCKET = 2 * _SLOTS
_KEYS_PER_BUCKET = 3
_LOOKAHEAD = 24


class KeyTable:
    """Gives keys the numbers 0, 1, 2... in the order in which they are first added. 64-bit keys must be hashes."""

    _count: int

    def __init__(self, keys: np.ndarray, room: int = 0) -> None:
        """Start with these keys, and with room for so many more."""
        self._build(keys, len(keys) + room)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self._count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """int32: each key's number, or -1."""
        return find(self.buckets, keys)

    def add(self, keys: np.ndarray) -> np.ndarray:
        """int32: each key's number, old or new."""
        if self._count + len(keys) > len(self._keys):
            self._build(self.keys, 2 * self._count + len(keys))
        numbers = np.empty(len(keys), np.int32)
        self._count = _add(self.buckets, keys, numbers, self._keys, self._count, False)
        return numbers

    def _build(self, keys: np.ndarray, capacity: int) -> None:
        self.buckets = aligned_zeros((capacity // _KEYS_PER_BUCKET + 1) * _BUCKET, np.int32)
        self._keys = np.empty(capacity, keys.dtype)
        self._count = len(keys)
        if len(keys):
            self._keys[: len(keys)] = keys
            _add(self.buckets, self.keys, np.empty(len(keys), np.int32), self._keys, 0, True)


@helper
def scramble(value: np.uint64) -> np.uint64:
    """A one-to-one mix of 64 bits. N-gram keys are made with it, so it is part of the file format."""
    value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ value >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return value ^ value >> np.uint64(32)


@helper
def _home(buckets: np.ndarray, key: int) -> tuple[np.int64, np.int32]:
    """Where a key's search starts, and its fingerprint, which is never zero."""
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    bucket = (mixed >> np.uint64(32)) * np.uint64(len(buckets) // _BUCKET) >> np.uint64(32)
    return np.int64(bucket) * _BUCKET, np.int32(mixed | np.uint64(1))


@helper
def _search(buckets: np.ndarray, keys: np.ndarray, place: int) -> tuple[int, np.int64, np.int32]:
    """The number of `keys[place]` or -1, the bucket where the search ended, and the key's fingerprint."""
    prefetch(buckets, _home(buckets, keys[np.uint64(min(place + _LOOKAHEAD, len(keys) - 1))])[0])
    bucket, fingerprint = _home(buckets, keys[place])
    nothing = zeros(np.int32, _SLOTS)
    while True:
        matches = load(buckets, bucket, nothing) == fingerprint
        found = total(where(matches, load(buckets, bucket + _SLOTS, nothing), nothing))  # stored as number + 1
        if (buckets[np.uint64(bucket + _SLOTS - 1)] == 0) | (found > 0):
            return found - 1, bucket, fingerprint
        bucket = (bucket + _BUCKET) % len(buckets)


@kernel
def find(buckets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(keys), np.int32)
    for place in range(len(keys)):
        numbers[place] = _search(buckets, keys, place)[0]
    return numbers


@kernel
def number_distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys. Returns each one's number, and where each number first occurs."""
    numbers, known = np.empty(len(keys), np.int32), np.empty(len(keys), keys.dtype)
    buckets = np.zeros((len(keys) // _KEYS_PER_BUCKET + 1) * _BUCKET, np.int32)
    count = _add(buckets, keys, numbers, known, np.int64(0), np.bool_(0))  # plain constants would compile it again
    first_places = np.empty(count, np.int64)
    for place in range(len(numbers) - 1, -1, -1):
        first_places[numbers[place]] = place
    return numbers, first_places


@kernel
def _add(
    buckets: np.ndarray, keys: np.ndarray, numbers: np.ndarray, known: np.ndarray, count: Any, count_repeats: Any
) -> int:
    """Number `keys`, appending new ones to `known[:count]`. With `count_repeats`, a repeat uses up a number too."""
    nothing = zeros(np.int32, _SLOTS)
    for place in range(len(keys)):
        number, bucket, fingerprint = _search(buckets, keys, place)
        if number < 0:
            slot = bucket + _SLOTS - total(where(load(buckets, bucket, nothing) == 0, 1, nothing))
            buckets[slot], buckets[slot + _SLOTS], known[count] = fingerprint, count + 1, keys[place]
            number, count = count, count + 1
        elif count_repeats:
            count += 1
        numbers[place] = number
    return count
