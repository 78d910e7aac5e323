"""Tokenized texts, shared by every member of a jury."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary


@dataclass(frozen=True, slots=True)
class Corpus:
    """Text `i` is `tokens[offsets[i]:offsets[i + 1]]`.

    A token is a word's number. Words are numbered commonest first, so a method that wants the top N words takes
    the tokens below N. Numbers from `len(vocabulary)` up are this corpus's own: they index `unknown`.
    """

    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64 [texts + 1]
    vocabulary: Vocabulary
    unknown: Spellings
    texts: Sequence[str]  # as given, for members that bring their own tokenizer

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def words(self, tokens: np.ndarray) -> list[str]:
        known = len(self.vocabulary)
        return [self.vocabulary.spellings[t] if t < known else self.unknown[t - known] for t in tokens.tolist()]

    def part(self, rows: slice) -> "Corpus":
        """Consecutive texts, without copying their tokens."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        tokens = self.tokens[offsets[0] : offsets[-1]]
        return replace(self, tokens=tokens, offsets=offsets - offsets[0], texts=self.texts[rows])

    def take(self, rows: np.ndarray) -> "Corpus":
        lengths = self.lengths[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return replace(self, tokens=self.tokens[places], offsets=offsets, texts=[self.texts[r] for r in rows.tolist()])

    def without_stretches(self, edges: np.ndarray) -> "Corpus":
        """Copies of a one-text corpus, each lacking the tokens between two neighbouring edges."""
        copies = [np.delete(self.tokens, slice(start, stop)) for start, stop in pairwise(edges)]
        return replace(
            self,
            tokens=np.concatenate([self.tokens[:0], *copies]),
            offsets=np.cumsum([0, *map(len, copies)]),
            texts=[" ".join(self.words(copy)) for copy in copies],
        )
