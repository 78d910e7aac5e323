"""Naive Bayes log-count ratios: how much likelier each feature is with a label than without it."""

from collections.abc import Iterable, Iterator

import numpy as np

from textjury.methods.linear.features import Batch, batches_of
from textjury.methods.targets import Targets
from textjury.runtime.jit import kernel
from textjury.runtime.simd import aligned_zeros
from textjury.text.bags import Bags, Tallies
from textjury.text.corpus import Corpus

_OUTPUTS_AT_ONCE = 128


def log_ratios(
    batches: Iterable[Batch], features: int, targets: Targets, columns: range, smoothing: float
) -> np.ndarray:
    """float32 [features, columns] for those outputs; columns past the last output are zero.

    The smoothing is shared out in proportion to the sizes of "with" and "without". An equal share, as in Wang and
    Manning (2012), makes every rare feature look like evidence for a small class.
    """
    table = aligned_zeros(features * len(columns), np.float32).reshape(features, len(columns))
    overall, sizes = np.zeros(features, np.float32), np.zeros(len(columns) + 1)
    for bags, places, rows in batches:
        _count(bags.offsets, bags.features, places, rows, *targets.label_lists, columns.start, table, overall, sizes)
    shares = (sizes[:-1] + 1e-3) / (sizes[-1] + 2e-3)
    _ratios(table, overall, (1 / shares).astype(np.float32), (1 / (1 - shares)).astype(np.float32), 2 * smoothing)
    np.log(table, out=table)
    table[:, targets.outputs - columns.start :] = 0
    return table


def word_ratios(corpus: Corpus, words: int, targets: Targets, rows: np.ndarray) -> Iterator[tuple[range, np.ndarray]]:
    """The ratios of the commonest words, for a few outputs at a time, and which outputs those are."""
    tallies = Tallies()

    def bags_of(part: Corpus) -> Bags:
        return tallies.bags(np.where(part.tokens < words, part.tokens, np.int32(-1)), part.offsets, words)

    for first in range(0, targets.outputs, _OUTPUTS_AT_ONCE):
        columns = range(first, min(first + _OUTPUTS_AT_ONCE, targets.outputs))
        yield columns, log_ratios(batches_of(corpus, rows, bags_of), words, targets, columns, 1)


@kernel
def _count(
    offsets: np.ndarray,
    features: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    label_offsets: np.ndarray,
    labels: np.ndarray,
    first_column: int,
    table: np.ndarray,
    overall: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for at, row in enumerate(rows):
        present = features[offsets[places[at]] : offsets[places[at] + 1]]
        sizes[-1] += len(present)
        for feature in present:
            overall[np.uint32(feature)] += 1
        for label in labels[label_offsets[row] : label_offsets[row + 1]]:
            if 0 <= label - first_column < table.shape[1]:
                sizes[label - first_column] += len(present)
                for feature in present:
                    table[np.uint32(feature), np.uint32(label - first_column)] += 1


@kernel
def _ratios(
    table: np.ndarray, overall: np.ndarray, per_with: np.ndarray, per_without: np.ndarray, prior: float
) -> None:
    for feature in range(table.shape[0]):
        for column in range(table.shape[1]):
            count = table[feature, column]
            without = (overall[feature] - count) * per_without[column] + np.float32(prior)
            table[feature, column] = (count * per_with[column] + np.float32(prior)) / without
