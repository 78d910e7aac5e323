"""Gradient descent in shards, which each learn from their own texts and pool their steps after every round.

Each has its own copy of the upper layers and of the commonest words' rows. Every copy moves these about as far as they
should go, so their steps are averaged. All other rows are shared and stay as they are during a round: the shards note
their changes, which are then added up in order. So the result does not depend on which thread was first.

    a layer's table:  [shard 0: zero, common words] ... [shard n: zero, common words] [zero, all words]
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from textjury.methods.region_cnn.convolution import AHEAD, BLOCK, LARGEST_WEIGHT, add_to_weight
from textjury.methods.region_cnn.descent import Epoch, Lesson, Scratch, descend, scratch_for
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.network import Network
from textjury.methods.region_cnn.weights import Weights, parts_of
from textjury.runtime.crew import side_by_side, together
from textjury.runtime.jit import kernel
from textjury.runtime.simd import aligned_zeros, load, maximum, minimum, prefetch, store, where, zeros
from textjury.text.corpus import Corpus

_ROUND_TOKENS, _ROUND_NOTES, _ROUND_SHARE = 2**20, 2**22, 1 / 4  # at most; the last is of all the texts
_OWN = 100  # times in a round, from which a word has a row in each shard
_COMMON = 150  # likewise, at which its steps are halfway from their sum to their mean
_BOLDNESS = 0.2  # the mean of n steps has less noise than one, so it is lengthened by n to this power
_DENSE = "bias", "top", "top_bias"


class _Shard(NamedTuple):
    network: Network
    lesson: Lesson
    scratch: Scratch

    def learn(self, rows: np.ndarray, rates: np.ndarray, seed: int) -> None:
        descend(self.network, self.lesson, None, rows, rates, seed, self.scratch)


class Shards:
    def __init__(
        self, weights: Weights, normalize: bool, lesson: Lesson, corpus: Corpus, counts: np.ndarray, count: int
    ) -> None:
        """`counts` are those of the corpus's words."""
        self._stored, self._lengths, layout = weights, corpus.lengths, weights.layout
        notes = sum(layer.units * layer.filters * layer.region for layer in layout.layers)  # from one text
        texts = min(_ROUND_TOKENS / (self._lengths.mean() + 1), _ROUND_NOTES / notes, _ROUND_SHARE * len(corpus))
        self._round, self._share = max(int(texts), count), count ** (_BOLDNESS - 1)
        uses = counts * (self._round / len(corpus))
        shares = (1 / (1 + (1 / self._share - 1) * uses / (uses + _COMMON))).astype(np.float32)
        common = int(np.count_nonzero(uses[: layout.words] >= _OWN))
        self._shares, self._spare = shares[:common], count * (1 + common)

        wide = Layout(layout.branches, self._spare + layout.words)
        self._weights = Weights(
            wide, aligned_zeros(wide.weights, np.int16), weights.bias, weights.top, weights.top_bias
        )
        self._tables = wide.tables(self._weights.table)
        for table, given in zip(self._tables, layout.tables(weights.table), strict=True):
            _copy(table[self._spare :], given)
            table[: self._spare].reshape(count, -1)[:] = given[: 1 + common].ravel()

        def shard(number: int) -> _Shard:
            skipped = number * (1 + common)
            shift, paces = self._spare - skipped, lesson.word_paces
            layers = [
                layer._replace(first_weight=layer.first_weight + skipped * table[0].size, words=layout.words + shift)
                for layer, table in zip(wide.layers, self._tables, strict=True)
            ]
            table, scales, *dense = self._weights.for_kernel()
            paces = np.concatenate([paces[:common], np.zeros(shift, np.float32), (paces * shares)[common:]])
            return _Shard(
                Network(np.array(layers, np.int64), normalize, table, scales, *map(_aligned, dense)),
                lesson._replace(word_paces=paces, own_words=common, shift=shift),
                scratch_for(layout, len(weights.top), int(self._lengths.max()), notes * -(-self._round // count)),
            )

        self._shards = side_by_side(shard, range(count))

    def learn(self, epoch: Epoch, random: np.random.Generator, report: Callable[[float], None]) -> None:
        (rows, rates, done, decay), count = epoch, len(self._shards)
        for places in np.array_split(np.arange(len(rows)), -(-len(rows) // self._round)):
            report(done[places[0]])
            # Texts are dealt out by length, so that the shards finish together.
            dealt = places[np.argsort(self._lengths[rows[places]], kind="stable")]
            hands = [np.sort(dealt[number::count]) for number in range(count)]
            seeds = random.integers(2**63, size=count).tolist()
            work = zip(self._shards, hands, seeds, strict=True)
            together(*(partial(shard.learn, rows[hand], rates[hand], seed) for shard, hand, seed in work))
            together(self._add_noted, self._pool_copies)
        if decay < 1:
            self._weights.decay(decay)

    def store(self) -> None:
        """Hand the table back to the weights that were given."""
        for table, given in zip(self._tables, self._stored.layout.tables(self._stored.table), strict=True):
            _copy(given, table[self._spare :])

    def _add_noted(self) -> None:
        for shard in self._shards:
            _add_notes(self._weights.table, shard.scratch.notes)

    def _pool_copies(self) -> None:
        for name in _DENSE:
            pooled, copies = getattr(self._weights, name), [getattr(shard.network, name) for shard in self._shards]
            pooled += self._share * sum(copy - pooled for copy in copies)
            for copy in copies:
                copy[:] = pooled
        for table in self._tables:
            _pool(table.ravel(), len(self._shards), table[0].size, self._shares)


def _copy(target: np.ndarray, source: np.ndarray) -> None:
    side_by_side(lambda part: np.copyto(target.ravel()[part], source.ravel()[part]), parts_of(source.ravel()))


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(array.size, np.float32).reshape(array.shape)
    copy[:] = array
    return copy


@kernel
def _add_notes(table: np.ndarray, notes: np.ndarray) -> None:
    for number in range(1, notes[0] + 1):
        prefetch(table, notes[min(number + AHEAD, notes[0])] >> 32 & 0xFFFFFFFF)
        add_to_weight(table, np.uint64(notes[number] >> 32 & 0xFFFFFFFF), notes[number] << 32 >> 32)
    notes[0] = 0


@kernel
def _pool(table: np.ndarray, copies: int, width: int, shares: np.ndarray) -> None:
    """`row += share * sum(copy - row)`, then `copy = row`, for each common word."""
    zero, size = zeros(np.float32, BLOCK), (1 + len(shares)) * width
    for word in range(len(shares)):
        for at in range((1 + word) * width, (2 + word) * width, BLOCK):
            old, steps = load(table, copies * size + at, zero), zero
            for copy in range(copies):
                steps += load(table, copy * size + at, zero) - old
            new = minimum(maximum(old + steps * shares[word], -LARGEST_WEIGHT), LARGEST_WEIGHT)
            new += where(new > 0, 0.5, zero - 0.5)
            for copy in range(copies + 1):
                store(table, copy * size + at, new)
