"""Scoring texts with a stored table of n-gram weights.

keys [features] uint32, most useful first     weights [features * outputs + SPARE] int8     scales, bias [outputs]
"""

from collections.abc import Callable

import numpy as np

from textjury.methods.base import Member
from textjury.methods.linear.features import Ngrams, length_factors
from textjury.methods.linear.scoring_kernels import Table, fold, score_characters, score_words
from textjury.methods.linear.solver import SPARE, lanes_for
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.jit import kernel
from textjury.runtime.limits import TABLE_BUDGET_BYTES
from textjury.text.bags import UNDAMPED, Tallies
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import word_ngrams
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
        weights = checked(arrays, "weights", np.int8, len(keys) * outputs + SPARE)
        scales, bias = (checked(arrays, name, np.float32, outputs) for name in ("scales", "bias"))
        self.keys, self._tallies, self._outputs = KeyTable(keys), Tallies(), outputs
        self.table = Table(self.keys.buckets, weights, scales, bias, lanes_for(outputs), *ngrams[1:])

    def _evidence(
        self, numbers: np.ndarray, bound: int, weights: Callable[[np.ndarray], np.ndarray], corpus: Corpus
    ) -> np.ndarray:
        """What each of a text's `numbers` adds to its score. `weights` gives those of distinct numbers."""
        counted, damped = (
            self._tallies.bags(numbers, np.array([0, len(numbers)]), bound, damping)
            for damping in (UNDAMPED, self.table.damping)
        )
        parts = np.zeros(bound + 1)  # unknown n-grams have the number -1, which picks the spare zero at the end
        parts[counted.features] = weights(counted.features) * damped.values / counted.values
        return parts[numbers] * length_factors(corpus.offsets)

    def _rows(self, flat: np.ndarray) -> np.ndarray:
        return flat[:-SPARE].reshape(-1, self._outputs)


class WordScorer(_Scorer):
    def scores(self, corpus: Corpus) -> np.ndarray:
        tallies = self._tallies.below(len(self.keys))
        return score_words(self.table, tallies, corpus.tokens, corpus.offsets, len(corpus.vocabulary))

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        table = self.table

        def weights(features: np.ndarray) -> np.ndarray:
            return self._rows(table.weights)[features] @ (direction * table.scales)

        numbers = self.keys.find(word_ngrams(corpus, table.shortest, table.longest)[0])
        parts, evidence = self._evidence(numbers, len(self.keys), weights, corpus), np.zeros(len(corpus.tokens))
        for length, column in enumerate(parts.reshape(len(evidence), -1).T, table.shortest):
            for back in range(length):  # an n-gram's weight is shared by its words
                evidence[: max(len(evidence) - back, 0)] += column[back:] / length
                evidence[0] += column[:back].sum() / length
        return evidence


class CharScorer(_Scorer):
    """A word's n-grams depend on the word alone, so known words cost one row each."""

    def __init__(self, ngrams: Ngrams, arrays: Arrays, outputs: int, vocabulary: Vocabulary) -> None:
        super().__init__(ngrams, arrays, outputs)
        self.folded = self._fold(vocabulary.first(TABLE_BUDGET_BYTES // (4 * outputs)).spellings)

    def _fold(self, words: Spellings) -> np.ndarray:
        return fold(self.table, self._tallies.below(len(self.keys)), words.data, words.bounds)

    def scores(self, corpus: Corpus) -> np.ndarray:
        known, unknown = corpus.vocabulary.spellings, corpus.unknown
        tallies = self._tallies.below(max(len(self.keys), corpus.distinct_words))
        words = known.data, known.bounds, unknown.data, unknown.bounds
        return score_characters(self.table, tallies, self.folded, corpus.tokens, corpus.offsets, words)

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        def weights(words: np.ndarray) -> np.ndarray:
            return self._rows(self._fold(corpus.spellings(words))) @ (direction * self.table.scales)

        return self._evidence(corpus.tokens, corpus.distinct_words, weights, corpus)
