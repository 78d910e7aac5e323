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
    def of(cls, words: Iterable[str]) -> Spellings:
        encoded = [word.encode() for word in words]
        data = np.frombuffer(bytearray().join([*encoded, bytes(SLACK)]), np.uint8)
        return cls(data, np.cumsum([0, *map(len, encoded)], dtype=np.int32))

    @classmethod
    def joined(cls, parts: Sequence[Spellings]) -> Spellings:
        data = np.concatenate([*(part.data[: part.bounds[-1]] for part in parts), np.zeros(SLACK, np.uint8)])
        return cls(data, np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)]), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> str:
        return self.data[self.bounds[number] : self.bounds[number + 1]].tobytes().decode(errors="replace")

    def take(self, numbers: np.ndarray, more: Spellings | None = None) -> Spellings:
        """Numbers past these words go on into `more`."""
        more = more or self
        return Spellings(*take(self.data, self.bounds, more.data, more.bounds, numbers))

    def are_words(self) -> np.ndarray:
        """bool: False for ASCII punctuation."""
        return ~np.isin(self.data[self.bounds[:-1]], list(string.punctuation.encode()))

    def hashes(self) -> np.ndarray:
        return hash_words(self.data, self.bounds)


@kernel
def hash_words(data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for word in range(len(hashes)):
        at, left = bounds[word], bounds[word + 1] - bounds[word]
        state = np.uint64(0)
        while left > 8:
            state = scramble(state ^ load_eight_bytes(data, at))
            at, left = at + 8, left - 8
        hashes[word] = scramble(state ^ load_eight_bytes(data, at) << np.uint64(64 - 8 * max(left, 1)))
    return hashes


@kernel
def take(
    data: np.ndarray, bounds: np.ndarray, more_data: np.ndarray, more_bounds: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    known, new_bounds = len(bounds) - 1, np.empty(len(numbers) + 1, np.int32)
    new_bounds[0] = 0
    for place in range(len(numbers)):
        word = numbers[place]
        if word < known:
            size = bounds[word + 1] - bounds[word]
        else:
            size = more_bounds[word - known + 1] - more_bounds[word - known]
        new_bounds[place + 1] = new_bounds[place] + size
    taken = np.empty(new_bounds[len(numbers)] + SLACK, np.uint8)
    for place in range(len(numbers)):
        word = numbers[place]
        shift = (bounds[word] if word < known else more_bounds[word - known]) - new_bounds[place]
        for at in range(new_bounds[place], new_bounds[place + 1]):
            taken[at] = data[at + shift] if word < known else more_data[at + shift]
    return taken, new_bounds
