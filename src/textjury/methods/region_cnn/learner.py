"""Training a region CNN on the CPU: gradient descent one text at a time, at a rate that falls linearly to zero."""

import logging

import numpy as np

from textjury.methods.base import Learner, Task
from textjury.methods.region_cnn import descent
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.member import BRANCH_NGRAMS, RegionMember
from textjury.methods.region_cnn.network import Network
from textjury.methods.region_cnn.ngram_branch import NgramBranch
from textjury.methods.region_cnn.settings import RegionSettings
from textjury.methods.region_cnn.weights import Weights
from textjury.runtime.arrays import Arrays, nest
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_MODEL_BYTES
from textjury.runtime.threads import slices_of_work

log = logging.getLogger("textjury")

_MOST_WEIGHT = 3.0  # a heavier row is visited more often instead, as one large step would overshoot
_TOKENS_FOR_FRESH_REFIT = 500_000


class RegionLearner(Learner):
    def __init__(self, spec: RegionSettings, task: Task) -> None:
        self.spec, self.task, self.recipe = spec, task, spec.recipe(task)
        corpus = task.corpus
        self.layout = Layout(spec.layers, min(spec.max_words, len(corpus.vocabulary)))
        if self.layout.weights + 4 * self.layout.features * task.targets.outputs > MAX_MODEL_BYTES:
            raise InputError(f"{spec.name} would be larger than the limit for a model: lower filters or max_words")
        commonness = (corpus.word_counts() / len(corpus) + 0.002) / 0.012  # 1 for a word in every hundredth text
        self.paces = (commonness**-self.recipe.rare_word_boost).astype(np.float32)
        self.ngrams = NgramBranch(task, BRANCH_NGRAMS) if spec.ngram_branch else None
        self.random = np.random.default_rng(task.seed)

    def first_weights(self, rows: np.ndarray) -> Weights:
        return Weights.start(
            self.layout, self.task, rows, self.recipe.random_start, self.recipe.bayes_start, self.random
        )

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self.weights = self.first_weights(rows)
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
        self.descend(rounds, self.recipe.learning_rate / 2)

    def arrays(self) -> Arrays:
        return self.weights.arrays() | nest("ngrams", self.ngrams.arrays() if self.ngrams else {})

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        spec, corpus, outputs = self.spec, self.task.corpus, self.task.targets.outputs
        if not len(rows):
            return np.empty((0, outputs), np.float32)
        member = RegionMember(spec.layers, spec.normalize, spec.ngram_branch, self.arrays(), corpus.vocabulary, outputs)
        return member.scores(corpus.take(rows))

    def descend(self, epochs: list[np.ndarray], learning_rate: float, watched: np.ndarray | None = None) -> None:
        """One pass over each epoch's rows. The error on the `watched` rows is logged after each."""
        spec, task, layout, weights = self.spec, self.task, self.layout, self.weights
        lengths, outputs, lesson = task.corpus.lengths, task.targets.outputs, self._lesson()
        network = Network(layout.array, spec.normalize, *weights.for_kernel())
        ngrams = self.ngrams.for_kernel() if self.ngrams else None
        scratch = descent.scratch_for(layout, outputs, int(lengths.max()))
        visits = np.ceil(task.targets.weights / _MOST_WEIGHT).astype(np.int64).clip(1)
        for epoch, rows in enumerate(epochs):
            order = self.random.permutation(np.repeat(rows, visits[rows]))
            done = (epoch + np.arange(len(order)) / len(order)) / len(epochs)
            rates = (learning_rate * (1 - done) * task.targets.weights[order] / visits[order]).astype(np.float32)
            for part in slices_of_work((lengths[order] + 40 + outputs) * layout.filters, 3e8):
                task.report(done[part.start])
                seed = int(self.random.integers(2**63))
                descent.descend(network, lesson, ngrams, order[part], rates[part], seed, scratch)
            if not np.isfinite(weights.top).all():
                raise self._diverged()
            if watched is not None:
                error = task.targets.error_rate(self._scores(watched), watched)
                log.info("Epoch %d of %d: validation error %.1f%%.", epoch + 1, len(epochs), 100 * error)
            if self.recipe.l2 and epoch < len(epochs) - 1:
                weights.decay(float(np.exp(-self.recipe.l2 * rates.mean())))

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
        return descent.Lesson(corpus.tokens, corpus.offsets, *targets.label_lists, loss, self.recipe, masks, self.paces)
