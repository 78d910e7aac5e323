"""From tokens to scores in one call. On a short text, each call from Python costs more than the work in it."""

from typing import NamedTuple

import numpy as np

from textjury.methods.linear.features import length_factors
from textjury.methods.linear.solver import SPARE, project
from textjury.runtime.jit import kernel
from textjury.text.bags import UNDAMPED, count
from textjury.text.key_table import find
from textjury.text.ngrams import char_keys, word_keys
from textjury.text.spellings import take

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # the parts of `Bags`


class Table(NamedTuple):
    buckets: np.ndarray
    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray
    lanes: tuple[int, ...]
    shortest: int
    longest: int
    damping: int


@kernel
def score_words(table: Table, tallies: np.ndarray, tokens: np.ndarray, offsets: np.ndarray, known: int) -> np.ndarray:
    keys, key_offsets = word_keys(tokens, offsets, known, table.shortest, table.longest)
    bags = count(find(table.buckets, keys), key_offsets, tallies, table.damping)
    return _finish(table, _sums(table, bags, table.weights), offsets)


@kernel
def fold(table: Table, tallies: np.ndarray, data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each word, the sum of its character n-grams' weights."""
    keys, offsets = char_keys(data, bounds, table.shortest, table.longest)
    return _sums(table, count(find(table.buckets, keys), offsets, tallies, np.int64(UNDAMPED)), table.weights)


@kernel
def score_characters(
    table: Table,
    tallies: np.ndarray,
    folded: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    spellings: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """`folded` has the first words' sums. The others are folded now, from the known and unknown `spellings`."""
    bags = count(tokens, offsets, tallies, table.damping)
    ready, others, words = _split(bags, (len(folded) - SPARE) // len(table.bias))
    sums = _sums(table, ready, folded)
    if len(words):
        data, bounds = take(*spellings, words)
        more = _sums(table, others, fold(table, tallies, data, bounds))
        for at in range(len(sums)):
            sums[at] += more[at]
    return _finish(table, sums, offsets)


@kernel
def _split(bags: Rows, bound: int) -> tuple[Rows, Rows, np.ndarray]:
    """The features below `bound`, in place; the others, numbered as they come; and what those were."""
    offsets, features, values = bags
    other_offsets, originals = np.empty(len(offsets), np.int64), np.empty(len(features), np.int64)
    other_features, other_values = np.empty(len(features), np.int32), np.empty(len(features), np.float32)
    at = below = others = other_offsets[0] = 0
    for row in range(1, len(offsets)):
        while at < offsets[row]:
            if features[at] < bound:
                features[below], values[below] = features[at], values[at]
                below += 1
            else:
                other_features[others], other_values[others], originals[others] = others, values[at], features[at]
                others += 1
            at += 1
        offsets[row], other_offsets[row] = below, others
    return bags, (other_offsets, other_features, other_values), originals[:others]


@kernel
def _sums(table: Table, bags: Rows, weights: np.ndarray) -> np.ndarray:
    """Flat [rows * outputs + SPARE], so that the result can serve as weights in its turn."""
    rows = np.empty(len(bags[0]) - 1, np.int64)
    for row in range(len(rows)):
        rows[row] = row
    sums = np.zeros(len(rows) * len(table.bias) + SPARE, np.float32)
    project(*bags, rows, weights, table.lanes, len(table.bias), sums)
    return sums


@kernel
def _finish(table: Table, sums: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    factors, outputs = length_factors(offsets), len(table.bias)
    scores = np.empty((len(factors), outputs), np.float32)
    for text in range(len(factors)):
        own = sums[text * outputs :]
        for output in range(outputs):
            scores[text, output] = own[output] * factors[text] * table.scales[output] + table.bias[output]
    return scores
