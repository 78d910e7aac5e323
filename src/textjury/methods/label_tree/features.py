"""What the tree sees of a text: its words, pairs of words and character n-grams, in one sparse row of unit length.

    x[feature] = idf * sqrt(the sum of its occurrences' strengths), for the text's `most` largest

Every key is made from spellings, so a label's name matches a text in words that the vocabulary lacks.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from textjury.methods.label_tree.rows import strongest
from textjury.runtime.jit import kernel
from textjury.text.bags import Bags, Tallies, tally
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable, scramble
from textjury.text.ngrams import char_ngrams

PART_TOKENS = 50_000
_OPENING_TOKENS = 10  # about the length of a title
_WORD, _PAIR, _PIECE = 1.0, 0.3, 0.3  # an occurrence's strength
_ROOMY = 250_000  # with more distinct keys than this, those found in a single text are dropped
_MOST_KEYS = 4_000_000


class Occurrences(NamedTuple):
    """Token `t` has `keys[starts[t]:starts[t + 1]]`: its word, the pair that it ends, then its character n-grams."""

    keys: np.ndarray  # uint32
    strengths: np.ndarray  # float32
    starts: np.ndarray  # int64 [tokens + 1]


class Recipe(NamedTuple):
    characters: tuple[int, int]  # the shortest and longest n-grams
    opening: float  # how many times more a text's first word counts than its late ones
    most: int

    def occurrences(self, corpus: Corpus) -> Occurrences:
        words = corpus.spellings(corpus.tokens)
        pieces = char_ngrams(words, *self.characters)
        return Occurrences(*_occurrences(words.hashes(), *pieces, corpus.offsets, self.opening))


class Features:
    def __init__(self, recipe: Recipe, keys: np.ndarray, idf: np.ndarray) -> None:
        self.recipe, self.table, self.idf, self._tallies = recipe, KeyTable(keys), idf, Tallies()

    @classmethod
    def learn(cls, recipe: Recipe, texts: Sequence[Corpus], names: Corpus, check: Callable[[], None]) -> Features:
        table, tallies, texts_with = KeyTable(np.empty(0, np.uint32)), Tallies(), np.zeros(0, np.int32)
        named = 0
        for part in [names, *texts]:
            check()
            keys, _, starts = recipe.occurrences(part)
            numbers = table.add(keys)
            if len(table) > len(texts_with):
                texts_with = np.pad(texts_with, (0, len(table)))
            tally(tallies.bags(numbers, starts[part.offsets], len(table)).features, texts_with)
            named = len(table) if part is names else named
        wanted = texts_with[: len(table)] > (len(table) > _ROOMY)
        wanted[:named] = True
        kept = np.flatnonzero(wanted)
        kept = kept[np.argsort(-texts_with[kept], kind="stable")[:_MOST_KEYS]]
        idf = 1 + np.log((sum(map(len, texts)) + len(names) + 1) / (texts_with[kept] + 0.5))
        return cls(recipe, table.keys[kept], idf.astype(np.float32))

    def bags(self, corpus: Corpus) -> Bags:
        keys, strengths, starts = self.recipe.occurrences(corpus)
        offsets, numbers = starts[corpus.offsets], self.table.find(keys)
        _weigh(offsets, numbers, strengths, self.idf, self._tallies.below(len(self.idf)))
        return strongest(Bags(offsets, numbers, strengths), self.recipe.most)


@kernel
def _occurrences(
    words: np.ndarray, pieces: np.ndarray, piece_starts: np.ndarray, offsets: np.ndarray, opening: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = 2 * len(words) + len(pieces)
    keys, strengths, starts = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(len(words) + 1, np.int64)
    for text in range(len(offsets) - 1):
        previous = np.uint64(0)
        for token in range(offsets[text], offsets[text + 1]):
            strength = 1 + (opening - 1) / (1 + ((token - offsets[text]) / _OPENING_TOKENS) ** 2)
            at = starts[token] = 2 * token + piece_starts[token]
            keys[at], strengths[at] = words[token], strength * _WORD
            keys[at + 1], strengths[at + 1] = scramble(previous + words[token]), strength * _PAIR
            for piece in range(piece_starts[token], piece_starts[token + 1]):
                keys[piece + 2 * token + 2], strengths[piece + 2 * token + 2] = pieces[piece], strength * _PIECE
            previous = scramble(words[token] + np.uint64(1))
    starts[len(words)] = size
    return keys, strengths, starts


@kernel
def _weigh(offsets: np.ndarray, features: np.ndarray, values: np.ndarray, idf: np.ndarray, places: np.ndarray) -> None:
    """From occurrences to each row's distinct features, in place. `places` is zeros before and after."""
    size = start = 0
    for row in range(len(offsets) - 1):
        first = size
        for at in range(np.uint64(start), np.uint64(offsets[row + 1])):
            feature = features[at]
            if feature >= 0 and places[feature]:
                values[first + places[feature] - 1] += values[at]
            elif feature >= 0:
                features[size], values[size] = feature, values[at]
                size += 1
                places[feature] = size - first
        for at in range(np.uint64(first), np.uint64(size)):
            values[at], places[features[at]] = np.sqrt(values[at]) * idf[features[at]], 0
        start, offsets[row + 1] = offsets[row + 1], size
