"""Many words in two flat arrays, which kernels can read."""

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from textjury.runtime.jit import kernel
from textjury.runtime.simd import load_eight_bytes
from textjury.text.key_table import scramble

SLACK = 8  # spare bytes after the last word, so that words can be read eight bytes at a time


@dataclass(frozen=True, slots=True)
class Spellings:
    """Word `i` is the UTF-8 text `data[bounds[i]:bounds[i + 1]]`."""

    data: np.ndarray  # uint8
    bounds: np.ndarray  # int32

    @classmethod
    def of(cls, words: Iterable[str]) -> "Spellings":
        encoded = [word.encode() for word in words]
        data = np.frombuffer(bytearray().join([*encoded, bytes(SLACK)]), np.uint8)
        return cls(data, np.cumsum([0, *map(len, encoded)], dtype=np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Spellings"]) -> "Spellings":
        data = np.concatenate([*(part.data[: part.bounds[-1]] for part in parts), np.zeros(SLACK, np.uint8)])
        return cls(data, np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)]), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> str:
        return self.data[self.bounds[number] : self.bounds[number + 1]].tobytes().decode(errors="replace")

    def take(self, numbers: np.ndarray) -> "Spellings":
        return Spellings(*_take(self.data, self.bounds, numbers))

    def are_words(self) -> np.ndarray:
        """bool: False for ASCII punctuation."""
        return ~np.isin(self.data[self.bounds[:-1]], list(string.punctuation.encode()))

    def hashes(self) -> np.ndarray:
        hashes = np.empty(len(self), np.uint64)
        _hash(self.data, self.bounds, hashes)
        return hashes


@kernel
def _hash(data: np.ndarray, bounds: np.ndarray, hashes: np.ndarray) -> None:
    for word in range(len(hashes)):
        at, left = bounds[word], bounds[word + 1] - bounds[word]
        state = np.uint64(0)
        while left > 8:
            state = scramble(state ^ load_eight_bytes(data, at))
            at, left = at + 8, left - 8
        hashes[word] = scramble(state ^ load_eight_bytes(data, at) << np.uint64(64 - 8 * max(left, 1)))


@kernel
def _take(data: np.ndarray, bounds: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_bounds = np.empty(len(numbers) + 1, np.int32)
    new_bounds[0] = 0
    for place in range(len(numbers)):
        new_bounds[place + 1] = new_bounds[place] + bounds[numbers[place] + 1] - bounds[numbers[place]]
    taken = np.empty(new_bounds[-1] + SLACK, np.uint8)
    for place in range(len(numbers)):
        shift = bounds[numbers[place]] - new_bounds[place]
        for at in range(new_bounds[place], new_bounds[place + 1]):
            taken[at] = data[at + shift]
    return taken, new_bounds
