"""Scoring texts with a stored table of n-gram weights.

keys [features] uint32, most useful first     weights [features * outputs + SPARE] int8     scales, bias [outputs]
"""

import numpy as np

from textjury.models.base import Member
from textjury.models.linear.features import Ngrams, length_factors
from textjury.models.linear.solver import SPARE, lanes_for, project
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.jit import kernel
from textjury.runtime.limits import TABLE_BUDGET_BYTES
from textjury.text.bags import Bags
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary


def pack(keys: np.ndarray, weights: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> Arrays:
    return {"keys": keys, "weights": np.append(weights, np.zeros(SPARE, np.int8)), "scales": scales, "bias": bias}


def prune(arrays: Arrays, share: float) -> Arrays:
    count, outputs = int(len(arrays["keys"]) * share), len(arrays["bias"])
    return pack(arrays["keys"][:count], arrays["weights"][: count * outputs], arrays["scales"], arrays["bias"])


def quantize(table: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round `table * factors[:, None]` into the int8 `weights`, which may lack its last columns.

    Returns each column's scale, and each row's squared length.
    """
    peaks, squares = np.full(weights.shape[1], 1e-12, np.float32), np.zeros(len(table), np.float32)
    _quantize(table, factors, weights, peaks, squares)
    return peaks / 127, squares


@kernel
def _quantize(
    table: np.ndarray, factors: np.ndarray, weights: np.ndarray, peaks: np.ndarray, squares: np.ndarray
) -> None:
    for row in range(len(table)):
        for column in range(len(peaks)):
            peaks[column] = max(peaks[column], abs(table[row, column] * factors[row]))
    for row in range(len(table)):
        square = np.float32(0)
        for column in range(len(peaks)):
            weight = table[row, column] * factors[row]
            weights[row, column] = np.rint(weight * np.float32(127) / peaks[column])
            square += weight * weight
        squares[row] = square


def scorer(ngrams: Ngrams, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
    return CharScorer(ngrams, arrays, outputs, vocabulary) if ngrams.characters else WordScorer(ngrams, arrays, outputs)


class _Scorer(Member):
    def __init__(self, ngrams: Ngrams, arrays: Arrays, outputs: int) -> None:
        keys = checked(arrays, "keys", np.uint32, None)
        self._weights = checked(arrays, "weights", np.int8, len(keys) * outputs + SPARE)
        self._scales = checked(arrays, "scales", np.float32, outputs)
        self._bias = checked(arrays, "bias", np.float32, outputs)
        self._table, self._ngrams, self._outputs = KeyTable(keys), ngrams, outputs
        self._lanes = lanes_for(outputs)

    def _project(self, bags: Bags, table: np.ndarray) -> np.ndarray:
        """Flat [rows * outputs + SPARE], so that the result can serve as a table in its turn."""
        sums = np.zeros((len(bags.offsets) - 1) * self._outputs + SPARE, np.float32)
        project(*bags, np.arange(len(bags.offsets) - 1), table, self._lanes, self._outputs, sums)
        return sums

    def _rows(self, flat: np.ndarray) -> np.ndarray:
        return flat[:-SPARE].reshape(-1, self._outputs)

    def _finish(self, sums: np.ndarray, corpus: Corpus) -> np.ndarray:
        scores = self._rows(sums)
        scores *= length_factors(corpus)[:, None]
        scores *= self._scales
        scores += self._bias
        return scores

    def _parts(self, bag: Bags, weights: np.ndarray, corpus: Corpus, direction: np.ndarray, size: int) -> np.ndarray:
        """[size]: what one occurrence of each feature adds to a text's score. `weights` has a row for each in `bag`."""
        counts, parts = bag.values.copy(), np.zeros(size)
        parts[bag.features] = weights @ (direction * self._scales) * self._ngrams.damp(bag).values / counts
        return parts * length_factors(corpus)


class WordScorer(_Scorer):
    def scores(self, corpus: Corpus) -> np.ndarray:
        bags = self._ngrams.of_words(corpus, self._table.find)
        return self._finish(self._project(bags, self._weights), corpus)

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        shortest, longest = self._ngrams.shortest, self._ngrams.longest
        keys, offsets = word_ngrams(corpus, shortest, longest)
        bag = Bags.counted(numbers := self._table.find(keys), offsets)
        # Unknown n-grams have the number -1, which picks the spare zero at the end.
        parts = self._parts(bag, self._rows(self._weights)[bag.features], corpus, direction, len(self._table) + 1)
        evidence = np.zeros(len(corpus.tokens))
        for length, column in enumerate(parts[numbers].reshape(len(evidence), -1).T, shortest):
            for back in range(length):  # an n-gram's weight is shared by its words
                evidence[: max(len(evidence) - back, 0)] += column[back:] / length
                evidence[0] += column[:back].sum() / length
        return evidence


class CharScorer(_Scorer):
    """A word's n-grams depend on the word alone, so known words cost one row each."""

    def __init__(self, ngrams: Ngrams, arrays: Arrays, outputs: int, vocabulary: Vocabulary) -> None:
        super().__init__(ngrams, arrays, outputs)
        self._folded_words = min(len(vocabulary), TABLE_BUDGET_BYTES // (4 * outputs))
        self._folded = self._fold(vocabulary.first(self._folded_words).spellings)

    def _fold(self, words: Spellings) -> np.ndarray:
        keys, offsets = char_ngrams(words, self._ngrams.shortest, self._ngrams.longest)
        return self._project(Bags.counted(self._table.find(keys), offsets), self._weights)

    def scores(self, corpus: Corpus) -> np.ndarray:
        words = self._ngrams.damp(Bags.counted(corpus.tokens, corpus.offsets))
        places = (words.features >= self._folded_words).nonzero()[0]
        if not len(places):
            return self._finish(self._project(words, self._folded), corpus)
        others = Bags(places.searchsorted(words.offsets), np.arange(len(places), dtype=np.int32), words.values[places])
        sums = self._project(others, self._fold(corpus.spellings(words.features[places])))
        if self._folded_words:
            words.features[places] = words.values[places] = 0
            sums += self._project(words, self._folded)
        return self._finish(sums, corpus)

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        bag = Bags.counted(corpus.tokens, corpus.offsets)
        weights = self._rows(self._fold(corpus.spellings(bag.features)))
        return self._parts(bag, weights, corpus, direction, bag.features.max() + 1)[corpus.tokens]
