"""N-gram features: what they are, and the matrix of them that a training corpus gives.

    x[text, n-gram] = damped count * idf / sqrt(1 + tokens in the text)

The length stands in for the usual Euclidean norm. It is as accurate, and it does not change when features are pruned.
Character n-grams are counted word by word, so that their weights can later be summed once for each word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from textjury.runtime.jit import kernel
from textjury.text.bags import Bags, Tallies, tally
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams, words_to_spell

NgramLength = Annotated[int, Meta(ge=1, le=8)]

_PART_TOKENS = 100_000
_ROOMY = 250_000  # with more distinct n-grams than this, those found in a single text are dropped


class Ngrams(NamedTuple):
    characters: bool
    shortest: int
    longest: int
    damping: int  # BINARY, LOG or UNDAMPED

    def of_words(self, corpus: Corpus, table: KeyTable, tallies: Tallies, learn: bool = False) -> Bags:
        """Damped counts of the word n-grams in `table`. With `learn`, new ones join it."""
        keys, offsets = word_ngrams(corpus, self.shortest, self.longest)
        numbers = table.add(keys) if learn else table.find(keys)
        return tallies.bags(numbers, offsets, len(table), self.damping)


@kernel
def length_factors(offsets: np.ndarray) -> np.ndarray:
    factors = np.empty(len(offsets) - 1, np.float32)
    for text in range(len(factors)):
        factors[text] = 1 / np.sqrt(offsets[text + 1] - offsets[text] + 1)
    return factors


@dataclass(frozen=True)
class Matrix:
    bags: Bags  # [texts, features], commonest feature first
    keys: np.ndarray  # uint32 [features]
    texts_with: np.ndarray  # [features]
    factors: np.ndarray  # float32 [features]: the idf, and a constant that makes rows of unit length on average


def count_ngrams(
    corpus: Corpus, ngrams: Ngrams, most: int, check: Callable[[], None]
) -> tuple[Bags, np.ndarray, np.ndarray]:
    """Damped counts of the commonest n-grams, their keys, and how many texts have each. `check` is called often."""
    bags, keys = _count_all(corpus, ngrams, check)
    texts_with = np.zeros(len(keys), np.int32)
    tally(bags.features, texts_with)
    check()
    common = np.flatnonzero(texts_with > (len(keys) > _ROOMY and len(corpus) > 1000))
    # Sixteen bits get NumPy's radix sort.
    kept = common[np.argsort(~np.minimum(texts_with[common], 2**16 - 1).astype(np.uint16), kind="stable")[:most]]
    numbers = np.full(len(keys), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return bags.renumbered(numbers), keys[kept], texts_with[kept]


def _count_all(corpus: Corpus, ngrams: Ngrams, check: Callable[[], None]) -> tuple[Bags, np.ndarray]:
    table = KeyTable(np.empty(0, np.uint32), room=min(len(corpus.tokens), 2**23) // 4)
    room, tallies = len(corpus.tokens) * (ngrams.longest - ngrams.shortest + 1), Tallies()
    if ngrams.characters:
        keys, offsets = char_ngrams(words_to_spell(corpus), ngrams.shortest, ngrams.longest)
        of_words = Bags(offsets, table.add(keys), np.ones(len(keys), np.float32))
        room = int((corpus.word_counts() * np.diff(offsets)).sum())

    def count(part: Corpus) -> Bags:
        check()
        if ngrams.characters:
            words_of_part = tallies.bags(part.tokens, part.offsets, part.distinct_words, ngrams.damping)
            return words_of_part.expanded(of_words, len(table))
        return ngrams.of_words(part, table, tallies, learn=True)

    return Bags.stacked(map(count, corpus.parts(_PART_TOKENS)), room), table.keys


def feature_matrix(corpus: Corpus, ngrams: Ngrams, idf_power: float, most: int, check: Callable[[], None]) -> Matrix:
    bags, keys, texts_with = count_ngrams(corpus, ngrams, most, check)
    idf = ((1 + np.log((1 + len(corpus)) / (1 + texts_with))) ** idf_power).astype(np.float32)
    squares = bags.scale(length_factors(corpus.offsets), idf)
    constant = np.float32(np.sqrt(len(corpus) / squares) if squares else 1)
    np.multiply(bags.values, constant, out=bags.values)
    return Matrix(bags, keys, texts_with, idf * constant)
