"""Texts as the tokenizer reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Utf8Texts(Sequence[str]):
    """Text `i` is `data[bounds[i]:bounds[i + 1]]`. A file's texts get to the tokenizer without becoming strings."""

    data: np.ndarray  # uint8, valid UTF-8: kernels trust each character to be whole
    bounds: np.ndarray  # int64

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


def as_utf8(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts' bytes end to end, and each one's size. A lone surrogate becomes "?"."""
    if type(texts) is Utf8Texts:
        return texts.data, np.diff(texts.bounds)
    encoded = list(map(str.encode, texts, repeat("utf-8"), repeat("replace")))
    return np.frombuffer(b"".join(encoded), np.uint8), np.fromiter(map(len, encoded), np.int64, len(encoded))


def rough_lengths(texts: Sequence[str]) -> np.ndarray:
    """In characters or in bytes, whichever is at hand."""
    return np.diff(texts.bounds) if type(texts) is Utf8Texts else np.fromiter(map(len, texts), np.int64, len(texts))
