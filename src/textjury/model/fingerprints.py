"""Recognizing a model's training texts, from a sample of their checksums."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from textjury.runtime.arrays import Arrays, checked
from textjury.text.utf8 import Utf8Texts

_KEPT = 1_000
_MOST_CHECKED = 50_000
_CHARACTERS = 2_000
_NOTABLE_SHARE = 0.2  # fresh rows repeat a few short training texts by chance


def fingerprints(texts: Sequence[str]) -> np.ndarray:
    """The lowest checksums, which are a fair sample that a later text can tell that it belongs to."""
    ordered = np.sort(_checksums(texts, 1))  # far quicker than np.unique
    return ordered[np.diff(ordered, prepend=-1) > 0][:_KEPT]


def share_trained_on(arrays: Arrays, texts: Sequence[str]) -> float:
    """About what share of `texts` the model was trained on, or 0 if that is too small to matter or to tell."""
    known, found = checked(arrays, "fingerprints", np.uint32, None), _checksums(texts, len(texts) // _MOST_CHECKED + 1)
    seen = np.isin(found if len(known) < _KEPT else found[found <= known[-1]], known)
    return float(seen.mean()) if seen.sum() >= max(_NOTABLE_SHARE * len(seen), 2) else 0.0


def _checksums(texts: Sequence[str], step: int) -> np.ndarray:
    stripped = map(str.strip, _every(texts, step))
    return np.fromiter(
        (zlib.crc32(text[:_CHARACTERS].encode("utf-8", "replace"), len(text)) for text in stripped), np.uint32
    )


def _every(texts: Sequence[str], step: int) -> Iterator[str]:
    if not isinstance(texts, Utf8Texts):
        return map(texts.__getitem__, range(0, len(texts), step))
    data, bounds = texts.data.data, texts.bounds.data  # memory views are several times quicker to index than arrays
    return (str(data[bounds[row] : bounds[row + 1]], "utf-8") for row in range(0, len(texts), step))
