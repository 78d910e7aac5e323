"""Texts as the tokenizer reads them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from textjury.runtime.memory import Pile

_RUN = 2**22  # characters that are held as strings at a time


@dataclass(frozen=True)
class Utf8Texts(Sequence[str]):
    """Text `i` is `data[bounds[i]:bounds[i + 1]]`. A file's texts get to the tokenizer without becoming strings."""

    data: np.ndarray  # uint8, valid UTF-8: kernels trust each character to be whole
    bounds: np.ndarray  # int64

    @classmethod
    def of(cls, texts: Iterable[str]) -> Utf8Texts:
        """Any number of texts, which are read once."""
        pile = TextPile()
        for run in _runs(texts):
            pile.append(run)
        return pile.texts()

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self.data[self.bounds[rows] : self.bounds[rows + 1]].tobytes().decode()
        if rows.step != 1 or not rows:
            return [self[row] for row in rows]
        bounds = self.bounds[rows.start : rows.stop + 1]
        return Utf8Texts(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])


class TextPile:
    """Collects texts, in a mapped file if they are many."""

    def __init__(self) -> None:
        self._data, self._sizes = Pile(np.uint8), [np.zeros(1, np.int64)]

    def append(self, texts: Sequence[str]) -> None:
        data, sizes = as_utf8(texts)
        self._data.append(data)
        self._sizes.append(sizes)

    def texts(self) -> Utf8Texts:
        data = self._data.array()
        data.flags.writeable = False  # as bytes are, so that the tokenizer is compiled once
        return Utf8Texts(data, np.cumsum(np.concatenate(self._sizes)))


@dataclass(frozen=True)
class Picked(Sequence[str]):
    texts: Sequence[str]
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self.rows[index]
        return [self.texts[row] for row in rows.tolist()] if rows.ndim else self.texts[rows]


def pick(texts: Sequence[str], rows: np.ndarray) -> Sequence[str]:
    """Some of the texts. Those that are not strings yet are made only when they are read."""
    if isinstance(texts, Utf8Texts) and len(rows) and (np.diff(rows) == 1).all():
        return texts[rows[0] : rows[-1] + 1]
    return [texts[row] for row in rows.tolist()] if isinstance(texts, list) else Picked(texts, rows)


def chained(first: Sequence[str], second: Sequence[str]) -> Sequence[str]:
    return (
        first + second if isinstance(first, list) and isinstance(second, list) else Utf8Texts.of(chain(first, second))
    )


def _runs(texts: Iterable[str]) -> Iterator[list[str]]:
    run, size = [], 0
    for text in texts:
        run.append(text)
        size += len(text) + 50
        if size > _RUN:
            yield run
            run, size = [], 0
    yield run


def as_utf8(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts' bytes end to end, and each one's size. A lone surrogate becomes "?"."""
    if type(texts) is Utf8Texts:
        return texts.data, np.diff(texts.bounds)
    encoded = list(map(str.encode, texts, repeat("utf-8"), repeat("replace")))
    return np.frombuffer(b"".join(encoded), np.uint8), np.fromiter(map(len, encoded), np.int64, len(encoded))


def rough_lengths(texts: Sequence[str]) -> np.ndarray:
    """In characters or in bytes, whichever is at hand."""
    return np.diff(texts.bounds) if type(texts) is Utf8Texts else np.fromiter(map(len, texts), np.int64, len(texts))


def sizes_in_bytes(texts: Sequence[str]) -> np.ndarray:
    if type(texts) is Utf8Texts:
        return np.diff(texts.bounds)
    sizes = (len(text) if text.isascii() else len(text.encode("utf-8", "replace")) for text in texts)
    return np.fromiter(sizes, np.int64, len(texts))
