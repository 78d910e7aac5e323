"""`seq-cnn`, `bow-cnn` and `parallel-cnn`."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from textjury.models.base import Learner, Member, Method, Task
from textjury.models.region_cnn.layout import Branch, Filters, Padding, Pooling, Region, Units
from textjury.models.region_cnn.member import RegionMember, prune
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import require
from textjury.runtime.spec import Count, NonNegative, Positive, Share
from textjury.text.vocabulary import Vocabulary

_SHORT_TEXT, _LONG_TEXT = 25, 200  # tokens


class RegionCNN(Method, frozen=True, kw_only=True):
    """The options of training, which all region CNNs share. Those left at None follow the size of the data."""

    prior: ClassVar[float] = 0.5

    max_words: Count = 30_000
    normalize: bool = True  # response normalisation of each pooled layer
    loss: Literal["log", "square"] = "log"
    epochs: Count | None = None
    learning_rate: Positive | None = None
    top_rate: Positive | None = None  # the top layer's learning rate, as a share of `learning_rate`
    bias_rate: NonNegative | None = None  # the filters' biases', likewise
    dropout: Share | None = None
    word_dropout: Share | None = None
    l2: NonNegative | None = None  # against the loss summed over an epoch
    rare_word_boost: Share | None = None  # a word learns at its count to minus this power, much as with Adagrad
    random_start: NonNegative | None = None  # the spread of the first weights' random part
    bayes_start: NonNegative | None = None  # the spread of their part that comes from naive Bayes
    monitor: bool = False  # log the validation error after each epoch

    @property
    def layers(self) -> tuple[Branch, ...]:
        raise NotImplementedError

    @property
    def ngram_branch(self) -> bool:
        return False

    def adapt(self, task: Task) -> Self:
        return self.for_size(len(task.corpus), len(task.corpus.tokens) / len(task.corpus), task.targets.outputs)

    def for_size(self, texts: int, length: float, outputs: int) -> Self:
        # Topics show in rare words. With two classes, rare words are mostly names, which are soon learned by heart.
        topical = outputs > 1

        def between(given: float | None, short: float, long: float) -> float:
            blend = np.interp(np.log1p(length), np.log([_SHORT_TEXT, _LONG_TEXT]), np.log([short, long]))
            return round(float(np.exp(blend)), 3) if given is None else given

        return replace(
            self,
            epochs=self.epochs or int(np.clip(round(1100 / (texts * max(length / 25, 1) ** 0.3) ** 0.5), 3, 30)),
            learning_rate=between(self.learning_rate, 0.25, 0.15),
            top_rate=between(self.top_rate, 0.09, 0.02),
            bias_rate=between(self.bias_rate, 0.7, 0.03),
            dropout=between(self.dropout, 0.35, 0.25 if topical else 0.4),
            word_dropout=between(self.word_dropout, 0.1, 0.3 if topical else 0.15),
            l2=between(self.l2, 0.7, 0.3),
            rare_word_boost=between(self.rare_word_boost, 0.25, 0.4 if topical else 0.25),
            random_start=between(self.random_start, 0.07, 0.015),
            bayes_start=0.05 * topical if self.bayes_start is None else self.bayes_start,
        )

    def cost(self, task: Task) -> float:
        filters = sum(branch.filters for branch in self.layers)
        per_text = len(task.corpus) * (40 + task.targets.outputs)
        return (len(task.corpus.tokens) * 1.5 + per_text) * filters * (self.epochs or 1) * 1e-10

    def learner(self, task: Task) -> Learner:
        if task.device.startswith("cuda"):
            require("torch", extra="torch", feature="A GPU")
            from textjury.models.neural.region_backend import RegionTrainer

            return RegionTrainer(self.adapt(task), task)
        from textjury.models.region_cnn.learner import RegionLearner  # it imports this module

        return RegionLearner(self.adapt(task), task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return RegionMember(self.layers, self.normalize, self.ngram_branch, arrays, vocabulary, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        return prune(self.layers, arrays, share)


class _OneLayer(RegionCNN, frozen=True, kw_only=True):
    stride: Region = 1
    padding: Padding | None = None  # at each end; by default one less than the region
    filters: Filters = 256
    pooling: Pooling = "max"
    units: Units = 1

    def _branch(self, kind: Literal["seq", "bow"], region: int) -> tuple[Branch]:
        return (Branch(kind, region, self.stride, self.padding, self.filters, self.pooling, self.units),)


class SeqCNN(_OneLayer, frozen=True, tag="seq-cnn"):
    """A region is the concatenation of its one-hot words."""

    region: Region = 3

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self._branch("seq", self.region)


class BowCNN(_OneLayer, frozen=True, tag="bow-cnn"):
    """A region is a bag of its words."""

    region: Region = 5

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self._branch("bow", self.region)


class ParallelCNN(RegionCNN, frozen=True, tag="parallel-cnn"):
    """Several convolution and pooling pairs, trained jointly under one top layer."""

    branches: Annotated[tuple[Branch, ...], Meta(min_length=1, max_length=16)] = (Branch(region=2), Branch(region=3))
    ngrams: bool = False  # one more branch: the whole text's 1-3-grams, weighted by naive Bayes

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self.branches

    @property
    def ngram_branch(self) -> bool:
        return self.ngrams
