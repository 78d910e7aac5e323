"""N-gram features: what they are, and the matrix of them that a training corpus gives.

    x[text, n-gram] = damped count * idf / sqrt(1 + tokens in the text)

The length stands in for the usual Euclidean norm. It is as accurate, and it does not change when features are pruned.
Character n-grams are counted word by word, so that their weights can later be summed once for each word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from textjury.text.bags import Bags, tally
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams
from textjury.text.spellings import Spellings

NgramLength = Annotated[int, Meta(ge=1, le=8)]

_PART_TOKENS = 100_000
_ROOMY = 250_000  # with more distinct n-grams than this, those found in a single text are dropped


class Ngrams(NamedTuple):
    characters: bool
    shortest: int
    longest: int
    damping: Literal["binary", "log", "none"]  # a count becomes 1, or 1 + log(count), or stays

    def damp(self, bags: Bags) -> Bags:
        if self.damping == "binary":
            bags.values.fill(1)
        elif self.damping == "log":
            np.add(np.log(bags.values, out=bags.values), 1, out=bags.values)
        return bags

    def of_words(self, corpus: Corpus, number: Callable[[np.ndarray], np.ndarray]) -> Bags:
        """Damped counts of word n-grams, whose keys `number` turns into features."""
        keys, offsets = word_ngrams(corpus, self.shortest, self.longest)
        return self.damp(Bags.counted(number(keys), offsets))


def length_factors(corpus: Corpus) -> np.ndarray:
    return (corpus.lengths + 1).astype(np.float32) ** np.float32(-0.5)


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
    room = len(corpus.tokens) * (ngrams.longest - ngrams.shortest + 1)
    if ngrams.characters:
        words = Spellings.joined([corpus.vocabulary.spellings, corpus.unknown])
        keys, offsets = char_ngrams(words, ngrams.shortest, ngrams.longest)
        of_words = Bags(offsets, table.add(keys), np.ones(len(keys), np.float32))
        room = int((corpus.word_counts() * np.diff(offsets)).sum())

    def count(part: Corpus) -> Bags:
        check()
        if ngrams.characters:
            return ngrams.damp(Bags.counted(part.tokens, part.offsets)).expanded(of_words, len(table))
        return ngrams.of_words(part, table.add)

    return Bags.stacked(map(count, corpus.parts(_PART_TOKENS)), room), table.keys


def feature_matrix(corpus: Corpus, ngrams: Ngrams, idf_power: float, most: int, check: Callable[[], None]) -> Matrix:
    bags, keys, texts_with = count_ngrams(corpus, ngrams, most, check)
    idf = ((1 + np.log((1 + len(corpus)) / (1 + texts_with))) ** idf_power).astype(np.float32)
    squares = bags.scale(length_factors(corpus), idf)
    constant = np.float32(np.sqrt(len(corpus) / squares) if squares else 1)
    np.multiply(bags.values, constant, out=bags.values)
    return Matrix(bags, keys, texts_with, idf * constant)
