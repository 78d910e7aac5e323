"""N-gram features: what they are, and the matrix of them that a training corpus gives.

    x[text, n-gram] = damped count * idf / sqrt(1 + tokens in the text)

The length stands in for the usual Euclidean norm. It is as accurate, and it does not change when features are pruned.
Character n-grams are counted word by word, so that their weights can later be summed once for each word.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from textjury.methods.linear.counting import commonest_ngrams
from textjury.runtime import memory
from textjury.runtime.crew import in_waves
from textjury.runtime.jit import kernel
from textjury.text.bags import Bags, Tallies
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams, words_to_spell

NgramLength = Annotated[int, Meta(ge=1, le=8)]

_PART_TOKENS = 100_000
_SAMPLE_TOKENS = 50_000


class Ngrams(NamedTuple):
    characters: bool
    shortest: int
    longest: int
    damping: int  # BINARY, LOG or UNDAMPED

    def of_words(self, corpus: Corpus, table: KeyTable, tallies: Tallies) -> Bags:
        """Damped counts of the word n-grams in `table`."""
        keys, offsets = word_ngrams(corpus, self.shortest, self.longest)
        return tallies.bags(table.find(keys), offsets, len(table), self.damping)


@kernel
def length_factors(offsets: np.ndarray) -> np.ndarray:
    factors = np.empty(len(offsets) - 1, np.float32)
    for text in range(len(factors)):
        factors[text] = 1 / np.sqrt(offsets[text + 1] - offsets[text] + 1)
    return factors


class Batch(NamedTuple):
    """Text `rows[i]` is row `places[i]` of `bags`."""

    bags: Bags
    places: np.ndarray
    rows: np.ndarray


class Matrix:
    """[texts, features], commonest feature first. Without `idf_power`, it holds just the damped counts.

    It takes about ten times the memory of the tokens. Where there is no room for that, each pass makes its rows anew.
    """

    def __init__(
        self, corpus: Corpus, ngrams: Ngrams, idf_power: float | None, most: int, check: Callable[[], None]
    ) -> None:
        self._corpus, self._ngrams, self._tallies = corpus, ngrams, Tallies()
        self.keys, self.texts_with, counted = commonest_ngrams(corpus, *ngrams[:3], most, check)
        self._table, self._weighted = KeyTable(self.keys), False
        if ngrams.characters:
            keys, offsets = char_ngrams(words_to_spell(corpus), ngrams.shortest, ngrams.longest)
            self._of_words = self._tallies.bags(self._table.find(keys), offsets, len(self.keys))
        if idf_power is not None:
            idf = ((1 + np.log((1 + counted) / (1 + self.texts_with))) ** idf_power).astype(np.float32)
            sample = corpus.sample(_SAMPLE_TOKENS)
            (bags := self._bags_of(sample)).scale(length_factors(sample.offsets), idf)
            squares = np.square(bags.values).sum(dtype=np.float64)
            # The idf, and a constant that makes rows of unit length on average.
            self.factors, self._weighted = idf * np.float32(np.sqrt(len(sample) / squares) if squares else 1), True
        self._size = int(self.texts_with.sum() * 1.05 * len(corpus) / counted)
        self.is_held = 8 * self._size <= memory.budget()  # if other arrays have used that up, a mapped file is as good
        if self.is_held:
            self.bags  # noqa: B018 (made once, before any threads ask)

    @cached_property
    def bags(self) -> Bags:
        """All the rows."""
        return Bags.stacked(in_waves(self._bags_of, list(self._corpus.parts(_PART_TOKENS))), self._size)

    def batches(self, rows: np.ndarray) -> Iterator[Batch]:
        if self.is_held:
            return (Batch(self.bags, run, run) for run in self._corpus.runs(rows))
        return batches_of(self._corpus, rows, self._bags_of)

    def _bags_of(self, part: Corpus) -> Bags:
        if self._ngrams.characters:
            words = self._tallies.bags(part.tokens, part.offsets, part.distinct_words, self._ngrams.damping)
            bags = words.expanded(self._of_words, len(self.keys))
        else:
            bags = self._ngrams.of_words(part, self._table, self._tallies)
        if self._weighted:
            bags.scale(length_factors(part.offsets), self.factors)
        return bags


def batches_of(corpus: Corpus, rows: np.ndarray, bags_of: Callable[[Corpus], Bags]) -> Iterator[Batch]:
    return in_waves(lambda run: Batch(bags_of(corpus.take(run)), np.arange(len(run)), run), corpus.runs(rows))
