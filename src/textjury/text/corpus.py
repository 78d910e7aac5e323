"""Tokenized texts, shared by every member of a jury."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textjury.runtime import memory
from textjury.runtime.jit import kernel
from textjury.runtime.threads import slices_of_work
from textjury.text.bags import tally
from textjury.text.spellings import Spellings
from textjury.text.utf8 import pick
from textjury.text.vocabulary import Vocabulary

_RUN, _TOKENS_AT_HAND = 2**17, 2**26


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
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def distinct_words(self) -> int:
        """Known or not. Every token is below it."""
        return len(self.vocabulary.spellings.bounds) + len(self.unknown.bounds) - 2

    @property
    def is_word(self) -> np.ndarray:
        """bool, by token: False for punctuation."""
        return np.concatenate([self.vocabulary.is_word, self.unknown.are_words()])

    def word_counts(self) -> np.ndarray:
        """How often each word occurs, known or not."""
        counts = np.zeros(self.distinct_words, np.int32)
        tally(self.tokens, counts)
        return counts

    def words(self, tokens: np.ndarray) -> list[str]:
        known = len(self.vocabulary)
        return [self.vocabulary.spellings[t] if t < known else self.unknown[t - known] for t in tokens.tolist()]

    def spellings(self, tokens: np.ndarray) -> Spellings:
        return self.vocabulary.spellings.take(tokens.astype(np.int64), self.unknown)

    def parts(self, tokens: int) -> Iterator[Corpus]:
        """Consecutive runs of texts with about so many tokens."""
        return map(self.part, slices_of_work(self.lengths + 1, tokens))

    def part(self, rows: slice) -> Corpus:
        """Consecutive texts, without copying their tokens."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        tokens = self.tokens[offsets[0] : offsets[-1]]
        return replace(self, tokens=tokens, offsets=offsets - offsets[0], texts=self.texts[rows])

    def take(self, rows: np.ndarray) -> Corpus:
        starts = self.offsets[rows]
        offsets = np.concatenate([[0], np.cumsum(self.offsets[1:][rows] - starts)])
        tokens = memory.zeros(int(offsets[-1]), np.int32)
        _gather(self.tokens, starts, tokens, offsets)
        return replace(self, tokens=tokens, offsets=offsets, texts=pick(self.texts, rows))

    def sample(self, tokens: int) -> Corpus:
        """All of it or, if it has more tokens than this, random texts that have about so many. Always the same ones."""
        if len(self.tokens) <= tokens:
            return self
        count = -(-len(self) * tokens // len(self.tokens))
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), count, replace=False)))

    def runs(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows, cut into runs that each take some milliseconds to work through."""
        return [rows[run] for run in slices_of_work(self.lengths[rows] + 1, _RUN)]

    def shuffled(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """In random order. Tokens that may lie on disk are visited a few random stretches at a time."""
        order, turns = random.permutation(rows), len(self.tokens) // _TOKENS_AT_HAND
        if turns < 2:
            return order
        turn_of_stretch = random.integers(turns, size=len(self.tokens) // _RUN + 1, dtype=np.uint16)
        return order[np.argsort(turn_of_stretch[self.offsets[order] // _RUN], kind="stable")]

    def without(self, stretches: Iterable[tuple[int, int]]) -> Corpus:
        """Copies of a one-text corpus, each lacking the tokens from one start to its stop."""
        copies = [np.delete(self.tokens, slice(*stretch)) for stretch in stretches]
        return replace(self, tokens=np.concatenate(copies), offsets=np.cumsum([0, *map(len, copies)])).respelled()

    def respelled(self) -> Corpus:
        """With texts that are spelled from the tokens."""
        return replace(self, texts=_JoinedWords(self))


@kernel
def _gather(source: np.ndarray, starts: np.ndarray, tokens: np.ndarray, offsets: np.ndarray) -> None:
    for text in range(len(starts)):
        for at in range(offsets[text + 1] - offsets[text]):
            tokens[np.uint64(offsets[text] + at)] = source[np.uint64(starts[text] + at)]


class _JoinedWords(Sequence[str]):
    """Made only if a member with its own tokenizer asks."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: Any) -> Any:
        rows, corpus = range(len(self))[index], self.corpus
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return " ".join(corpus.words(corpus.tokens[corpus.offsets[rows] : corpus.offsets[rows + 1]]))
