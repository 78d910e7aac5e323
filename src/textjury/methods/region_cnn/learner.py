"""Training a region CNN on the CPU: gradient descent one text at a time, at a rate that falls linearly to zero."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from textjury.methods.base import Learner, Split, Task
from textjury.methods.region_cnn import descent
from textjury.methods.region_cnn.descent import Epoch
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.member import BRANCH_NGRAMS, RegionMember
from textjury.methods.region_cnn.network import Network
from textjury.methods.region_cnn.ngram_branch import NgramBranch
from textjury.methods.region_cnn.settings import RegionSettings
from textjury.methods.region_cnn.shards import Shards
from textjury.methods.region_cnn.weights import Weights
from textjury.runtime.arrays import Arrays, nest
from textjury.runtime.crew import side_by_side
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_MODEL_BYTES
from textjury.runtime.tasks import Report, spread
from textjury.runtime.threads import slices_of_work

log = logging.getLogger("textjury")

_MOST_WEIGHT = 3.0  # a heavier row is visited more often instead, as one large step would overshoot
_TOKENS_FOR_FRESH_REFIT = 500_000
_TOKENS_FOR_FOUR_SHARDS = 4_000_000  # on two cores, they add about 7% to a jury's time
_TOKENS_FOR_EIGHT_SHARDS = 128_000_000  # and these 14%


class RegionLearner(Learner):
    def __init__(self, spec: RegionSettings, task: Task) -> None:
        self.spec, self.task, self.recipe = spec, task, spec.recipe(task)
        corpus = task.corpus
        self.layout = Layout(spec.layers, min(spec.max_words, len(corpus.vocabulary)))
        if self.layout.weights + 4 * self.layout.features * task.targets.outputs > MAX_MODEL_BYTES:
            raise InputError(f"{spec.name} would be larger than the limit for a model: lower filters or max_words")
        self._word_counts = corpus.word_counts()
        commonness = (self._word_counts / len(corpus) + 0.002) / 0.012  # 1 for a word in every hundredth text
        self.paces = (commonness**-self.recipe.rare_word_boost).astype(np.float32)
        self.ngrams = NgramBranch(task, BRANCH_NGRAMS) if spec.ngram_branch else None
        self.random = np.random.default_rng(task.seed)
        self._trained: Arrays = {}  # by `train`, whose weights stay with its pieces

    @property
    def shard_count(self) -> int:
        if self.ngrams or any(layer.average for layer in self.layout.layers):
            return 1  # their steps are too many to note
        if self.spec.shards:
            return self.spec.shards
        if (tokens := len(self.task.corpus.tokens)) >= _TOKENS_FOR_EIGHT_SHARDS:
            return 8
        # Shards cost the usual recipe no accuracy, but one with slower rates loses some to their averaging.
        return 4 if tokens >= _TOKENS_FOR_FOUR_SHARDS and self.recipe == self.spec.usual(self.task) else 1

    def first_weights(self, rows: np.ndarray) -> Weights:
        return Weights.start(
            self.layout, self.task, rows, self.recipe.random_start, self.recipe.bayes_start, self.random
        )

    def train(self, splits: Sequence[Split], rows: np.ndarray, keep_trial: bool) -> tuple[np.ndarray, Arrays]:
        """Each fit is a piece, with a learner of its own. A refit that goes on from the last split is part of that."""
        goes_on = len(self.task.corpus.tokens) >= _TOKENS_FOR_FRESH_REFIT
        fits = list(splits) if goes_on else [*splits, (rows, rows[:0])]

        def piece(number: int, report: Report) -> tuple[np.ndarray, Arrays, Arrays]:
            own, last = copy(self), number == len(fits) - 1
            own.random, own.ngrams = np.random.default_rng([self.task.seed, number]), copy(self.ngrams)
            share = 0.7 if last and goes_on else 1  # of its progress, before the refit
            own.task = replace(self.task, report=lambda done: report(share * done))
            scores = own.fit(*fits[number])
            trial = own.arrays() if keep_trial and number == len(splits) - 1 else {}
            if last and goes_on:
                own.task = replace(self.task, report=lambda done: report(share + (1 - share) * done))
                own.refit(rows)
            return scores, trial, own.arrays() if last else {}

        pieces = [partial(piece, number) for number in range(len(fits))]
        results = spread(pieces, lambda done: self.task.report(done * (len(splits) + 1)))
        scores, trials, arrays = zip(*results, strict=True)
        self._trained = arrays[-1]
        return np.concatenate(scores), trials[len(splits) - 1]

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self.weights, self._trained = self.first_weights(rows), {}
        if self.ngrams:
            self.ngrams.start(rows)
        self._fitted_rows = rows
        watched = held_out if self.spec.monitor and len(held_out) else None
        self.descend([rows] * self.recipe.epochs, self.recipe.learning_rate, watched)
        self._check_fit(rows)
        return self._scores(held_out)

    def refit(self, rows: np.ndarray) -> None:
        if len(self.task.corpus.tokens) < _TOKENS_FOR_FRESH_REFIT:
            self.fit(rows, rows[:0])
            return
        # The new rows get about as many visits as the old ones had, among enough old ones that nothing is forgotten.
        new, epochs = np.setdiff1d(rows, self._fitted_rows), self.recipe.epochs
        rounds = [np.append(new, self.random.choice(self._fitted_rows, len(new))) for _ in range(-(-epochs * 2 // 3))]
        if len(new):
            self.descend(rounds, self.recipe.learning_rate / 2)

    def arrays(self) -> Arrays:
        return self._trained or self.weights.arrays() | nest("ngrams", self.ngrams.arrays() if self.ngrams else {})

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        spec, corpus, outputs = self.spec, self.task.corpus, self.task.targets.outputs
        if not len(rows):
            return np.empty((0, outputs), np.float32)
        member = RegionMember(spec.layers, spec.normalize, spec.ngram_branch, self.arrays(), corpus.vocabulary, outputs)
        return np.concatenate(side_by_side(lambda run: member.scores(corpus.take(run)), corpus.runs(rows)))

    def descend(self, epochs: list[np.ndarray], learning_rate: float, watched: np.ndarray | None = None) -> None:
        """One pass over each epoch's rows. The error on the `watched` rows is logged after each."""
        task, lesson, count, shards = self.task, self._lesson(), self.shard_count, None
        if count > 1:
            shards = Shards(self.weights, self.spec.normalize, lesson, task.corpus, self._word_counts, count)
        for number, epoch in enumerate(self._plan(epochs, learning_rate), 1):
            if shards:
                shards.learn(epoch, self.random, task.report)
                if watched is not None or number == len(epochs):
                    shards.store()
            else:
                self._learn(lesson, epoch)
            if not np.isfinite(self.weights.top).all():
                raise self._diverged()
            if watched is not None:
                error = task.targets.error_rate(self._scores(watched), watched)
                log.info("Epoch %d of %d: validation error %.1f%%.", number, len(epochs), 100 * error)

    def _plan(self, epochs: list[np.ndarray], learning_rate: float) -> Iterator[Epoch]:
        weights = self.task.targets.weights
        visits = np.ceil(weights / _MOST_WEIGHT).astype(np.int64).clip(1)
        for epoch, rows in enumerate(epochs):
            order = self.task.corpus.shuffled(np.repeat(rows, visits[rows]), self.random)
            done = (epoch + np.arange(len(order)) / len(order)) / len(epochs)
            rates = (learning_rate * (1 - done) * weights[order] / visits[order]).astype(np.float32)
            decay = float(np.exp(-self.recipe.l2 * rates.mean())) if epoch < len(epochs) - 1 else 1.0
            yield Epoch(order, rates, done, decay)

    def _learn(self, lesson: descent.Lesson, epoch: Epoch) -> None:
        """One step for each row."""
        (rows, rates, done, decay), task, layout = epoch, self.task, self.layout
        network = Network(layout.array, self.spec.normalize, *self.weights.for_kernel())
        ngrams, outputs = self.ngrams.for_kernel() if self.ngrams else None, task.targets.outputs
        lengths = task.corpus.lengths[rows]
        scratch = descent.scratch_for(layout, outputs, int(lengths.max()))
        for part in slices_of_work((lengths + 40 + outputs) * layout.filters, 3e8):
            task.report(done[part.start])
            descent.descend(network, lesson, ngrams, rows[part], rates[part], int(self.random.integers(2**63)), scratch)
        if decay < 1:
            self.weights.decay(decay)

    def _check_fit(self, rows: np.ndarray) -> None:
        """Steps are bounded and weights clipped, so rates that are far too high give noise rather than infinities."""
        targets, pairs = self.task.targets, zip(self.recipe.rates, self.spec.usual(self.task).rates, strict=True)
        if any(rate > 4 * usual for rate, usual in pairs):
            sample = rows[:: len(rows) // 500 + 1]
            guess = np.tile(targets.dense(sample).mean(axis=0) - 0.5, (len(sample), 1))
            if targets.error_rate(self._scores(sample), sample) > 0.75 * targets.error_rate(guess, sample):
                raise self._diverged()

    def _diverged(self) -> InputError:
        return InputError(f"training {self.spec.name} diverged: lower its learning rates")

    def _lesson(self) -> descent.Lesson:
        corpus, targets, dropout = self.task.corpus, self.task.targets, self.recipe.dropout
        loss = descent.SQUARE if self.spec.loss == "square" else descent.SOFTMAX if targets.softmax else descent.SIGMOID
        masks = ((self.random.random(self.layout.features + 8192) >= dropout) / (1 - dropout)).astype(np.float32)
        return descent.Lesson(
            corpus.tokens,
            corpus.offsets,
            *targets.label_lists,
            loss,
            self.recipe,
            masks,
            self.paces,
            self.layout.words,
            0,
        )
